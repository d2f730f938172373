"""The params of an LSTM on float32 sequences, with float32 or 8-bit weights."""

import math
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import require, require_shape, require_type
from motelite.kernels.kernel import Node
from motelite.kernels.recurrent.lstm_cell import FloatGate, FloatLayerNorm, FloatLstm
from motelite.kernels.recurrent.lstm_operands import GateOperands, LstmOperands
from motelite.kernels.recurrent.operands import (
    checked_activation,
    float_product,
    real_weights,
    require_state,
    vector_of,
)
from motelite.kernels.recurrent.products import DiagonalProduct, Product
from motelite.kernels.recurrent.recurrence import SequenceLayout


class LstmOptions:
    """What all LSTM ops have. A clip of 0 is no clip."""

    fused_activation_function: str = "NONE"
    cell_clip: float = 0.0
    proj_clip: float = 0.0
    asymmetric_quantize_inputs: bool = False


def float_lstm(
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
    activation = checked_activation(options.fused_activation_function)
    asymmetric = options.asymmetric_quantize_inputs
    bias = operands.input_bias("float32")
    input_weights = [gate.input_weights for gate in operands.gates]
    gates = {gate.name: _gate(gate, cells, activation) for gate in operands.gates}
    projection = None
    if not operands.projection.is_absent:
        projection_bias = vector_of(operands.projection_bias, width, "float32")
        projection = float_product([operands.projection], projection_bias, cells, asymmetric)
    return FloatLstm(
        timeline=timeline,
        input_at=input_at,
        hidden_at=hidden_at,
        cell_at=hidden_at + 1,
        cells=cells,
        from_input=float_product(input_weights, bias, x.shape[-1], asymmetric),
        from_hidden=_from_hidden(operands, asymmetric),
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


def _from_hidden(operands: LstmOperands, asymmetric: bool) -> Product:
    """Recurrent weights of rank 1 are the diagonals of matrices."""
    matrices = [gate.hidden_weights for gate in operands.gates]
    no_bias = np.zeros(len(matrices) * operands.cells, np.float32)
    if matrices[0].rank == 2:
        return float_product(matrices, no_bias, operands.width, asymmetric)
    require(operands.width == operands.cells, "diagonal weights need one output for each cell")
    diagonals = [vector_of(weights, operands.cells, "float32") for weights in matrices]
    return DiagonalProduct(np.stack(diagonals), no_bias)
