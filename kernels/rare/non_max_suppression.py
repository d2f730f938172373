"""NON_MAX_SUPPRESSION_V4 and V5: keep the best of each group of overlapping boxes.

With V5's sigma (soft NMS), a small overlap lowers a box's score, and the box is queued again.
Equal scores leave the queue in the order of a binary heap, as in LiteRT.
"""

import heapq
from collections.abc import Iterator
from itertools import islice

import numpy as np

from motelite.kernels.common.checks import (
    integer_of,
    require,
    require_rank,
    require_scalar,
    require_type,
)
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.function_tables import correctly_rounded
from motelite.kernels.rare.detection_postprocess import overlap_work, overlaps
from motelite.schema.tensor import Array, TensorSpec


class NonMaxSuppression(Kernel):
    """Inputs: boxes, scores, max_output_size, iou_threshold, score_threshold, and V5's sigma.

    Outputs: the selected indices, their scores in V5, and their count. Unused rows are zeros.
    """

    types = ("float32",)

    def __init__(self, soft: bool) -> None:
        self._soft = soft
        self._output_types = ("int32", "float32", "int32") if soft else ("int32", "int32")

    def configure(self, node: Node) -> list[TensorSpec]:
        boxes, scores, max_output_size, *thresholds = node.operands(6 if self._soft else 5)
        for spec in (boxes, scores, *thresholds):
            self.check_types(spec)
        require_rank(scores, 1)
        require(boxes.shape == (scores.size, 4), f"{boxes} must have 4 values for each of {scores}")
        require_scalar(*thresholds)
        *lists, count = results = node.results(len(self._output_types))
        for spec, name in zip(results, self._output_types, strict=True):
            require_type(spec, name)
        shape = [integer_of(max_output_size)]
        # With a sigma, a box may queue again for each one that is kept.
        requeues = self._soft and (thresholds[-1].value is None or thresholds[-1].value.any())
        kept = min(shape[0], scores.size)
        visits = 2 + kept if requeues else 2
        self.work = overlap_work(scores.size * visits, scores.size * kept)
        return [*(node.check_size(spec.with_shape(shape)) for spec in lists), count.with_shape(())]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (boxes, scores, _, *thresholds), (*lists, count) = inputs, outputs
        # Either pair of opposite corners may be given.
        corners = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4).T
        selected = _select(corners, scores, *(threshold.item() for threshold in thresholds))
        kept = np.array(list(islice(selected, len(lists[0])))).reshape(-1, 2)
        count[...] = len(kept)
        for out, column in zip(lists, kept.T, strict=False):
            out.fill(0)
            out[: len(kept)] = column


class _Candidate(float):
    """A box in the priority queue. It compares as its negated score, so the best comes first."""

    __slots__ = ("index", "seen")
    index: int
    seen: int  # This many of the kept boxes have already decayed its score.


def _select(
    boxes: Array, scores: Array, iou_threshold: float, score_threshold: float, sigma: float = 0.0
) -> Iterator[tuple[int, float]]:
    """The index and score of each box to keep, best first."""
    require(sigma >= 0, f"sigma {sigma} must not be negative")
    queue: list[_Candidate] = []
    kept: list[int] = []

    def enqueue(index: int, score: float) -> None:
        candidate = _Candidate(-score)
        candidate.index, candidate.seen = index, len(kept)
        heapq.heappush(queue, candidate)

    def decays(ious: Array) -> Array:
        return correctly_rounded(np.exp)(-0.5 / sigma * ious * ious)

    indices = np.flatnonzero(scores > score_threshold)
    boxes, dropped = boxes.take(indices, axis=1), np.zeros(len(indices), bool)
    lowered_by = np.full(len(indices), -1)  # This is the last kept box to lower each score.
    for index, score in enumerate(scores[indices].tolist()):
        enqueue(index, score)
    while queue:
        best = heapq.heappop(queue)
        if dropped[best.index]:
            continue
        score, box = -best, boxes[:, best.index, np.newaxis]
        if lowered_by[best.index] >= best.seen:
            newest_first = boxes.take(kept[best.seen :][::-1], axis=1)
            score = float(decays(overlaps(box, newest_first)).prod(initial=score))
        # LiteRT queues a kept box again too, which changes the heap's order of equal scores.
        if score > score_threshold:
            enqueue(best.index, score)
        if score == -best:
            yield indices[best.index], score
            ious = overlaps(box, boxes)
            dropped |= ious >= iou_threshold
            dropped[best.index] = True
            if sigma:
                lowered_by[decays(ious) != 1] = len(kept)
            kept.append(best.index)


KERNELS = {
    "NON_MAX_SUPPRESSION_V4": NonMaxSuppression(soft=False),
    "NON_MAX_SUPPRESSION_V5": NonMaxSuppression(soft=True),
}
