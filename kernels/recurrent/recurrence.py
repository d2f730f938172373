"""What every recurrent layer does: walk through a sequence, feeding its output back in."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.common.checks import require, require_rank, require_same_type, require_type
from motelite.kernels.common.cost import LOOP_COST, STEP_COST
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.recurrent.products import (
    FloatProduct,
    HybridProduct,
    Product,
    row_scales,
    stacked,
)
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


@frozen()
class SequenceLayout:
    """Sequences are [steps, batches, values] if `time_major`, else [batches, steps, values]."""

    steps: int
    batches: int
    time_major: bool
    backward: bool = False  # The last step comes first.

    def in_order(self, sequence: Array) -> Array:
        """A view as [steps, batches, values], in the order of work. Rank 2 is a single step."""
        if sequence.ndim == 2:
            return sequence[np.newaxis]
        by_step = sequence if self.time_major else sequence.swapaxes(0, 1)
        return by_step[::-1] if self.backward else by_step


class Recurrence(Primitive, kw_only=True):
    """At each step, hidden = advance(from_input(x) + from_hidden(hidden)), which is also output.

    Fields that end in `_at` are positions among the op's inputs. State is updated in place.
    """

    timeline: SequenceLayout
    cells: int  # Each gate has this many rows.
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
        return self.from_input.rows // self.cells

    @property
    def products(self) -> Sequence[Product]:
        return [part for part in vars(self).values() if isinstance(part, Product)]

    @property
    def macs(self) -> int:
        weights = sum(product.weights.size for product in self.products)
        return self.timeline.steps * self.timeline.batches * weights

    @property
    def work(self) -> int:
        """Products with a single vector are slow, and each gate takes its own calls."""
        return LOOP_COST * self.macs + STEP_COST * self.timeline.steps * self.gate_count

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        shape = (self.timeline.steps, self.timeline.batches, self.from_input.rows)
        return [TensorSpec(self.from_input.bias.dtype.name, shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, input_terms = outputs
        in_order = self.timeline.in_order
        # These products do not depend on the state, so all steps are done at once.
        input_terms[...] = self.from_input(in_order(inputs[self.input_at]))
        if self.from_auxiliary:
            input_terms += self.from_auxiliary(in_order(inputs[self.auxiliary_at]))
        hidden = inputs[self.hidden_at].reshape(self.timeline.batches, self.width)
        for sums, step_result in zip(input_terms, in_order(result), strict=True):
            sums += self.from_hidden(hidden)
            step_result[...] = hidden[...] = self.advance(sums, inputs)


class RecurrentKernel(Kernel):
    """The options that LSTM, RNN and SVDF share, and what is worked out from them."""

    fused_activation_function: str = "NONE"
    asymmetric_quantize_inputs: bool = False
    time_major: bool = False  # Only the ops on whole sequences have this one.

    types: tuple[str, ...] = ("float32",)

    def activation(self) -> str:
        """A key of ACTIVATIONS."""
        name = self.fused_activation_function
        require(name in ACTIVATIONS, f"fused activation {name} is not supported")
        return name

    def layout(self, node: Node) -> SequenceLayout:
        """The layout of input 0: a sequence, or a single step if it is [batches, values]."""
        x = node.inputs[0]
        require_rank(x, 2, 3)
        if x.rank == 2:
            return SequenceLayout(1, x.shape[0], time_major=True)
        steps, batches = x.shape[:2] if self.time_major else x.shape[1::-1]
        node.limits.check("while_iterations", steps, f"the number of steps in {x}")
        return SequenceLayout(steps, batches, self.time_major)

    def product(self, matrices: Sequence[TensorSpec], bias: Array, columns: int) -> Product:
        """The product of float32 vectors with stacked matrices, which have a row for each bias."""
        weights = stacked(matrices, len(bias) // len(matrices), columns, "float32", "int8", "uint8")
        if weights.dtype == np.float32:
            return FloatProduct(weights, bias)
        scales = row_scales(matrices)
        return HybridProduct(weights.view(np.int8), bias, scales, self.asymmetric_quantize_inputs)


def output_for(output: TensorSpec, x: TensorSpec, width: int) -> TensorSpec:
    """The output that has `width` values wherever x has a vector."""
    require_same_type(x, output)
    return output.with_shape((*x.shape[:-1], width))


def require_state(state: TensorSpec, element_type: str, batches: int, width: int) -> None:
    require(state.is_variable, f"{state} holds the op's state, so it must be a variable tensor")
    require_type(state, element_type)
    require(state.size == batches * width, f"{state} must hold {batches} x {width} values")


class BidirectionalParams(Primitive):
    """Two layers. Each has an output of its own, or else they share one, side by side."""

    forward: Recurrence
    backward: Recurrence

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        *results, forward_scratch, backward_scratch = outputs
        self.forward.execute(inputs, [results[0][..., : self.forward.width], forward_scratch])
        self.backward.execute(inputs, [results[-1][..., -self.backward.width :], backward_scratch])


class Bidirectional(RecurrentKernel):
    """There may be a second, auxiliary sequence.

    If the layers have weights for it, both add its product to the first sequence's. If they have
    none, the backward layer reads it instead of the first.
    """

    merge_outputs: bool = False

    # Subclasses say where the auxiliary sequence is, and how many matrices each layer has for it.
    auxiliary_at = 0
    auxiliary_matrices = 0

    @abstractmethod
    def layer(self, node: Node, timeline: SequenceLayout, input_at: int) -> Recurrence:
        """The layer for the direction of `timeline`, leaving auxiliary weights aside."""

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        count = self.auxiliary_matrices
        node = replace(node, inputs=node.operands(1, self.auxiliary_at + 2 * count))
        x = node.inputs[0]
        auxiliary, *matrices = node.inputs[self.auxiliary_at :]
        weighted = not all(weights.is_absent for weights in matrices)
        require_rank(x, 3)
        if weighted or not auxiliary.is_absent:
            require_type(auxiliary, "float32")
            require(auxiliary.shape[:-1] == x.shape[:-1], f"{auxiliary} must be as long as {x}")
        backward_at = 0 if weighted or auxiliary.is_absent else self.auxiliary_at
        timeline = self.layout(node)
        layers = [
            self.layer(node, timeline, 0),
            self.layer(node, replace(timeline, backward=True), backward_at),
        ]
        for number, layer in enumerate(layers if weighted else ()):
            own = matrices[number * count : (number + 1) * count]
            used = own[-layer.gate_count :]  # CIFG leaves out the first gate.
            product = self.product(used, np.zeros_like(layer.from_input.bias), auxiliary.shape[-1])
            layers[number] = replace(layer, from_auxiliary=product, auxiliary_at=self.auxiliary_at)
        self.params = BidirectionalParams(*layers)
        widths = [layer.width for layer in layers]
        if self.merge_outputs:
            widths = [sum(widths)]
        outputs = zip(node.results(len(widths)), widths, strict=True)
        return [output_for(output, x, width) for output, width in outputs]
