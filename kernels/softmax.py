"""SOFTMAX: y = e / sum(e) along the last axis, where e = exp((x - max) * beta)."""

import math
from functools import cached_property, partial

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    require,
    require_type,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.rows import RowParams, quantization_mismatch, rows_and_depth
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    multiply_by_quantized_multiplier,
    quantize_multiplier,
    rounding_divide_by_pot,
)
from motelite.kernels.quantization.function_tables import correctly_rounded, interpolate
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.quantization.transcendental import (
    bit_length,
    exp_of_negative,
    one_over_one_plus,
)
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import guard_overflow, warn_of_bug
from motelite.schema.tensor import Array, TensorSpec

EXPONENT_INTEGER_BITS = 5  # As kScaledDiffIntegerBits says, (x - max) * beta is Q5.26.
EXPONENT_FRACTION_BITS = 31 - EXPONENT_INTEGER_BITS
SUM_INTEGER_BITS = 12  # As kAccumulationIntegerBits says, the sum of exponentials is Q12.19.


class FloatSoftmax(RowParams):
    beta: float

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        np.subtract(x, x.max(axis=1, keepdims=True), out=out)
        out *= self.beta
        np.exp(out, out=out)
        out /= out.sum(axis=1, keepdims=True)


class Float16Softmax(RowParams):
    beta: float

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        wide = x.astype(np.float32)
        exponentials = np.exp((wide - wide.max(axis=1, keepdims=True)) * self.beta)
        # LiteRT keeps the exponentials in the output while it sums them in float32.
        out[...] = exponentials.astype(np.float16) / exponentials.sum(axis=1, keepdims=True)


class Softmax8(RowParams):
    """Of int8 or uint8, to an output of `bits` = 8 or 16 whose whole range stands for 0 to 1.

    With round() taking ties upward:

        e = exponentials[max - x]
        total = sum(terms[max - x]), which is `width` bits long
        inverse = one_over_one_plus(floor(total * 2**(32 - width)) - 2**31)
        y = round(round(e * inverse / 2**31) / 2**(width + 11 - bits))
        output = min(y + the type's lowest value, its highest)

    `total` does not wrap. It needs more than 31 bits only if depth >= 4096, and the last shift
    passes 31 only if depth >= 512.
    """

    input_type: str
    output_type: str
    exponentials: Array  # They are 256 Q0.31 values in int64, with 0 where the runtimes skip one.

    @cached_property
    def terms(self) -> Array:
        """The exponentials as the sum takes them."""
        return rounding_divide_by_pot(self.exponentials, SUM_INTEGER_BITS)

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("int64", (self.rows, self.depth))] * 2

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        distances, y = scratch
        np.subtract(x.max(axis=1, keepdims=True), x, out=distances, dtype=np.int64)
        total = self.terms.take(distances, out=y, mode="clip").sum(axis=1, keepdims=True)
        width = bit_length(total)
        leading = total << np.maximum(32 - width, 0) >> np.maximum(width - 32, 0)
        self.exponentials.take(distances, out=y, mode="clip")
        y *= one_over_one_plus(leading - 2**31)
        limits = np.iinfo(out.dtype)
        for shift in (31, width + SUM_INTEGER_BITS - 1 - limits.bits):
            y += 1 << shift - 1
            y >>= shift
        y += limits.min
        out[...] = np.minimum(y, limits.max, out=y)


class Softmax16(RowParams):
    """Of int16, to an int16 in units of 2**-15. With round() taking ties upward:

        e = interpolate(exp_table, saturate(rescaling(x - max) + 32767))
        total = sum(e), which is `width` bits long and does not wrap
        inverse = interpolate(inverse_table, saturate(round(total * 2**(17 - width)) - 3 * 2**15))
        output = min(round(e * inverse / 2**(width - 1)), 32767)

    `saturate` clamps to int16. Each table has 513 entries, held in int64.
    """

    rescaling: Requantization  # It makes -65535 stand for -10, and has no zero point or clamp.
    exp_table: Array  # It holds exp(x) from -10 to 0.
    inverse_table: Array  # It holds 1 / (1 + x) from 0 to 1.

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        differences = np.subtract(x, x.max(axis=1, keepdims=True), dtype=np.int64)
        exponentials = interpolate(self.exp_table, self.rescaling(differences) + 2**15 - 1)
        total = exponentials.sum(axis=1, keepdims=True)
        width = bit_length(total)
        leading = rounding_divide_by_pot(total << 17, width)
        inverse = interpolate(self.inverse_table, leading - 3 * 2**15)
        out[...] = np.minimum(rounding_divide_by_pot(exponentials * inverse, width - 1), 2**15 - 1)


class Softmax(Kernel):
    beta: float = 0.0

    types = ("float32", "float16", *QUANTIZED_TYPES)

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x)
        require_type(node.output, x.type, *(["int16"] if x.type in ("int8", "uint8") else []))
        require(math.isfinite(self.beta), f"beta {self.beta} must be finite")
        rows, depth = rows_and_depth(x)
        if x.type == "float32":
            self.params = FloatSoftmax(rows, depth, self.beta)
        elif x.type == "float16":
            self.params = Float16Softmax(rows, depth, self.beta)
        else:
            require(self.beta >= 0, f"beta {self.beta} must not be negative for {x}")
            scale = scale_and_zero_point(x)[0] * self.beta
            self.params = (
                _softmax16(node, scale) if x.type == "int16" else self._softmax8(node, scale)
            )
        return [node.output.with_shape(x.shape)]

    def _softmax8(self, node: Node, scale: float) -> Primitive:
        """Here and below, `scale` is the input's times beta."""
        x, output = node.inputs[0], node.output
        if node.arithmetic.exponentials != "fixed point":
            from motelite.kernels.common import table_softmax

            on_arm = node.arithmetic.exponentials == "uint16" and output.type == x.type
            kind = table_softmax.Table16Softmax if on_arm else table_softmax.TableSoftmax
            return kind(*table_softmax.table_fields(node, scale))
        low, high = type_range(output)
        if mismatch := quantization_mismatch(node, 1 / (high - low + 1), low):
            from motelite.kernels.common.float_fallback import float_fallback

            require(output.type != "int8", mismatch)
            if fallback := float_fallback(self, node, f"{mismatch}; its integers ignore that"):
                return fallback
        _, exponentials = exponent_tables(node, scale, 2**9 if output.type == x.type else 2**12)
        return Softmax8(*rows_and_depth(x), x.type, output.type, exponentials)


def exponent_scaling(scale: float) -> tuple[int, int, int]:
    """PreprocessSoftmaxScaling and CalculateInputRadius: a multiplier, a shift and -diff_min."""
    real = min(scale * 2**EXPONENT_FRACTION_BITS, INT32_MAX)
    multiplier, shift = map(int, quantize_multiplier(real))
    radius = (2**EXPONENT_INTEGER_BITS - 1) * 2.0 ** (EXPONENT_FRACTION_BITS - shift)
    return multiplier, shift, int(radius)


def exponent_tables(node: Node, scale: float, sum_limit: int) -> tuple[Array, Array]:
    """For each max - x from 0 to 255, the exponent in Q5.26 and its exponential in Q0.31."""
    (multiplier, shift, radius), distances = exponent_scaling(scale), np.arange(256)
    exponents = multiply_by_quantized_multiplier(-distances, multiplier, shift)
    exponents[distances > radius] = INT32_MIN  # The runtimes skip these, and exp(-32) is 0.
    exponentials = exp_of_negative(exponents, EXPONENT_INTEGER_BITS)
    # The runtimes fail if a row's sum reaches `sum_limit`. Most classifiers of 1,000 classes could
    # get there on some input, so the warning is only for those that do on an evenly spread row.
    _, depth = rows_and_depth(node.inputs[0])
    if depth >= 2**12 or depth * exponentials.mean() >= sum_limit * 2**31:
        warn_of_bug(node, f"the runtimes' sum over {depth} classes can overflow")
    if scale * 2**EXPONENT_FRACTION_BITS <= 1:
        warn_of_bug(node, f"the runtimes abort if beta times the scale is {scale:.3g}")
    return exponents, exponentials


def _softmax16(node: Node, scale: float) -> Primitive:
    from motelite.kernels.common.lookup import Lookup, interpolation_table

    mismatch = quantization_mismatch(node, 2**-15, 0)
    require(not mismatch, mismatch)
    arithmetic, (rows, depth), span = node.arithmetic, rows_and_depth(node.inputs[0]), 2**16 - 1
    if depth == 1 and not arithmetic.softmax_saturates:
        node.warn(f"{arithmetic.name} gives -32768 for a single int16 class")
        return Lookup(np.full(2**16, -(2**15), np.int16))
    if depth > 2**16:
        warn_of_bug(node, "the runtimes' sum over more than 65,536 classes can overflow")

    # The runtimes pass the tables' scales as float32, whatever they then compute in.
    exp_scale, inverse_scale, lsb = (np.array([10, 1, 2]) / span).astype(np.float32).tolist()
    precision = np.dtype(arithmetic.softmax_table_type).type
    table = partial(interpolation_table, output_scale=lsb, precision=precision)
    variant = KernelVariant("SOFTMAX", "int16")
    to_exponent = arithmetic.requantization(variant, [scale], None, divisors=[10 / span])
    exp_table = table(correctly_rounded(np.exp), exp_scale, 2**15 - 1)
    inverse_table = table(lambda x: 1 / (1 + x), inverse_scale, -(2**15))
    return Softmax16(rows, depth, guard_overflow(node, to_exponent, span), exp_table, inverse_table)


KERNELS = {"SOFTMAX": Softmax()}
