"""A rule about what a runtime does with an op, and the predicates and remedies that rules share."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from motelite.kernels.common.checks import type_range
from motelite.kernels.quantization.requantization import activation_bounds
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec

STATIC_SHAPES = "convert with a fixed batch size and static shapes"
SYMMETRIC = "quantize int16 tensors with a zero point of 0"
CONVERT_AGAIN = "convert the model again with a current converter"
SEPARATE_ACTIVATION = "make the activation an op of its own"
STANDARD_OUTPUT = "keep the output quantization that the converter gives this op"
SAME_QUANTIZATION = "give both the same scale and zero point, and add a QUANTIZE"
SYMMETRIC_WEIGHTS = "quantize the weights with a zero point of 0"
ONE_DENSE_SCALE = "convert with _experimental_disable_per_channel_quantization_for_dense_layers"
GIVE_BIAS = "give it a bias"
SEPARATE_GROUPS = "use one convolution for each group, with SPLIT and CONCATENATION"
FEWER_DIMENSIONS = "reshape around it to merge dimensions"
LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"

# The scale and zero point that a kernel assumes of its output, by op, input type and output type.
_FIXED_OUTPUTS = {
    ("L2_NORMALIZATION", "int8", "int8"): (2**-7, 0),
    ("LOG_SOFTMAX", "int8", "int8"): (2**-4, 127),
    ("LOGISTIC", "int8", "int8"): (2**-8, -128),
    ("LOGISTIC", "int16", "int16"): (2**-15, 0),
    ("SOFTMAX", "int8", "int8"): (2**-8, -128),
    ("SOFTMAX", "int8", "int16"): (2**-16, -32768),
    ("SOFTMAX", "int16", "int16"): (2**-15, 0),
    ("TANH", "int8", "int8"): (2**-7, 0),
    ("TANH", "int16", "int16"): (2**-15, 0),
}


class Rule(NamedTuple):
    ops: str  # The ops' names, or "" for every op.
    applies: Callable[[DeclaredOp], object]
    cause: str  # This reads on from the name of the op or of the runtime.
    remedy: str = CONVERT_AGAIN

    def matches(self, op: DeclaredOp) -> bool:
        return (not self.ops or op.name in self.ops.split()) and bool(self.applies(op))


def zero_point_of(spec: TensorSpec) -> int:
    return int(spec.quantization.zero_points[0]) if spec.quantization else 0


def scale_of(spec: TensorSpec) -> float:
    return float(spec.quantization.scales[0]) if spec.quantization else 0.0


def is_per_channel(spec: TensorSpec) -> bool:
    return spec.quantization is not None and spec.quantization.per_channel


def values_of(spec: TensorSpec) -> list[int]:
    return [] if spec.value is None else list(spec.value.ravel().tolist())


def activation_of(op: DeclaredOp) -> object:
    return op.option("fused_activation_function", "NONE")


def clamps(op: DeclaredOp) -> bool:
    """Whether a quantized op's fused activation cuts off more than its type does anyway."""
    if op.output.type not in ("int8", "int16"):
        return False
    try:
        return activation_bounds(op.output, str(activation_of(op))) != type_range(op.output)
    except OpError:
        return False


def requantizes(op: DeclaredOp, tolerance: float = 0) -> bool:
    source, output = op.input(0), op.output
    rescales = abs(scale_of(source) - scale_of(output)) > tolerance
    return "int" in output.type and (rescales or zero_point_of(source) != zero_point_of(output))


def has_int16_zero_point(op: DeclaredOp) -> bool:
    return any(zero_point_of(spec) for spec in op.inputs + op.outputs if spec.type == "int16")


def is_grouped(op: DeclaredOp) -> bool:
    return op.input(0).shape[-1:] != op.input(1).shape[-1:]


def lacks_scale(op: DeclaredOp, type_name: str) -> bool:
    values = (spec for spec in op.inputs[:3] + op.outputs if spec.type == type_name)
    return any(spec.quantization is None for spec in values)


def has_unusual_output(op: DeclaredOp, tolerance: float = 1e-3) -> bool:
    fixed = _FIXED_OUTPUTS.get((op.name, op.input(0).type, op.output.type))
    return fixed is not None and not (
        math.isclose(scale_of(op.output), fixed[0], rel_tol=tolerance)
        and zero_point_of(op.output) == fixed[1]
    )


def needs_constant(
    ops: str, what: str, positions: Iterable[int], remedy: str = STATIC_SHAPES
) -> Rule:
    def is_computed(op: DeclaredOp) -> bool:
        return any(op.input(position).value is None for position in positions)

    return Rule(ops, is_computed, f"needs its {what} to be constant", remedy)


def rank_limit(ops: str, max_rank: int, type_name: str = "") -> Rule:
    def is_above(op: DeclaredOp) -> bool:
        rank = max(op.input(0).rank, op.output.rank)
        return rank > max_rank and type_name in ("", op.output.type)

    of_type = f" of {type_name}" if type_name else ""
    return Rule(ops, is_above, f"takes at most {max_rank} dimensions{of_type}", FEWER_DIMENSIONS)


def first_match(rules: Iterable[Rule], op: DeclaredOp) -> Rule | None:
    return next((rule for rule in rules if rule.matches(op)), None)
