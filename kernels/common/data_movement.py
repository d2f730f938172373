"""What the ops that move values without changing them have in common."""

from collections.abc import Iterable, Sequence

import numpy as np

from motelite.kernels.common.checks import (
    integers_of,
    require,
    require_rank,
    require_same_type,
    require_type,
)
from motelite.kernels.common.copy import Copy, Move, View
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.schema.tensor import Array, Shape, TensorSpec

INDEX_TYPES = ("int16", "int32", "int64")
WHOLE_BYTE_TYPES: tuple[str, ...] = (
    *("float32", "int8", "uint8", "int16", "int32", "int64", "bool"),
    *("uint16", "uint32", "uint64", "float16", "float64", "complex64", "complex128"),
)
MOVABLE_TYPES: tuple[str, ...] = (*WHOLE_BYTE_TYPES, "int4")


class DataMovement(Kernel):
    """An op that copies stored values raw, so it takes any type and ignores the scales."""

    types = MOVABLE_TYPES

    def check_types(self, first: TensorSpec, *others: TensorSpec) -> None:
        """The tensors that values move between must have one type."""
        require_type(first, *self.types)
        require_same_type(first, *others)

    def lower(
        self, node: Node, shapes: Sequence[Shape], moves: Sequence[Move], fill: Array | None = None
    ) -> list[TensorSpec]:
        """Make the op a Copy, and return its outputs in these shapes."""
        outputs = node.results(len(shapes))
        operands = (*node.inputs, *outputs)
        self.check_types(*(operands[move.source] for move in moves), *outputs)
        self.params = Copy(tuple(move for move in moves if 0 not in move.read.shape), fill)
        return [output.with_shape(shape) for output, shape in zip(outputs, shapes, strict=True)]

    def lower_view(self, node: Node, shape: Iterable[int], read: View) -> list[TensorSpec]:
        """Make the op a Copy of a view of input 0, which fills the output in order."""
        return self.lower(node, [tuple(shape)], [Move.gather(read)])


def box(view: View, starts: Iterable[int], extents: Iterable[int]) -> View:
    """The part of a view that has these extents, from these starts."""
    for axis, (start, extent) in enumerate(zip(starts, extents, strict=True)):
        view = view.take(axis, range(start, start + extent))
    return view


def fill_move(shape: Shape, value: TensorSpec, source: int) -> Move:
    """A move that fills a whole output with the one element of `value`, which is input `source`."""
    require(value.size == 1, f"{value} must hold one value")
    return Move.gather(View.of(()).broadcast_to(shape), source)


def replace_axis(shape: Shape, axis: int, *extents: int) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def interleave(firsts: Iterable[int], seconds: Iterable[int]) -> Shape:
    return tuple(value for pair in zip(firsts, seconds, strict=True) for value in pair)


def require_vector(spec: TensorSpec, length: int) -> None:
    require_type(spec, *INDEX_TYPES)
    require(spec.shape == (length,), f"{spec} must have shape [{length}]")


def require_same_quantization(spec: TensorSpec, output: TensorSpec) -> None:
    own, wanted = spec.quantization, output.quantization
    if own is not None and wanted is not None:
        require(own.same_as(wanted), f"{spec} has {own}, but must have the output's {wanted}")


def extents_of(node: Node, spec: TensorSpec) -> Shape:
    """The value of an input that holds a shape, or a count for each axis."""
    require_rank(spec, 1)
    node.limits.check("rank", spec.size, f"the length of {spec}")
    extents = integers_of(spec)
    require(min(extents, default=0) >= 0, f"{spec} holds {list(extents)}, but none may be negative")
    return extents


def stored_zero(spec: TensorSpec, zero_point_types: Sequence[str] = ()) -> Array:
    """One element that is 0, or the zero point if the tensor has one of these types."""
    zero_point = 0
    if spec.quantization is not None and spec.type in zero_point_types:
        zero_point = int(spec.quantization.zero_points[:1].sum())
    zero = np.array(zero_point).astype(spec.dtype)
    require(zero == zero_point, f"{spec} has a zero point outside its type")
    return zero
