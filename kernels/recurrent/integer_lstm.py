"""The params of an LSTM on int8 or int16 sequences, with int8 weights and an int16 cell."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import NAME_A_RUNTIME, require, scale_and_zero_point, type_range
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import INT16_MAX, INT16_MIN, INT32_MAX
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.recurrent.lstm_cell import (
    GATE_INPUT_SCALE,
    GATE_OUTPUT_SCALE,
    IntegerGate,
    IntegerLayerNorm,
    IntegerLstm,
    StatelessLstm,
    sigmoid_table,
)
from motelite.kernels.recurrent.lstm_operands import (
    GATE_NAMES,
    HIDDEN_AT,
    GateOperands,
    LstmOperands,
    LstmOptions,
)
from motelite.kernels.recurrent.products import (
    IntegerProduct,
    integer_product,
    row_scales,
    vector_of,
)
from motelite.kernels.recurrent.recurrence import SequenceLayout, require_state
from motelite.kernels.runtimes.arithmetic import KernelVariant, LstmRules
from motelite.schema.tensor import Array, TensorSpec

# An LSTM's intermediate tensors give the scale of each gate's sums, then that of the hidden state
# before any projection.
INTERMEDIATES = len(GATE_NAMES) + 1


class IntegerLstmLowering:
    """Works out an IntegerLstm. The cell state is the input after the hidden state."""

    def __init__(
        self, node: Node, options: LstmOptions, operands: LstmOperands, timeline: SequenceLayout
    ) -> None:
        self.node, self.options, self.operands, self.timeline = node, options, operands, timeline
        self.hidden, cell = node.inputs[HIDDEN_AT : HIDDEN_AT + 2]
        require_state(self.hidden, node.inputs[0].type, timeline.batches, operands.width)
        require_state(cell, "int16", timeline.batches, operands.cells)
        scale, _ = scale_and_zero_point(cell)
        self.cell_integer_bits = 15 + round(math.log2(scale))
        require(abs(self.cell_integer_bits) <= 15, f"the scale of {cell} must be from 2**-30 to 1")
        power_of_two = 2.0 ** (self.cell_integer_bits - 15)
        self.form = self._form(abs(math.log2(scale / power_of_two)) < 1e-3)
        self.rules: LstmRules = getattr(node.arithmetic, f"{self.form}_lstm")
        # A runtime that requantizes the cell by a shift alone takes the nearest power of two.
        self.cell_scale = scale if self.rules.rounds_cell_twice else power_of_two

    def lower(self) -> IntegerLstm:
        operands, x = self.operands, self.node.inputs[0]
        bias = operands.input_bias("int32", "int64")
        input_weights = [gate.input_weights for gate in operands.gates]
        hidden_weights = [gate.hidden_weights for gate in operands.gates]
        gates = {gate.name: self._gate(gate) for gate in operands.gates}
        cell_low, cell_high = self._cell_bounds()
        if (activation := self.options.fused_activation_function) != "TANH":
            cause = f"its activation is {activation}, but an integer LSTM has only TANH"
            require(self.node.arithmetic.copies_bugs, f"{cause}; {NAME_A_RUNTIME}")
            self.node.warn(cause)
        if not self.rules.keeps_state:
            self.node.warn(f"{self.node.arithmetic.name} starts it from a zero state in every run")
        return (IntegerLstm if self.rules.keeps_state else StatelessLstm)(
            timeline=self.timeline,
            hidden_at=HIDDEN_AT,
            cell_at=HIDDEN_AT + 1,
            cells=operands.cells,
            from_input=self._product(input_weights, bias, x, x.shape[-1], saturates=True),
            from_hidden=self._product(
                hidden_weights,
                np.zeros_like(bias),
                self.hidden,
                operands.width,
                self.rules.saturates_recurrent_term,
            ),
            input_gate=gates.get("input"),
            forget_gate=gates["forget"],
            candidate_gate=gates["candidate"],
            output_gate=gates["output"],
            kept=self._into_cell(self.cell_scale),
            admitted=self._into_cell(GATE_OUTPUT_SCALE),
            emitted=self._into_hidden(),
            squash=sigmoid_table("tanh", self.rules.interpolates, self.cell_integer_bits),
            cell_low=cell_low,
            cell_high=cell_high,
            projection=None if operands.projection.is_absent else self._projection(),
        )

    def _form(self, cell_scale_is_power_of_two: bool) -> str:
        """Every runtime has the "common" form. Only some have the other two.

        "extended" has optional parts. "free_scale" has int16 values, or scales that need more
        than a shift.
        """
        intermediates = len(self.node.intermediates)
        require(intermediates <= INTERMEDIATES, "the form with 8-bit gates is not supported")
        shifts_suffice = (
            self.hidden.type == "int8"
            and intermediates == INTERMEDIATES
            and 0 <= self.cell_integer_bits <= 6
            and cell_scale_is_power_of_two
        )
        is_common = (
            self.operands.is_standard
            and self.node.inputs[0].rank == 3
            and self.options.fused_activation_function == "TANH"
        )
        require(
            shifts_suffice or self.operands.is_standard,
            "with CIFG, peepholes, projection or layer normalization, it needs int8 input, "
            f"{INTERMEDIATES} intermediates, and a cell scale that is a power of two "
            "from 2**-15 to 2**-9",
        )
        if not shifts_suffice:
            return "free_scale"
        return "common" if is_common else "extended"

    @cached_property
    def unprojected(self) -> tuple[float, int]:
        """The scale and zero point of output * tanh(cell)."""
        if not self.rules.reads_intermediate:
            return scale_and_zero_point(self.hidden)
        scale, zero_point = scale_and_zero_point(self.node.intermediates[-1])
        require(-128 <= zero_point <= 127, "the hidden intermediate's zero point is outside int8")
        # On the way into a projection, LiteRT gives the zero point the opposite sign throughout.
        return scale, zero_point if self.operands.projection.is_absent else -zero_point

    def _stage(
        self, scales: list[ArrayLike], into: ArrayLike, bits: int = 32, weights: str = ""
    ) -> Requantization:
        variant = KernelVariant("LSTM", self.hidden.type, self.form, bits, weights)
        return self.node.arithmetic.requantization(variant, scales, None, divisors=[into])

    def _sum_scale(self, gate: GateOperands) -> float:
        if not self.operands.normalizes:
            return GATE_INPUT_SCALE
        return scale_and_zero_point(self.node.intermediates[GATE_NAMES.index(gate.name)])[0]

    def _product(
        self,
        matrices: Sequence[TensorSpec],
        bias: Array,
        vectors: TensorSpec,
        columns: int,
        saturates: bool,
    ) -> IntegerProduct:
        scale, zero_point = scale_and_zero_point(vectors)
        sum_scales = [self._sum_scale(gate) for gate in self.operands.gates]
        by_row = np.repeat(sum_scales, [matrix.shape[0] for matrix in matrices])
        bits = 64 if vectors.type == "int16" else 32
        output = self._stage([row_scales(matrices), scale], by_row, bits, matrices[0].type)
        if saturates:
            output = replace(output, low=INT16_MIN, high=INT16_MAX)
        return integer_product(matrices, bias, columns, zero_point, output)

    def _gate(self, gate: GateOperands) -> IntegerGate:
        cells, width = self.operands.cells, self.operands.width
        peephole = peephole_output = layer_norm = None
        if not gate.peephole.is_absent:
            peephole = vector_of(gate.peephole, cells, "int16")
            if width < cells and self.node.arithmetic.copies_bugs:
                self.node.warn(
                    f"LiteRT applies {gate.peephole} as if there were only {width} cells"
                )
                batches = self.timeline.batches if self.timeline.time_major else 1
                walked = np.tile(peephole[:width], batches)
                peephole = np.pad(walked, (0, batches * (cells - width))).reshape(batches, cells)
            scale, _ = scale_and_zero_point(gate.peephole)
            peephole_output = self._stage([scale, self.cell_scale], self._sum_scale(gate))
        if not gate.layer_norm.is_absent:
            scale, _ = scale_and_zero_point(gate.layer_norm)
            layer_norm = IntegerLayerNorm(
                vector_of(gate.layer_norm, cells, "int16"),
                vector_of(gate.bias, cells, "int32"),
                replace(self._stage([scale], GATE_INPUT_SCALE), low=INT16_MIN, high=INT16_MAX),
                fallback_variance=int(np.clip(np.float32(scale) * 10_000, 1, 2**30)),
            )
        function = "tanh" if gate.name == "candidate" else "logistic"
        table = sigmoid_table(function, self.rules.interpolates)
        return IntegerGate(gate.rows, table, peephole, peephole_output, layer_norm)

    def _into_cell(self, scale: float) -> Requantization:
        """For a gate's output times a value of this scale."""
        output = self._stage([GATE_OUTPUT_SCALE, scale], self.cell_scale)
        output = replace(output, low=INT16_MIN, high=INT16_MAX)
        if self.rules.rounds_cell_twice:
            return output
        # The largest multiplier leaves a product of two int16 unchanged, so only the shift rounds.
        return replace(output, multipliers=np.array([INT32_MAX]), shifts=output.shifts - 1)

    def _into_hidden(self) -> Requantization:
        scale, zero_point = self.unprojected
        low, high = type_range(self.hidden)
        output = self._stage([GATE_OUTPUT_SCALE, GATE_OUTPUT_SCALE], scale)
        return replace(output, zero_point=zero_point, low=low, high=high)

    def _cell_bounds(self) -> tuple[int, int]:
        clip = _quantize_clip(self.options.cell_clip, self.cell_scale, INT16_MAX)
        if clip is None or (clip == 0 and self.rules.ignores_tiny_clip):
            return INT16_MIN, INT16_MAX
        return -clip, clip

    def _projection(self) -> IntegerProduct:
        operands = self.operands
        scale, zero_point = self.unprojected
        variant = KernelVariant("LSTM", "int8", self.form)
        scales = row_scales([operands.projection]), scale
        output = self.node.arithmetic.requantization(variant, scales, self.hidden)
        output_scale, _ = scale_and_zero_point(self.node.output)
        centre, limit = output.zero_point, 255
        if self.node.arithmetic.copies_bugs or not centre:
            centre, limit = 0, output.high
        if clip := _quantize_clip(self.options.proj_clip, np.float32(output_scale), limit):
            if centre != output.zero_point:
                self.node.warn(
                    f"LiteRT centres proj_clip on 0, not on the zero point of {self.hidden}"
                )
            low, high = max(centre - clip, output.low), min(centre + clip, output.high)
            output = replace(output, low=low, high=high)
        bias = vector_of(operands.projection_bias, operands.width, "int32")
        return integer_product([operands.projection], bias, operands.cells, zero_point, output)


def _quantize_clip(clip: float, scale: float | np.float32, limit: int) -> int | None:
    """A clip in LSB, worked out in the type of `scale`. It is None if there is no clip."""
    return int(min(float(clip / scale), limit)) if clip > 0 else None
