"""What every recurrent layer does: walk through a sequence, feeding its output back in."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.cost import STEP, SWEEP
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.recurrent.products import Product
from motelite.schema.tensor import Array, TensorSpec

ACTIVATIONS: Mapping[str, Callable[[Array], Array]] = {
    "NONE": lambda x: x,
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "TANH": np.tanh,
    "SIGN_BIT": lambda x: np.signbit(x).astype(np.float32),
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
}


@dataclass(frozen=True)
class SequenceLayout:
    """Sequences are [steps, batches, values] if `time_major`, else [batches, steps, values]."""

    steps: int
    batches: int
    time_major: bool
    backward: bool = False  # the last step comes first

    def in_order(self, sequence: Array) -> Array:
        """A view as [steps, batches, values], in the order of work. Rank 2 is a single step."""
        if sequence.ndim == 2:
            return sequence[np.newaxis]
        by_step = sequence if self.time_major else sequence.swapaxes(0, 1)
        return by_step[::-1] if self.backward else by_step


@dataclass(frozen=True, eq=False, kw_only=True)
class Recurrence(Primitive):
    """At each step, hidden = advance(from_input(x) + from_hidden(hidden)), which is also output.

    Fields that end in `_at` are positions among the op's inputs. State is updated in place.
    """

    timeline: SequenceLayout
    from_input: Product
    from_hidden: Product
    hidden_at: int
    input_at: int = 0
    # A second sequence, whose product is added to the first's.
    from_auxiliary: Product | None = None
    auxiliary_at: int = 0

    @abstractmethod
    def advance(self, sums: Array, inputs: Arrays) -> Array:
        """The next hidden state, from one step's [batches, rows] sums."""

    @property
    def width(self) -> int:
        """Values in the hidden state of one batch, and so in one step of its output."""
        return int(self.from_hidden.weights.shape[1])

    @property
    def gate_count(self) -> int:
        """How many matrices are stacked in `from_input` and in `from_hidden`."""
        return 1

    @property
    def products(self) -> Sequence[Product | None]:
        return [self.from_input, self.from_hidden, self.from_auxiliary]

    @property
    def macs(self) -> int:
        weights = sum(product.weights.size for product in self.products if product)
        return self.timeline.steps * self.timeline.batches * weights

    @property
    def work(self) -> int:
        """Products with a single vector are slow, and each gate takes its own calls."""
        return SWEEP * self.macs + STEP * self.timeline.steps * self.gate_count

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        shape = (self.timeline.steps, self.timeline.batches, self.from_input.rows)
        return [TensorSpec(self.from_input.bias.dtype.name, shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, input_terms = outputs
        in_order = self.timeline.in_order
        # These products do not depend on the state, so all steps are done at once.
        self.from_input(in_order(inputs[self.input_at]), input_terms)
        if self.from_auxiliary:
            input_terms += self.from_auxiliary(in_order(inputs[self.auxiliary_at]))
        hidden = inputs[self.hidden_at].reshape(self.timeline.batches, self.width)
        for sums, step_result in zip(input_terms, in_order(result), strict=True):
            sums += self.from_hidden(hidden)
            step_result[...] = hidden[...] = self.advance(sums, inputs)
