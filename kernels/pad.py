"""PAD, PADV2 and MIRROR_PAD: add values before and after each axis of a tensor."""

from motelite.kernels.common.checks import require, require_shape, require_type, value_of
from motelite.kernels.common.copy import Move, View
from motelite.kernels.common.data_movement import (
    INDEX_TYPES,
    DataMovement,
    require_same_quantization,
)
from motelite.kernels.fill import fill_move, quantized_zero
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec

# How many values at the edge are not repeated in the padding.
_MIRROR_OFFSETS = {"REFLECT": 1, "SYMMETRIC": 0}


class Pad(DataMovement):
    """The padding is the value in input 2 if there is one, and otherwise a real zero."""

    def configure(self, node: Node) -> list[TensorSpec]:
        x, paddings, value = node.operands(2, optional=1)
        shape, middle = pad_and_dilate(x, *paddings_of(paddings, x.rank), steps=(1,) * x.rank)
        if value.type in ("int8", "uint8"):
            require_same_quantization(value, node.output)
        if not value.is_absent:
            filling = fill_move(shape, value, source=2)
            if value.value is None:
                return self.lower(node, [shape], [filling, middle])
            self.check_copy(node, value, node.output)
            return self.lower(node, [shape], [middle], value.value.reshape(()))
        zero = quantized_zero(node, node.output, node.arithmetic.pad_zero_point_types)
        return self.lower(node, [shape], [middle], zero)


class MirrorPad(DataMovement):
    """One value pads [1, 2, 3] to [2, 1, 2, 3, 2] by REFLECT, or [1, 1, 2, 3, 3] by SYMMETRIC."""

    mode: str = "REFLECT"

    def configure(self, node: Node) -> list[TensorSpec]:
        x, paddings = node.operands(2)
        require(self.mode in _MIRROR_OFFSETS, f"mode {self.mode} is not REFLECT or SYMMETRIC")
        offset = _MIRROR_OFFSETS[self.mode]
        before, after = paddings_of(paddings, x.rank)
        shape, middle = pad_and_dilate(x, before, after, steps=(1,) * x.rank)
        moves = [middle]
        # Axis by axis, mirror the part of the output that is filled so far. It is operand 2.
        for axis, (start, extent, end) in enumerate(zip(before, x.shape, shape, strict=True)):
            limit = max(extent - offset, 0)
            require(
                max(start, after[axis]) <= limit,
                f"{self.mode} can pad axis {axis} of {x} by at most {limit}",
            )
            done = axis + 1
            filled = View.of(shape).part((0,) * done + before[done:], shape[:done] + x.shape[done:])
            stop = start + extent
            for written, mirror in (
                (range(start), 2 * start - 1 + offset),
                (range(stop, end), 2 * stop - 1 - offset),
            ):
                read = range(mirror - written.start, mirror - written.stop, -1)
                moves.append(Move(filled.take(axis, read), filled.take(axis, written), source=2))
        return self.lower(node, [shape], moves)


def paddings_of(spec: TensorSpec, axes: int) -> tuple[Shape, Shape]:
    """The amounts before and after each axis, from an input that has a row for each."""
    require_type(spec, "int8", *INDEX_TYPES)
    require_shape(spec, axes, 2)
    paddings = value_of(spec)
    require((paddings >= 0).all(), f"{spec} holds {paddings.tolist()}, but none may be negative")
    before, after = paddings.T.tolist()
    return tuple(before), tuple(after)


def pad_and_dilate(x: TensorSpec, before: Shape, after: Shape, steps: Shape) -> tuple[Shape, Move]:
    """The shape of x with padding and `steps` between values, and the move that places x in it.

    A negative padding crops.
    """
    shape = tuple(
        max(low + max((extent - 1) * step + 1, 0) + high, 0)
        for low, extent, step, high in zip(before, x.shape, steps, after, strict=True)
    )
    read, write = View.of(x.shape), View.of(shape)
    for axis, (low, extent, step) in enumerate(zip(before, x.shape, steps, strict=True)):
        first, stop = (min(max(-((low - edge) // step), 0), extent) for edge in (0, shape[axis]))
        read = read.take(axis, range(first, stop))
        write = write.take(axis, range(low + first * step, low + stop * step, step))
    return shape, Move(read, write)


KERNELS = {"MIRROR_PAD": MirrorPad(), "PAD": Pad(), "PADV2": Pad()}
