"""Which 8-bit and hybrid ops LiteRT delegates to XNNPACK. It decides from the file, op by op."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from motelite.kernels.runtimes.declared import DeclaredOp, has_zero_point
from motelite.kernels.runtimes.optimized import BYTES
from motelite.schema.tensor import Array, TensorSpec

LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL")
_DATA_MOVEMENT = (
    *("MAX_POOL_2D", "RESIZE_BILINEAR", "PAD", "TRANSPOSE", "SLICE", "STRIDED_SLICE", "SPLIT"),
    *("SPACE_TO_DEPTH", "DEPTH_TO_SPACE"),
)
_MAX_AXES = 6
_BELOW_256 = float(np.nextafter(np.float32(256), np.float32(0)))
_FAILS = "so LiteRT's default interpreter may fail to load this model"


def is_delegated(op: DeclaredOp) -> bool:
    condition, x = _CONDITIONS.get(op.name), _main_input(op)
    if x.type == op.output.type == "float32":
        return op.name in LAYERS and _hybrid(op)
    same_type = x.type == op.output.type or (op.name, x.type) == ("QUANTIZE", "float32")
    return bool(condition and _is_activation(op.output) and same_type and condition(op))


def warnings(op: DeclaredOp) -> Iterator[str]:
    x, weights = _main_input(op), op.input(1)
    if op.name in LAYERS and is_delegated(op):
        largest = op.ratio(2 if op.name == "TRANSPOSE_CONV" else 0, 1).max()
        if largest >= 256:
            yield f"its scales give the multiplier {largest:.4g}, which is 256 or more, {_FAILS}"
        if weights.type != "uint8" and has_zero_point(weights):
            yield f"{weights} is signed and has a zero point, {_FAILS}"
        if op.name == "TRANSPOSE_CONV" and not _matches_output(op):
            yield f"{x} does not match the output shape, and XNNPACK would give another shape"
    is_unlike = x.quantization and not x.quantization.same_as(op.output.quantization)
    if op.name in _DATA_MOVEMENT and _is_activation(x) and is_unlike:
        yield f"its output is not quantized as {x} is, {_FAILS}"
    is_hybrid = (x.type, weights.type) == ("float32", "int8")
    if op.name == "BATCH_MATMUL" and is_hybrid and not op.is_stored(1):
        yield f"XNNPACK gives only zeros, as {weights} is not a constant; this is the true product"
    if (op.name, x.type) == ("QUANTIZE", "float16") and op.output.type in BYTES:
        yield "XNNPACK divides in float16, so a value may be 1 LSB away"


def _matches_output(op: DeclaredOp) -> bool:
    """Whether a TRANSPOSE_CONV's input is what the forward convolution would make of its output."""
    shape, strides = op.input(0).value, (op.option("stride_h"), op.option("stride_w"))
    if shape is None or op.option("padding", "SAME") == "SAME":
        return True
    axes = (shape.ravel()[1:].tolist(), op.input(1).shape[1:], op.input(2).shape[1:], strides)
    return all(
        0 <= extent - taps - (pixels - 1) * stride < stride
        for extent, taps, pixels, stride in zip(*axes, strict=False)
    )


def _main_input(op: DeclaredOp) -> TensorSpec:
    return op.input({"TRANSPOSE_CONV": 2, "SPLIT": 1}.get(op.name, 0))


def _is_activation(spec: TensorSpec) -> bool:
    quantization = spec.quantization
    per_tensor = quantization is not None and not (quantization.per_channel or quantization.axis)
    return spec.type in BYTES and per_tensor


def _has_usable_shapes(op: DeclaredOp) -> bool:
    return all(0 not in x.shape and x.rank <= _MAX_AXES for x in op.inputs)


def _within(ratio: Array, low: float, high: float) -> bool:
    return bool(((low <= ratio) & (ratio <= high)).all())


def _add(op: DeclaredOp) -> bool:
    in_range = all(_within(op.ratio(position), 2**-10, _BELOW_256) for position in (0, 1))
    return in_range and _has_usable_shapes(op)


def _quantize(op: DeclaredOp) -> bool:
    in_range = op.input(0).type == "float32" or _within(op.ratio(0), 2**-8, 128)
    return in_range and _has_usable_shapes(op)


def _leaky_relu(op: DeclaredOp) -> bool:
    with np.errstate(all="ignore"):
        slope = op.ratio(0) * np.float32(op.option("alpha"))
    in_range = _within(slope, 2**-8, 128) or _within(-slope, 2**-8, 128 - 2**-8)
    return in_range and _quantize(op)


def _has_constant_indices(op: DeclaredOp, position: int = 1) -> bool:
    return op.is_stored(position) and op.input(position).type == "int32"


def _resize(op: DeclaredOp) -> bool:
    return _has_constant_indices(op) and op.input(0).rank == op.output.rank == 4


def _reduce(op: DeclaredOp) -> bool:
    axes = op.input(1)
    few = axes.rank <= 1 and 0 < axes.size <= _MAX_AXES
    return _has_constant_indices(op) and few and op.input(0).rank > 0


def _max_pool(op: DeclaredOp) -> bool:
    return all(
        op.option(f"stride_{side[0]}") <= op.option(f"filter_{side}")
        for side in ("height", "width")
    )


def _has_constant_operands(op: DeclaredOp, bias_at: int = 2) -> bool:
    """The weights, which may have no dead channel, and the bias, which must state its scale."""
    weights, bias = op.input(1).quantization, op.input(bias_at)
    if not (op.is_stored(1) and weights and (weights.scales > 0).all()):
        return False
    if op.input(1).type == "uint8" and weights.axis:
        return False
    scaled = (
        bias.quantization and not bias.quantization.axis and (bias.quantization.scales > 0).all()
    )
    return bias.is_absent or bool(op.is_stored(bias_at) and scaled)


def _convolution(op: DeclaredOp) -> bool:
    has_all = op.input(1).type == op.output.type and op.input(2).rank == 1
    is_image = op.input(0).rank == op.output.rank == 4
    return has_all and is_image and _has_constant_operands(op) and _has_usable_shapes(op)


def _transpose_convolution(op: DeclaredOp) -> bool:
    weights, strides = op.input(1), (op.option("stride_h"), op.option("stride_w"))
    covers = all(taps >= stride for taps, stride in zip(weights.shape[1:], strides, strict=False))
    fits = weights.type == op.output.type and (covers or op.option("padding", "SAME") != "SAME")
    return fits and _has_constant_indices(op, 0) and _has_constant_operands(op, bias_at=3)


def _has_packable_weights(op: DeclaredOp) -> bool:
    weights = op.input(1)
    if weights.rank != 2 or weights.sparsity is not None:
        return False
    if weights.type == "int2" and weights.quantization:
        return weights.shape[1] % 4 == 0 and weights.quantization.scales.size == weights.shape[0]
    if weights.type == "int4":
        return weights.shape[1] % 2 == 0
    return weights.type == "uint8" or not has_zero_point(weights)


def _batch_matmul(op: DeclaredOp) -> bool:
    right = op.input(1)
    return right.type == "int8" and _is_activation(right) and not has_zero_point(right)


def _hybrid(op: DeclaredOp) -> bool:
    weights, bias_at = op.input(1), 3 if op.name == "TRANSPOSE_CONV" else 2
    if not (op.is_stored(1) and weights.quantization and (weights.quantization.scales > 0).all()):
        return False
    if not op.is_stored(bias_at) and (op.name == "CONV_2D" or not op.input(bias_at).is_absent):
        return False
    if op.name == "FULLY_CONNECTED":
        return weights.type in ("int8", "int4", "int2") and _has_packable_weights(op)
    return weights.type == "int8" and op.name != "DEPTHWISE_CONV_2D"


# The ops whose integers XNNPACK changes.
_CONDITIONS: Mapping[str, Callable[[DeclaredOp], bool]] = {
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": lambda op: op.option("depth_multiplier") > 0 and _convolution(op),
    "TRANSPOSE_CONV": _transpose_convolution,
    "FULLY_CONNECTED": lambda op: _has_constant_operands(op) and _has_packable_weights(op),
    "BATCH_MATMUL": _batch_matmul,
    "ADD": _add,
    "SUB": _add,
    "MUL": lambda op: _within(op.ratio(0, 1), 2**-16, _BELOW_256) and _has_usable_shapes(op),
    "MEAN": _reduce,
    "SUM": _reduce,
    "MAX_POOL_2D": _max_pool,
    "RESIZE_BILINEAR": _resize,
    "QUANTIZE": _quantize,
    "LEAKY_RELU": _leaky_relu,
    "LOGISTIC": _has_usable_shapes,
    "TANH": _has_usable_shapes,
    "ELU": _has_usable_shapes,
}
