"""RNN, UNIDIRECTIONAL_SEQUENCE_RNN and BIDIRECTIONAL_SEQUENCE_RNN."""

import numpy as np

from motelite.kernels.common.checks import require_rank, require_type
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Node
from motelite.kernels.recurrent.products import matrix_shape, vector_of
from motelite.kernels.recurrent.recurrence import (
    ACTIVATIONS,
    Bidirectional,
    Recurrence,
    RecurrentKernel,
    SequenceLayout,
    output_for,
    require_state,
)
from motelite.schema.tensor import Array, TensorSpec


class RnnParams(Recurrence, kw_only=True):
    """hidden = activation(sums)."""

    activation: str  # It is a key of ACTIVATIONS.

    def advance(self, sums: Array, inputs: Arrays) -> Array:
        return ACTIVATIONS[self.activation](sums)


OPERANDS = 4  # A layer has input weights, recurrent weights, a bias and a hidden state.


class RnnKernel(RecurrentKernel):
    def layer(self, node: Node, timeline: SequenceLayout, input_at: int = 0) -> Recurrence:
        """A backward layer's operands follow the forward one's."""
        first = 1 + OPERANDS * timeline.backward
        input_weights, hidden_weights, bias_spec, hidden = node.inputs[first : first + OPERANDS]
        x = node.inputs[input_at]
        require_type(x, "float32")
        units, _ = matrix_shape(input_weights)
        require_state(hidden, "float32", timeline.batches, units)
        bias = vector_of(bias_spec, units, "float32")
        return RnnParams(
            timeline=timeline,
            cells=units,
            input_at=input_at,
            hidden_at=first + OPERANDS - 1,
            from_input=self.product([input_weights], bias, x.shape[-1]),
            from_hidden=self.product([hidden_weights], np.zeros_like(bias), units),
            activation=self.activation(),
        )


class Rnn(RnnKernel):
    """hidden = activation(input weights @ x + recurrent weights @ hidden + bias), at each step."""

    def __init__(self, input_rank: int) -> None:
        self.input_rank = input_rank  # An input of rank 2 is a single step.

    def configure(self, node: Node) -> list[TensorSpec]:
        x, *_ = node.operands(1 + OPERANDS)
        require_rank(x, self.input_rank)
        self.params = layer = self.layer(node, self.layout(node))
        return [output_for(node.output, x, layer.width)]


class BidirectionalRnn(RnnKernel, Bidirectional):
    """Inputs: the sequence, each layer's operands, the auxiliary sequence and its two matrices."""

    auxiliary_at = 1 + 2 * OPERANDS
    auxiliary_matrices = 1


KERNELS = {
    "RNN": Rnn(input_rank=2),
    "UNIDIRECTIONAL_SEQUENCE_RNN": Rnn(input_rank=3),
    "BIDIRECTIONAL_SEQUENCE_RNN": BidirectionalRnn(),
}
