"""LSTM, which is one time step, UNIDIRECTIONAL_SEQUENCE_LSTM and BIDIRECTIONAL_SEQUENCE_LSTM.

lstm_cell.py has the arithmetic. float_lstm.py and integer_lstm.py work out its params.
"""

from collections.abc import Sequence

from motelite.kernels.common.checks import require, require_rank, require_type
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.recurrent.basic_lstm import basic_lstm
from motelite.kernels.recurrent.bidirectional import Bidirectional
from motelite.kernels.recurrent.float_lstm import LstmOptions, float_lstm
from motelite.kernels.recurrent.integer_lstm import IntegerLstmLowering
from motelite.kernels.recurrent.lstm_cell import Lstm
from motelite.kernels.recurrent.lstm_operands import GATE_NAMES, LstmOperands
from motelite.kernels.recurrent.operands import layout_of, output_for
from motelite.kernels.recurrent.recurrence import Recurrence, SequenceLayout
from motelite.schema.tensor import TensorSpec

SEQUENCE_TYPES: tuple[str, ...] = ("float32", "int8", "int16")
PARAMETERS = 17  # the weights and biases of one layer, without those of layer normalization


class SequenceLstm(LstmOptions, Kernel):
    """Inputs: the sequence, the parameters, hidden state, cell state, and 4 layer norm weights."""

    time_major: bool = False

    types = SEQUENCE_TYPES

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        hidden_at = 1 + PARAMETERS
        inputs = node.operands(1, PARAMETERS + 2 + len(GATE_NAMES))
        require(len(node.inputs) >= hidden_at + 2, "has no inputs for its hidden and cell state")
        x = inputs[0]
        require_type(x, *SEQUENCE_TYPES)
        operands = LstmOperands.of(inputs[1:hidden_at], inputs[hidden_at + 2 :])
        timeline = layout_of(node, x, self.time_major)
        layer: Lstm
        if x.type == "float32":
            layer = float_lstm(node, self, operands, timeline, hidden_at)
        else:
            layer = IntegerLstmLowering(node, self, operands, timeline, hidden_at).lower()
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

    def layer(self, node: Node, timeline: SequenceLayout, input_at: int) -> Recurrence:
        parameters_at = 1 + PARAMETERS * timeline.backward
        operands = LstmOperands.of(node.inputs[parameters_at : parameters_at + PARAMETERS])
        hidden_at = 1 + 2 * PARAMETERS + 2 * timeline.backward
        return float_lstm(node, self, operands, timeline, hidden_at, input_at)


KERNELS = {
    "LSTM": LstmStep(),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": SequenceLstm(),
    "BIDIRECTIONAL_SEQUENCE_LSTM": BidirectionalLstm(),
}
