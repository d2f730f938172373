"""DILATE and STABLEHLO_PAD: insert padding between the values of a tensor."""

from motelite.kernels.common.checks import require
from motelite.kernels.common.copy import Move, View
from motelite.kernels.common.data_movement import (
    DataMovement,
    extents_of,
    fill_move,
    require_vector,
)
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec


class Dilate(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, dilations, value = node.operands(3)
        require_vector(dilations, x.rank)
        steps = extents_of(node, dilations)
        require(0 not in steps, f"{dilations} must be positive")
        shape, middle = pad_and_dilate(x, (0,) * x.rank, (0,) * x.rank, steps)
        node.check_size(x.with_shape(shape))
        return self.lower(node, [shape], [fill_move(shape, value, source=2), middle])


class StablehloPad(DataMovement):
    edge_padding_low: Shape = ()
    edge_padding_high: Shape = ()
    interior_padding: Shape = ()

    def configure(self, node: Node) -> list[TensorSpec]:
        x, value = node.operands(2)
        before, after = self.edge_padding_low, self.edge_padding_high
        require_one_per_axis(x, edge_padding_low=before, edge_padding_high=after)
        require_one_per_axis(x, 0, interior_padding=self.interior_padding)
        steps = tuple(gap + 1 for gap in self.interior_padding)
        shape, middle = pad_and_dilate(x, before, after, steps)
        return self.lower(node, [shape], [fill_move(shape, value, source=1), middle])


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


def require_one_per_axis(x: TensorSpec, minimum: int | None = None, **options: Shape) -> None:
    for name, values in options.items():
        require(len(values) == x.rank, f"{name} {list(values)} must have an entry per axis of {x}")
        if minimum is not None:
            require(min(values, default=minimum) >= minimum, f"{name} must be at least {minimum}")


KERNELS = {"DILATE": Dilate(), "STABLEHLO_PAD": StablehloPad()}
