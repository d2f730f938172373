"""LSTM, which is one time step, UNIDIRECTIONAL_SEQUENCE_LSTM and BIDIRECTIONAL_SEQUENCE_LSTM.

lstm_cell.py has the arithmetic. integer_lstm.py works out the params of the integer forms.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import require, require_rank, require_shape, require_type
from motelite.kernels.kernel import Node
from motelite.kernels.recurrent.basic_lstm import basic_lstm
from motelite.kernels.recurrent.integer_lstm import IntegerLstmLowering
from motelite.kernels.recurrent.lstm_cell import FloatGate, FloatLayerNorm, FloatLstm, Lstm
from motelite.kernels.recurrent.lstm_operands import (
    GATE_NAMES,
    HIDDEN_AT,
    PARAMETERS,
    GateOperands,
    LstmOperands,
    LstmOptions,
)
from motelite.kernels.recurrent.products import DiagonalProduct, real_weights, vector_of
from motelite.kernels.recurrent.recurrence import (
    Bidirectional,
    SequenceLayout,
    output_for,
    require_state,
)
from motelite.schema.tensor import TensorSpec


class SequenceLstm(LstmOptions):
    """Inputs: the sequence, the parameters, hidden state, cell state, and 4 layer norm weights."""

    types: tuple[str, ...] = ("float32", "int8", "int16")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        inputs = node.operands(1, PARAMETERS + 2 + len(GATE_NAMES))
        require(len(node.inputs) >= HIDDEN_AT + 2, "has no inputs for its hidden and cell state")
        x = inputs[0]
        require_type(x, *SequenceLstm.types)
        operands = LstmOperands(inputs[1:HIDDEN_AT], inputs[HIDDEN_AT + 2 :])
        timeline = self.layout(node)
        layer: Lstm
        if x.type == "float32":
            layer = _float_lstm(node, self, operands, timeline, HIDDEN_AT)
        else:
            layer = IntegerLstmLowering(node, self, operands, timeline).lower()
        self.params = layer
        return [output_for(node.output, x, layer.width)]


class LstmStep(SequenceLstm):
    """The FULL kernel is a sequence of one step. The BASIC kernel has operands of its own."""

    kernel_type: str = "FULL"

    types = ("float32", "int8", "uint8", "int16")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        if self.kernel_type == "BASIC":
            self.params, outputs = basic_lstm(node)
            return outputs
        require(self.kernel_type == "FULL", f"kernel type {self.kernel_type} is not supported")
        outputs = super().configure(node)
        require_rank(node.inputs[0], 2)
        return outputs


class BidirectionalLstm(LstmOptions, Bidirectional):
    """Inputs: the sequence, each layer's parameters, each layer's two states, the auxiliaries."""

    auxiliary_at = 1 + 2 * PARAMETERS + 4
    auxiliary_matrices = len(GATE_NAMES)

    def layer(self, node: Node, timeline: SequenceLayout, input_at: int) -> FloatLstm:
        parameters_at = 1 + PARAMETERS * timeline.backward
        operands = LstmOperands(node.inputs[parameters_at : parameters_at + PARAMETERS])
        hidden_at = 1 + 2 * PARAMETERS + 2 * timeline.backward
        return _float_lstm(node, self, operands, timeline, hidden_at, input_at)


def _float_lstm(
    node: Node,
    options: LstmOptions,
    operands: LstmOperands,
    timeline: SequenceLayout,
    hidden_at: int,
    input_at: int = 0,
) -> FloatLstm:
    """The cell state is the input after the hidden state."""
    x, cells, width = node.inputs[input_at], operands.cells, operands.width
    require_type(x, "float32")
    require_state(node.inputs[hidden_at], "float32", timeline.batches, width)
    require_state(node.inputs[hidden_at + 1], "float32", timeline.batches, cells)
    activation = options.activation()
    bias = operands.input_bias("float32")
    input_weights = [gate.input_weights for gate in operands.gates]
    hidden_weights = [gate.hidden_weights for gate in operands.gates]
    if hidden_weights[0].rank == 2:
        from_hidden = options.product(hidden_weights, np.zeros_like(bias), width)
    else:  # Recurrent weights of rank 1 are the diagonals of matrices.
        require(width == cells, "diagonal weights need one output for each cell")
        diagonals = [vector_of(weights, cells, "float32") for weights in hidden_weights]
        from_hidden = DiagonalProduct(np.stack(diagonals), np.zeros_like(bias))
    gates = {gate.name: _gate(gate, cells, activation) for gate in operands.gates}
    projection = None
    if not operands.projection.is_absent:
        projection_bias = vector_of(operands.projection_bias, width, "float32")
        projection = options.product([operands.projection], projection_bias, cells)
    return FloatLstm(
        timeline=timeline,
        input_at=input_at,
        hidden_at=hidden_at,
        cell_at=hidden_at + 1,
        cells=cells,
        from_input=options.product(input_weights, bias, x.shape[-1]),
        from_hidden=from_hidden,
        input_gate=gates.get("input"),
        forget_gate=gates["forget"],
        candidate_gate=gates["candidate"],
        output_gate=gates["output"],
        squash=activation,
        cell_clip=options.cell_clip if options.cell_clip > 0 else math.inf,
        projection=projection,
        projection_clip=options.proj_clip if options.proj_clip > 0 else math.inf,
    )


def _gate(operands: GateOperands, cells: int, activation: str) -> FloatGate:
    gate = FloatGate(operands.rows, activation if operands.name == "candidate" else "LOGISTIC")
    if not operands.peephole.is_absent:
        require_shape(operands.peephole, cells)
        gate = replace(gate, peephole=real_weights(operands.peephole))
    if not operands.layer_norm.is_absent:
        weights = vector_of(operands.layer_norm, cells, "float32")
        bias = vector_of(operands.bias, cells, "float32")
        gate = replace(gate, layer_norm=FloatLayerNorm(weights, bias))
    return gate


KERNELS = {
    "LSTM": LstmStep(),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": SequenceLstm(),
    "BIDIRECTIONAL_SEQUENCE_LSTM": BidirectionalLstm(),
}
