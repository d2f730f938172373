"""The base class and checks of the ops that move values without changing them."""

from collections.abc import Iterable, Sequence

from motelite.kernels.common.checks import (
    NAME_A_RUNTIME,
    QUANTIZED_TYPES,
    integers_of,
    require,
    require_rank,
    require_shape,
    require_type,
    type_range,
)
from motelite.kernels.common.copy import Copy, Move, View
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import Array, Shape, TensorSpec

INDEX_TYPES = ("int16", "int32", "int64")
WHOLE_BYTE_TYPES: tuple[str, ...] = (
    *("float32", "int8", "uint8", "int16", "int32", "int64", "bool"),
    *("uint16", "uint32", "uint64", "float16", "float64", "complex64", "complex128"),
)
MOVABLE_TYPES: tuple[str, ...] = (*WHOLE_BYTE_TYPES, "int4")


class DataMovement(Kernel):
    """An op that copies values bit for bit, so that one kernel serves every type."""

    types = MOVABLE_TYPES
    requantized_types: tuple[str, ...] = ()  # It converts these to the output's quantization.

    def check_copy(self, node: Node, first: TensorSpec, *others: TensorSpec) -> None:
        """Values are copied unchanged, so these tensors must share a type and a quantization."""
        self.check_types(first, *others)
        if first.type not in self.requantized_types:
            check_same_quantization(node, first, *others)

    def lower(
        self, node: Node, shapes: Sequence[Shape], moves: Sequence[Move], fill: Array | None = None
    ) -> list[TensorSpec]:
        """Make the op a Copy, and return its outputs in these shapes."""
        outputs = node.results(len(shapes))
        operands = (*node.inputs, *outputs)
        self.check_copy(node, *(operands[move.source] for move in moves), *outputs)
        self.params = Copy(tuple(move for move in moves if 0 not in move.read.shape), fill)
        return [output.with_shape(shape) for output, shape in zip(outputs, shapes, strict=True)]

    def lower_view(self, node: Node, shape: Iterable[int], read: View) -> list[TensorSpec]:
        """Make the op a Copy of a view of input 0, which fills the output in order."""
        return self.lower(node, [tuple(shape)], [Move.gather(read)])


def replace_axis(shape: Shape, axis: int, *extents: int) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def require_vector(spec: TensorSpec, length: int) -> None:
    require_type(spec, *INDEX_TYPES)
    require_shape(spec, length)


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


def check_same_quantization(node: Node, first: TensorSpec, *others: TensorSpec) -> None:
    """Refuse tensors in which one integer means different real values, or warn of them."""
    for other in others:
        if first.type in QUANTIZED_TYPES and _differ(first, other):
            cause = f"{first} has {first.quantization}, but {other} has {other.quantization}"
            require(node.arithmetic.copies_bugs, f"{cause}; {NAME_A_RUNTIME}")
            node.warn(f"{cause}; as in the runtimes, the integers are not requantized")
            return


def _differ(first: TensorSpec, second: TensorSpec) -> bool:
    """Whether their real ranges are over 1 % apart. Old files mix scales such as 1/255, 1/256."""
    own, other = first.quantization, second.quantization
    if own is None or other is None or not own.scales.size == other.scales.size == 1:
        return False
    (low, high), (other_low, other_high) = (
        [(end - each.zero_points.item()) * each.scales.item() for end in type_range(first)]
        for each in (own, other)
    )
    return bool(max(abs(low - other_low), abs(high - other_high)) > 0.01 * (high - low))
