"""The checks that `configure` makes of its operands. Each raises OpError with the cause."""

import itertools
import math
from dataclasses import replace

import numpy as np

from motelite.schema.errors import OpError
from motelite.schema.tensor import Array, Quantization, Shape, TensorSpec

QUANTIZED_TYPES = ("int8", "uint8", "int16")
# The end of a refusal of a form for which the runtimes give a wrong result.
NAME_A_RUNTIME = "the runtimes ignore that, and --arithmetic litert gives their result"


class NeedsValueError(OpError):
    """The loader answers this by configuring the op again during the run, with the value."""

    def __init__(self, spec: TensorSpec) -> None:
        super().__init__(f"needs the value of {spec}")
        self.spec = spec


def require(condition: object, cause: str) -> None:
    if not condition:
        raise OpError(cause)


def require_type(spec: TensorSpec, *types: str) -> None:
    if spec.type not in types:
        raise OpError(f"{spec} must be {' or '.join(types)}")


def require_same_type(first: TensorSpec, *others: TensorSpec) -> None:
    for other in others:
        if other.type != first.type:
            raise OpError(f"{other} must have the type of {first}")


def require_rank(spec: TensorSpec, *ranks: int) -> None:
    if spec.rank not in ranks:
        raise OpError(f"{spec} must have rank {' or '.join(map(str, ranks))}")


def require_shape(spec: TensorSpec, *shape: int) -> None:
    if spec.shape != shape:
        raise OpError(f"{spec} must have shape {list(shape)}")


def require_scalar(*specs: TensorSpec) -> None:
    """Each holds one value. Converters also write a scalar with the shape [1]."""
    for spec in specs:
        require(spec.size == 1, f"{spec} must hold one value")


def value_of(spec: TensorSpec) -> Array:
    """The value of an input, for when a shape depends on it. Pass the node's own spec."""
    if spec.value is None:
        raise NeedsValueError(spec)
    return spec.value


def integers_of(spec: TensorSpec) -> tuple[int, ...]:
    """The value of an input that holds sizes or axes, flattened."""
    require_type(spec, "int16", "int32", "int64")
    return tuple(value_of(spec).ravel().tolist())


def integer_of(spec: TensorSpec) -> int:
    require_scalar(spec)
    return integers_of(spec)[0]


def quantization_of(spec: TensorSpec) -> Quantization:
    """The tensor's quantization, with usable scales, one for each channel if it has several."""
    quantization = spec.quantization
    if quantization is None:
        raise OpError(f"{spec} must be quantized, but has no scale")
    scales, (finest, coarsest, lowest, highest) = quantization.scales, quantization.extremes
    if not (finest > 0 and math.isfinite(coarsest)):
        raise OpError(f"{spec} has a scale that is not a positive, finite number")
    # The file's shape was checked, but a computed or resized one may differ from it.
    if block := quantization.block_size:
        tiled = scales.size * block == spec.size and math.prod(spec.shape[-1:]) % block == 0
        require(tiled, f"{spec} does not fit its {quantization}")
    elif quantization.per_channel:
        channels = spec.shape[quantization.axis : quantization.axis + 1]
        if quantization.axis < 0 or channels != (scales.size,):
            raise OpError(f"{spec} does not fit its {quantization}")
    if spec.dtype.kind in "iu":
        low, high = type_range(spec)
        if lowest < low or highest > high:
            raise OpError(f"{spec} has a zero point outside its type")
    return quantization


def weight_quantization(spec: TensorSpec) -> Quantization:
    """As `quantization_of`, but some scales may be 0: converters give that to a dead channel."""
    declared = spec.quantization
    if declared is None or not declared.per_channel or declared.scales.all():
        return quantization_of(spec)
    live = np.where(declared.scales == 0, 1, declared.scales)
    quantization_of(replace(spec, quantization=replace(declared, scales=live)))
    return declared


def scale_and_zero_point(spec: TensorSpec) -> tuple[float, int]:
    """The tensor must be quantized per tensor. Its float32 scale is widened exactly."""
    quantization = quantization_of(spec)
    if quantization.per_channel:
        raise OpError(f"{spec} must have one scale, but has {quantization}")
    return quantization.scales.item(), quantization.zero_points.item()


def type_range(spec: TensorSpec) -> tuple[int, int]:
    limits = np.iinfo(spec.dtype)
    return int(limits.min), int(limits.max)


def resolve_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is outside a tensor of rank {rank}")
    return axis % rank


def broadcast_shape(*specs: TensorSpec) -> Shape:
    shape = []
    for extents in itertools.zip_longest(*(spec.shape[::-1] for spec in specs), fillvalue=1):
        stretched = set(extents) - {1}
        if len(stretched) > 1:
            raise OpError(f"{' and '.join(map(str, specs))} do not broadcast together")
        shape.append(stretched.pop() if stretched else 1)
    return tuple(shape[::-1])


def is_quantized(spec: TensorSpec) -> bool:
    """Without a scale, an 8- or 16-bit tensor holds integers that are not quantized."""
    return spec.type in QUANTIZED_TYPES and spec.quantization is not None


def quantization_differs(*specs: TensorSpec) -> bool:
    """Whether the same integer stands for different real values in these tensors."""
    known = [spec.quantization for spec in specs if spec.quantization is not None]
    return any(
        not math.isclose(other.scales.max(), known[0].scales.max(), rel_tol=1e-4)
        or other.zero_points.max() != known[0].zero_points.max()
        for other in known[1:]
    )
