"""An LSTM layer's options, and its many inputs, sorted by gate."""

from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.common.checks import require, require_rank
from motelite.kernels.recurrent.products import matrix_shape, vector_of
from motelite.kernels.recurrent.recurrence import RecurrentKernel
from motelite.schema.tensor import ABSENT, Array, TensorSpec

GATE_NAMES = ("input", "forget", "candidate", "output")
PARAMETERS = 17  # A layer has this many weights and biases, not counting layer normalization's.
HIDDEN_AT = 1 + PARAMETERS


class LstmOptions(RecurrentKernel):
    """What all LSTM ops have. A clip of 0 is no clip."""

    cell_clip: float = 0.0
    proj_clip: float = 0.0


@frozen()
class GateOperands:
    """Those that the gate does not use are ABSENT."""

    name: str
    rows: slice  # This is its place in the stacked matrices.
    input_weights: TensorSpec
    hidden_weights: TensorSpec
    peephole: TensorSpec
    bias: TensorSpec
    layer_norm: TensorSpec

    def __post_init__(self) -> None:
        needed = (self.input_weights, self.hidden_weights, self.bias)
        require(
            not any(spec.is_absent for spec in needed),
            f"the {self.name} gate needs input weights, recurrent weights and a bias",
        )
        require_rank(self.input_weights, 2)
        require_rank(self.hidden_weights, 1, 2)


class LstmOperands:
    """One direction's parameters. Shapes and types are checked as each is read."""

    def __init__(
        self, parameters: Sequence[TensorSpec], layer_norms: Sequence[TensorSpec] = (ABSENT,) * 4
    ) -> None:
        """`parameters` are the 17 inputs that follow the sequence in every LSTM op."""
        input_weights, hidden_weights, biases = parameters[:4], parameters[4:8], parameters[11:15]
        peepholes = (*parameters[8:10], ABSENT, parameters[10])
        projection, projection_bias = parameters[15:]
        cells, _ = matrix_shape(input_weights[-1])
        # With CIFG there is no input gate.
        first = 1 if input_weights[0].is_absent and hidden_weights[0].is_absent else 0
        by_kind = (input_weights, hidden_weights, peepholes, biases, layer_norms)
        gates = [
            GateOperands(
                name,
                slice(place * cells, (place + 1) * cells),
                *(specs[first + place] for specs in by_kind),
            )
            for place, name in enumerate(GATE_NAMES[first:])
        ]
        norms, own_peepholes = layer_norms[first:], parameters[8 + first : 11]
        for feature, specs in ("layer normalization", norms), ("peepholes", own_peepholes):
            require(len({spec.is_absent for spec in specs}) == 1, f"only some gates have {feature}")
        require(
            projection_bias.is_absent or not projection.is_absent,
            f"{projection_bias} is a projection's bias, but there are no projection weights",
        )
        self.gates, self.projection, self.projection_bias = gates, projection, projection_bias
        self.cells = cells
        self.width = cells if projection.is_absent else matrix_shape(projection)[0]
        self.normalizes = not gates[-1].layer_norm.is_absent
        extras = (gates[-1].peephole, gates[-1].layer_norm, projection)
        self.is_standard = not first and all(spec.is_absent for spec in extras)

    def input_bias(self, *types: str) -> Array:
        """What the input's product adds. Layer normalization adds the biases itself, later."""
        biases = np.concatenate([vector_of(gate.bias, self.cells, *types) for gate in self.gates])
        return np.zeros_like(biases) if self.normalizes else biases
