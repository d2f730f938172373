"""Two recurrent layers over one sequence: one forward, one backward."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels.common.checks import require, require_rank, require_type
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.recurrent.operands import float_product, layout_of, output_for
from motelite.kernels.recurrent.recurrence import Recurrence, SequenceLayout
from motelite.schema.tensor import TensorSpec


@dataclass(frozen=True, eq=False)
class BidirectionalParams(Primitive):
    """Two layers. Each has an output of its own, or else they share one, side by side."""

    forward: Recurrence
    backward: Recurrence

    @property
    def macs(self) -> int:
        return self.forward.macs + self.backward.macs

    @property
    def work(self) -> int:
        return self.forward.work + self.backward.work

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [*self.forward.scratch, *self.backward.scratch]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        *results, forward_scratch, backward_scratch = outputs
        self.forward.execute(inputs, [results[0][..., : self.forward.width], forward_scratch])
        self.backward.execute(inputs, [results[-1][..., -self.backward.width :], backward_scratch])


class Bidirectional(Kernel):
    """There may be a second, auxiliary sequence.

    If the layers have weights for it, both add its product to the first sequence's. If they have
    none, the backward layer reads it instead of the first.
    """

    time_major: bool = False
    merge_outputs: bool = False
    asymmetric_quantize_inputs: bool = False

    types = ("float32",)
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
        forward = self.layer(node, layout_of(node, x, self.time_major), 0)
        backward = self.layer(node, replace(forward.timeline, backward=True), backward_at)
        if weighted:
            forward = self._with_auxiliary(forward, auxiliary, matrices[:count])
            backward = self._with_auxiliary(backward, auxiliary, matrices[count:])
        self.params = BidirectionalParams(forward, backward)
        widths = [forward.width, backward.width]
        if self.merge_outputs:
            widths = [sum(widths)]
        outputs = zip(node.results(len(widths)), widths, strict=True)
        return [output_for(output, x, width) for output, width in outputs]

    def _with_auxiliary(
        self, layer: Recurrence, auxiliary: TensorSpec, matrices: Sequence[TensorSpec]
    ) -> Recurrence:
        used = matrices[-layer.gate_count :]  # the input gate, which may be left out, comes first
        bias = np.zeros_like(layer.from_input.bias)
        product = float_product(used, bias, auxiliary.shape[-1], self.asymmetric_quantize_inputs)
        return replace(layer, from_auxiliary=product, auxiliary_at=self.auxiliary_at)
