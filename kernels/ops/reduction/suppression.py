"""NON_MAX_SUPPRESSION_V4 and V5: keep the best of each group of overlapping boxes."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from motelite.kernels.checks import integer_of, require, require_rank, require_type
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.primitives import Arrays
from motelite.kernels.work import STEP, VALUE
from motelite.schema.tensor import Array, TensorSpec


def overlaps(box: Array, others: Array) -> Array:
    """Intersection over union, or 0 with an empty box. A box is [top, left, bottom, right]."""
    area, areas = (np.prod(each[..., 2:] - each[..., :2], axis=-1) for each in (box, others))
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = np.maximum(sides, 0).prod(axis=-1)
    return np.where((area <= 0) | (areas <= 0), 0, shared / (area + areas - shared))


def overlap_work(calls: int, pairs: int) -> int:
    """The work of calling `overlaps` so many times, on so many pairs of boxes in all."""
    return STEP * calls + 5 * VALUE * pairs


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
        kept = min(shape[0], scores.size)
        # With a sigma, a box may queue again for each one that is kept.
        requeues = self._soft and (settings[-1].value is None or settings[-1].value.any())
        self.work = overlap_work(scores.size * (2 + kept * bool(requeues)), scores.size * kept)
        return [*(node.check_size(spec.with_shape(shape)) for spec in lists), count.with_shape(())]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (boxes, scores, _, *settings), (*lists, count) = inputs, outputs
        # Either pair of opposite corners may be given.
        upright = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        winners = _select(upright, scores, *(setting.item() for setting in settings))
        kept = np.array(list(islice(winners, len(lists[0])))).reshape(-1, 2)
        count[...] = len(kept)
        for out, column in zip(lists, kept.T, strict=False):
            out.fill(0)
            out[: len(kept)] = column


@dataclass(order=True)
class _Candidate:
    """Compared by score alone, so that equal scores leave the heap in LiteRT's order."""

    negated_score: float
    index: int = field(compare=False)
    compared: int = field(compare=False, default=0)  # how many kept boxes it has met


def _select(
    boxes: Array, scores: Array, overlap_limit: float, score_limit: float, sigma: float = 0.0
) -> Iterator[tuple[int, float]]:
    """The index and score of each box to keep, best first.

    With a sigma, a small overlap lowers a box's score, and it queues again.
    """
    require(sigma >= 0, f"sigma {sigma} must not be negative")
    queue: list[_Candidate] = []
    for index in np.flatnonzero(scores > score_limit).tolist():
        heapq.heappush(queue, _Candidate(-scores.item(index), index))
    kept: list[int] = []
    while queue:
        best = heapq.heappop(queue)
        newest_first = kept[best.compared :][::-1]
        shares = overlaps(boxes[best.index], boxes[newest_first])
        if best.index in newest_first or (shares >= overlap_limit).any():
            continue
        score = -best.negated_score
        if sigma:
            score = float(np.exp(-0.5 / sigma * shares * shares).prod(initial=score))
        # LiteRT queues a kept box again, which changes the heap's order of equal scores.
        if score > score_limit:
            heapq.heappush(queue, _Candidate(-score, best.index, len(kept)))
        if score == -best.negated_score:
            kept.append(best.index)
            yield best.index, score


KERNELS = {
    "NON_MAX_SUPPRESSION_V4": NonMaxSuppression(soft=False),
    "NON_MAX_SUPPRESSION_V5": NonMaxSuppression(soft=True),
}
