"""The ways in which runtimes' integers differ. docs/runtimes.md describes each runtime's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from motelite._frozen import frozen
from motelite.kernels.common.checks import scale_and_zero_point
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.schema.errors import OpError
from motelite.schema.tensor import Array, TensorSpec

Scales = Sequence[ArrayLike]  # Each factor is one number, or one for each channel.


class KernelVariant(NamedTuple):
    """Which requantization a kernel asks for."""

    op: str  # "LSTM", "RELU" and "COMPARISON" stand for all ops of their kind.
    input: str  # This is the input's type.
    form: str = ""  # It tells an op's variants apart, such as "dense" and "sparse" weights.
    sum_bits: int = 32  # This is the accumulators' width.
    weights: str = ""  # These are a layer's types. `bias` is "" if it has none.
    bias: str = ""
    per_channel: bool = False


class Precision(Enum):
    """The float types in which scales become a real multiplier."""

    FLOAT64 = "formed in float64"
    FLOAT32 = "formed in float32"
    ROUNDED = "rounded to float32"
    FLOAT32_PRODUCT = "formed from a float32 product of scales"

    def ratio(self, scales: Scales, divisors: Scales) -> Array:
        """The product of `scales`, divided by the product of `divisors`."""
        narrow = self in (Precision.FLOAT32, Precision.FLOAT32_PRODUCT)
        with np.errstate(all="ignore"):  # Requantization refuses what is not finite.
            above, below = (
                reduce(np.multiply, [np.asarray(x, "f4" if narrow else "f8") for x in factors])
                for factors in (scales, divisors)
            )
            real = np.divide(above, below, dtype="f4" if self is Precision.FLOAT32 else "f8")
            return np.asarray(real, "f4" if self is Precision.ROUNDED else "f8")


class RequantizationRule(NamedTuple):
    """A rule covers a variant if each field named in `where` has one of the listed values."""

    rounding: Rounding
    precision: Precision
    where: tuple[tuple[str, tuple[object, ...]], ...]
    # It holds for whole vectors of this many values. Those left over take the next rule.
    lanes: int = 1


def rule(
    rounding: Rounding, precision: Precision, lanes: int = 1, **where: object
) -> RequantizationRule:
    """Each keyword is a field of `KernelVariant`, with one value or a tuple of them."""
    listed = ((key, one if isinstance(one, tuple) else (one,)) for key, one in where.items())
    return RequantizationRule(rounding, precision, tuple(listed), lanes)


@frozen()
class LstmRules:
    """Each default is what LiteRT does."""

    # Logistic and tanh interpolate in the table of the int16 ops, rather than use gemmlowp's.
    interpolates: bool = False
    # The recurrent product saturates at int16 before it is added to the input's, not only after.
    saturates_recurrent_term: bool = False
    # The cell's two products are requantized with double rounding, not by one rounding shift.
    rounds_cell_twice: bool = False
    # The hidden state is quantized as the op's fifth intermediate says, not as its own tensor.
    reads_intermediate: bool = True
    # A cell clip smaller than one LSB of the cell turns clipping off, rather than clipping to 0.
    ignores_tiny_clip: bool = True
    # A run goes on from the last one. If not, it leaves the state tensors alone, with a warning.
    keeps_state: bool = True


@frozen()
class Arithmetic:
    """One runtime's rules. A field that ends in `_types` lists the types for which it holds."""

    name: str
    # The first row that covers a variant decides its rounding and the precision of its multiplier.
    requantization_rules: tuple[RequantizationRule, ...]
    # This names the table in known_bugs.py whose bugs are warned of.
    known_bugs: str
    # An integer LSTM has one of three forms, which `IntegerLstmLowering._form` tells apart.
    free_scale_lstm: LstmRules
    common_lstm: LstmRules = LstmRules()
    extended_lstm: LstmRules = LstmRules()

    # From here on, each default is what LiteRT's reference kernels do.
    # An int16 layer with no bias sums as if it had one of `quantized_bias_type`, or of this type.
    absent_biases: tuple[tuple[str, str], ...] = ()
    # RESHAPE and TRANSPOSE_CONV take the declared output shape over the one that they are given.
    trusts_output_shape: bool = False
    # An integer BATCH_MATMUL reads per-channel scales. If not, they act as 0, with a warning.
    matmul_reads_channel_scales: bool = False
    # int16 ADD and SUB with power-of-two scales round the finer input, rather than the sum.
    shifts_power_of_two_inputs: bool = True
    # int32 ADD applies its fused activation.
    activates_int32_add: bool = True
    # int8 ADD_N subtracts the inputs' zero point once more than there are inputs.
    add_n_repeats_zero_point: bool = False
    # 8-bit LOGISTIC and TANH are worked out in 32-bit fixed point, rather than in float32.
    fixed_point_sigmoid_types: tuple[str, ...] = ()
    # HARD_SWISH rounds its multipliers to float32.
    float32_hard_swish_types: tuple[str, ...] = ("int8", "uint8")
    # RELU6 converts to the output's scale and zero point, rather than only clamping.
    requantized_relu6_types: tuple[str, ...] = ("int8", "uint8", "int16")
    # int16 RSQRT interpolates a table, rather than using Newton's method as int8 does.
    interpolates_rsqrt: bool = True
    # DEQUANTIZE and EMBEDDING_LOOKUP give all channels the first one's scale, with a warning.
    first_channel_scale_types: tuple[str, ...] = ()
    # The float type in which int16 SOFTMAX works out its exp and 1 / (1 + x) tables.
    softmax_table_type: str = "float64"
    # PAD, and then SPACE_TO_BATCH_ND, fill with the zero point rather than with the integer 0.
    pad_zero_point_types: tuple[str, ...] = ("int8", "uint8", "int16")
    batch_pad_zero_point_types: tuple[str, ...] = ("int8", "uint8", "int16")
    # SVDF adds its state's zero point after saturating, so it may wrap. Otherwise it is ignored.
    svdf_zero_point_types: tuple[str, ...] = ("int8",)  # LiteRT has no int8 state; this is TFLM's.
    # Where the runtime returns garbage, a kernel returns the same garbage, with a warning.
    # Otherwise it gives the true result, or refuses the op.
    copies_bugs: bool = True
    # LOCAL_RESPONSE_NORMALIZATION sums channels c - radius to c + radius - 1, which is one too few.
    lrn_omits_last_channel: bool = True

    # From here on: formulas of faster kernels, which no reference kernel has.
    # A fused activation's limit that lies halfway between two integers takes the even one.
    activation_ties_to_even_ops: tuple[str, ...] = ()
    # ADD and SUB multiply each input by an integer of 21 bits, and shift the sum once.
    integer_multiplier_add_types: tuple[str, ...] = ()
    # LEAKY_RELU, and QUANTIZE within one type, have multipliers with 8 fraction bits.
    q8_multiplier_types: tuple[str, ...] = ()
    # Quantized ELU takes exp(x) - 1 in float32, which is coarse near 0, rather than expm1(x).
    elu_subtracts_one: bool = False
    # The tables of LOGISTIC, TANH and ELU add the zero point in float32, and round ties to even.
    even_table_types: tuple[str, ...] = ()
    # int16 LOGISTIC and TANH use gemmlowp's fixed-point functions, at input scales that suit them.
    gemmlowp_int16_sigmoids: bool = False
    # For whole vectors of this many values, QUANTIZE to each type multiplies floats by 1 / scale.
    reciprocal_lanes: tuple[tuple[str, int], ...] = ()
    # RESIZE_BILINEAR has 11-bit weights from float32 positions, and rounds ties upward.
    q11_bilinear_types: tuple[str, ...] = ()
    # RESIZE_NEAREST_NEIGHBOR with neither of its options steps by a number with 16 fraction bits.
    fixed_point_nearest_types: tuple[str, ...] = ()
    # A 16x8 FULLY_CONNECTED with no bias sums in 32 bits, unless `quantized_bias_type` is int64.
    narrows_unbiased_sums: bool = False
    # How MEAN and SUM of each type subtract the input's zero point. See reduce.py.
    sum_forms: tuple[tuple[tuple[str, str], str], ...] = ()
    # 8-bit SOFTMAX and LOG_SOFTMAX take exponentials in "fixed point", "float32" or "uint16".
    exponentials: str = "fixed point"
    # Hybrid layers quantize by `quantize_qd8`, whatever their options; a 1x1 CONV_2D, by pixels.
    qd8_hybrid: bool = False
    # MUL overflows by no rule that is reproduced here, so it saturates, with a warning.
    saturating_mul_types: tuple[str, ...] = ()

    # From here on: bugs of TFLM or of a kernel library. Each comes with a warning.
    # int16 TRANSPOSE_CONV takes the zero points of its input and output to be 0.
    symmetric_int16_transpose_conv: bool = False
    # A quantized TRANSPOSE_CONV applies its fused activation.
    activates_transpose_conv: bool = True
    # FULLY_CONNECTED reads the zero point of weights with one scale, for these inputs.
    weight_zero_point_types: tuple[str, ...] = ("int8", "int16")
    # SVDF saturates an int8 state. If not, it saturates at int16 and keeps the low byte.
    svdf_saturates_state: bool = True
    # int16 SOFTMAX saturates a single class's output of 32768, rather than wrapping it.
    softmax_saturates: bool = True
    # TRANSPOSE swaps the axes of a matrix even if its order is (0, 1).
    always_transposes_types: tuple[str, ...] = ()
    # The core reads this many bits of a shift's count, which matters for a MUL multiplier >= 2**31.
    shift_count_bits: int = 5

    # An op that these kernels do not support runs by the rules of `fallback`.
    fallback: "Arithmetic | None" = None
    supports: Callable[[DeclaredOp], bool] | None = None
    # Warnings for an op where the runtime fails, or gives what no rule here reproduces.
    warnings: Callable[[DeclaredOp], Iterable[str]] | None = None

    def for_op(self, op: DeclaredOp) -> "Arithmetic":
        """The rules of the kernels that would run this op."""
        if self.fallback and self.supports and not self.supports(op):
            return self.fallback.for_op(op)
        return self

    def warnings_for(self, op: DeclaredOp) -> Iterator[str]:
        yield from self.warnings(op) if self.warnings else ()
        if self.fallback and self.for_op(op) is not self:
            yield from self.fallback.warnings_for(op)

    @cached_property
    def for_tail(self) -> "Arithmetic":
        """The rules for the values that are left over after the last whole vector."""
        return replace(
            self,
            requantization_rules=tuple(row for row in self.requantization_rules if row.lanes == 1),
        )

    def rule_for(self, variant: KernelVariant) -> RequantizationRule:
        for row in self.requantization_rules:
            if all(getattr(variant, field) in values for field, values in row.where):
                return row
        raise OpError(f"the {self.name} arithmetic has no requantization for {variant.op}")

    def requantization(
        self,
        variant: KernelVariant,
        scales: Scales,
        output: TensorSpec | None,
        activation: str = "NONE",
        divisors: Scales = (),
        channels: int = 0,
    ) -> Requantization:
        """How accumulators whose scale is the product of `scales` are requantized to `output`.

        `divisors` replace the output's scale. With no output, nothing is added or clamped.
        `channels` is for kernels whose vectors run along the channels.
        """
        rounding, precision, _, lanes = self.rule_for(variant)
        if output is None:
            return Requantization.of(precision.ratio(scales, divisors), rounding, variant.sum_bits)
        real = precision.ratio(scales, divisors or scale_and_zero_point(output)[:1])
        upward = 0
        if rounding is Rounding.DOUBLE_UP and (left_over := channels % lanes):
            rounding, upward = Rounding.DOUBLE, channels - left_over
            real = np.broadcast_to(real, channels) if upward else real
        even = variant.op in self.activation_ties_to_even_ops
        result = Requantization.to(output, real, activation, rounding, variant.sum_bits, even)
        return replace(result, upward_channels=upward) if upward else result
