"""NON_MAX_SUPPRESSION_V4 and V5: keep the best of each group of overlapping boxes."""

from collections.abc import Sequence

from motelite.kernels.checks import integer_of, require, require_rank, require_type
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.primitives.boxes import Suppression
from motelite.schema.tensor import TensorSpec


class NonMaxSuppression(Kernel):
    """Inputs: boxes, scores, how many to keep, the overlap and score thresholds and, if `soft`,
    sigma. Outputs: the kept indices, their scores if `soft`, and their number. Zeros fill up.
    """

    types = ("float32",)

    def __init__(self, soft: bool) -> None:
        self._soft = soft
        self._output_types = ("int32", "float32", "int32") if soft else ("int32", "int32")

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        return [TensorSpec(name) for name in self._output_types]

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        boxes, scores, most, *settings = node.operands(6 if self._soft else 5)
        for spec in (boxes, scores, *settings):
            require_type(spec, *self.types)
        require_rank(scores, 1)
        require(boxes.shape == (scores.size, 4), f"{boxes} must have 4 values for each of {scores}")
        for spec in settings:
            require(spec.size == 1, f"{spec} must hold one value")
        *lists, count = results = node.results(len(self._output_types))
        for spec, name in zip(results, self._output_types, strict=True):
            require_type(spec, name)
        shape = [integer_of(most)]
        # With a sigma, a box may queue again for each one that is kept.
        requeues = self._soft and (settings[-1].value is None or settings[-1].value.any())
        self.primitive = Suppression(scores.size, shape[0], self._soft, bool(requeues))
        return [*(node.check_size(spec.with_shape(shape)) for spec in lists), count.with_shape(())]


KERNELS = {
    "NON_MAX_SUPPRESSION_V4": NonMaxSuppression(soft=False),
    "NON_MAX_SUPPRESSION_V5": NonMaxSuppression(soft=True),
}
