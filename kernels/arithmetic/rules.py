"""The questions that an arithmetic answers. docs/runtime-differences.md has the answers."""

from dataclasses import dataclass

from motelite.kernels.arithmetic.rescaling import Family, Rescaling, Scales
from motelite.kernels.checks import require, scale_and_zero_point
from motelite.kernels.requantization import Requantization
from motelite.schema.tensor import TensorSpec


@dataclass(frozen=True)
class LstmRules:
    # Logistic and tanh interpolate in the table of the int16 ops, not in fixed-point series.
    interpolates: bool
    # The recurrent product saturates at int16 before it is added to the input's, not only after.
    saturates_recurrent_term: bool
    # The cell's two products are rescaled with double rounding, not by one rounding shift.
    rounds_cell_twice: bool
    # The hidden state is quantized as the op's fifth intermediate says, not as its own tensor.
    reads_intermediate: bool
    # A cell clip smaller than one step of the cell turns clipping off, rather than clipping to 0.
    ignores_tiny_clip: bool


@dataclass(frozen=True)
class Arithmetic:
    """One runtime's rules. A field that ends in `_types` lists the types for which it holds."""

    name: str
    # The first row that covers a family decides its rounding and the precision of its multiplier.
    rescalings: tuple[Rescaling, ...]

    # An int16 TRANSPOSE_CONV with no bias sums in 32 bits if `quantized_bias_type` says so.
    transpose_conv_heeds_bias_type: bool
    # RESHAPE and TRANSPOSE_CONV take the declared output shape over the one that they are given.
    trusts_output_shape: bool
    # An integer BATCH_MATMUL reads per-channel scales. If not, they act as 0, with a warning.
    matmul_reads_channel_scales: bool
    # int16 ADD and SUB with power-of-two scales round the finer input, rather than the sum.
    shifts_power_of_two_inputs: bool
    # int32 ADD applies its fused activation.
    activates_int32_add: bool
    # int8 ADD_N subtracts the inputs' zero point once more than there are inputs.
    add_n_repeats_zero_point: bool
    # 8-bit LOGISTIC and TANH are worked out in 32-bit fixed point, rather than in float32.
    fixed_point_sigmoid_types: tuple[str, ...]
    # HARD_SWISH rounds its multipliers to float32.
    float32_hard_swish_types: tuple[str, ...]
    # RELU6 converts to the output's scale and zero point, rather than only clamping.
    rescaled_relu6_types: tuple[str, ...]
    # int16 RSQRT interpolates a table, rather than taking Newton steps as int8 does.
    interpolates_rsqrt: bool
    # DEQUANTIZE and EMBEDDING_LOOKUP give all channels the first one's scale, with a warning.
    first_channel_scale_types: tuple[str, ...]
    # The float type in which int16 SOFTMAX works out its exp and 1 / (1 + x) tables.
    softmax_table_type: str
    # PAD, and then SPACE_TO_BATCH_ND, fill with the zero point rather than with a stored 0.
    pad_zero_point_types: tuple[str, ...]
    batch_pad_zero_point_types: tuple[str, ...]
    # SVDF adds its state's zero point after saturating, so it may wrap. Otherwise it is ignored.
    svdf_zero_point_types: tuple[str, ...]
    # An integer LSTM has one of three forms, which `IntegerLstmLowering.form` tells apart.
    common_lstm: LstmRules
    extended_lstm: LstmRules
    free_scale_lstm: LstmRules

    def requantization(
        self,
        family: Family,
        scales: Scales,
        output: TensorSpec | None,
        activation: str = "NONE",
        over: Scales = (),
    ) -> Requantization:
        """The stage that stores accumulators whose unit is the product of `scales` in `output`.

        `over` takes the place of the output's scale. With no output, nothing is added or clamped.
        """
        rows = [row for row in self.rescalings if row.covers(family)]
        require(rows, f"the {self.name} arithmetic has no rescaling for {family.op}")
        rounding, precision, _ = rows[0]
        if output is None:
            return Requantization.of(precision.ratio(scales, over), rounding, family.sum_bits)
        real = precision.ratio(scales, over or scale_and_zero_point(output)[:1])
        return Requantization.to(output, real, activation, rounding, family.sum_bits)
