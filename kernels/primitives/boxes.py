"""Keeping the best of each group of overlapping boxes. A box is top, left, bottom, right."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from motelite.kernels.checks import require
from motelite.kernels.function_tables import correctly_rounded
from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.quantize import dequantize
from motelite.kernels.primitives.ranking import descending_order
from motelite.kernels.work import STEP, VALUE
from motelite.schema.tensor import Array, Shape, TensorSpec

_BLOCK = 128  # candidates that meet each other in one NumPy call


def overlaps(boxes: Array, others: Array) -> Array:
    """Intersection over union, or 0 with an empty box. The coordinates are on the first axis."""
    area, areas = ((each[2] - each[0]) * (each[3] - each[1]) for each in (boxes, others))
    sides = np.minimum(boxes[2:], others[2:]) - np.maximum(boxes[:2], others[:2])
    height, width = np.maximum(sides, 0)
    shared = height * width
    return np.where((area <= 0) | (areas <= 0), 0, shared / (area + areas - shared))


def _overlap_work(calls: int, pairs: int) -> int:
    return STEP * calls + 5 * VALUE * pairs


@dataclass(frozen=True)
class DetectedBoxes(Primitive):
    """From encodings, scores and anchors to boxes, classes, scores and their count.

    Candidates are taken from the best score down, then by class, then by anchor. One is dropped if
    it overlaps a kept one of its group by more than `overlap_limit`, or if that group is full.
    With `by_class`, each class is a group. Otherwise there is one group, a candidate is an anchor
    with its best score, and each that is kept reports its `classes_per_box` best classes.
    """

    shapes: tuple[Shape, ...]  # of the inputs
    quantizations: tuple[tuple[float, int], ...]  # each input's scale and zero point
    divisors: tuple[float, ...]  # of an encoding's y, x, height and width
    classes: int  # the last ones of each anchor's scores
    by_class: bool
    classes_per_box: int
    most: int
    most_in_group: int
    lowest_score: float
    overlap_limit: float

    @property
    def anchors(self) -> int:
        return self.shapes[2][0]

    @property
    def groups(self) -> int:
        return self.classes if self.by_class else 1

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("float32", shape) for shape in self.shapes]

    @property
    def work(self) -> int:
        rounds = self.groups * (self.by_class + self.most_in_group)
        return _overlap_work(rounds, rounds * self.anchors)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        *lists, count = outputs[:4]
        operands = zip(inputs, self.quantizations, outputs[4:], strict=True)
        encodings, all_scores, anchors = (dequantize(x, *how, out) for x, how, out in operands)
        boxes, scores = (
            self._decode(encodings[0, :, :4], anchors),
            all_scores[0, :, -self.classes :],
        )
        rivals = scores.T if self.by_class else scores.max(axis=1)
        kept = np.fromiter(
            islice(self._survivors(boxes.T.copy(), rivals.ravel()), self.most), np.intp
        )
        (classes, chosen), rows = np.divmod(kept, max(self.anchors, 1)), np.arange(len(kept))
        if not self.by_class:
            classes = descending_order(scores[chosen])[:, : self.classes_per_box]
            rows = np.add.outer(rows * self.classes_per_box, np.arange(classes.shape[1]))
            chosen = chosen[:, np.newaxis]
        found = (boxes[chosen], classes, scores[chosen, classes])
        for out, values in zip(lists, found, strict=True):
            out.fill(0)
            out[0, rows] = values
        count[0] = len(kept)

    def _decode(self, encodings: Array, anchors: Array) -> Array:
        """An encoding moves and stretches its anchor, which is [y, x, height, width]."""
        divisors = np.array(self.divisors, np.float32).astype(np.float64)
        changes, sizes = encodings / divisors, anchors[:, 2:]
        centres = (changes[:, :2] * sizes + anchors[:, :2]).astype(np.float32)
        halves = (np.exp(changes[:, 2:]) / 2 * sizes).astype(np.float32)
        require(not (halves < 0).any(), "an anchor has a negative height or width")
        return np.hstack([centres - halves, centres + halves])

    def _survivors(self, boxes: Array, scores: Array) -> Iterator[int]:
        """The candidates that are kept, each numbered group * anchors + anchor."""
        kept: list[int] = []
        room = np.full(self.groups, self.most_in_group)
        for block in _best_first(scores, self.lowest_score):
            block = block[room[block // self.anchors] > 0]
            block = block[~self._clashes(boxes, block, np.array(kept, np.intp)).any(axis=1)]
            dropped = np.zeros(len(block), bool)
            for at, clashes in enumerate(self._clashes(boxes, block, block)):
                if not dropped[at] and room[group := block[at] // self.anchors]:
                    yield block[at]
                    kept.append(block[at])
                    room[group] -= 1
                    dropped |= clashes

    def _clashes(self, boxes: Array, candidates: Array, others: Array) -> Array:
        """Whether each candidate overlaps each of the others too much, and is of its group."""
        found = np.equal.outer(candidates // self.anchors, others // self.anchors)
        places = np.flatnonzero(found)
        pairs = zip((candidates, others), np.divmod(places, max(len(others), 1)), strict=True)
        sides = (boxes.take(side % self.anchors, axis=1).take(at, axis=1) for side, at in pairs)
        found.flat[places] = overlaps(*sides) > self.overlap_limit
        return np.asarray(found)


def _best_first(scores: Array, lowest: float) -> Iterator[Array]:
    """Blocks of the positions that reach `lowest`, in `descending_order`. It sorts as it goes."""
    waiting, wanted = np.flatnonzero(scores >= lowest), 8 * _BLOCK
    while waiting.size:
        left = scores[waiting]
        rest = max(left.size - wanted, 0)
        is_next = left >= np.partition(left, rest)[rest]
        ranked = waiting[is_next][descending_order(left[is_next])]
        yield from (ranked[at : at + _BLOCK] for at in range(0, ranked.size, _BLOCK))
        waiting, wanted = waiting[~is_next], 8 * wanted


@dataclass(frozen=True)
class Suppression(Primitive):
    """From boxes, scores, an unused input, the overlap and score limits and, if `soft`, sigma, to
    the kept indices, their scores if `soft`, and their count. Zeros fill up.

    With a sigma, a small overlap lowers a box's score, and it queues again. Equal scores leave the
    queue in the order that a binary heap gives them, as in LiteRT.
    """

    boxes: int
    most: int
    soft: bool
    may_requeue: bool

    @property
    def work(self) -> int:
        kept = min(self.most, self.boxes)
        return _overlap_work(self.boxes * (2 + kept * self.may_requeue), self.boxes * kept)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (boxes, scores, _, *settings), (*lists, count) = inputs, outputs
        # Either pair of opposite corners may be given.
        upright = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4).T
        winners = _select(upright, scores, *(setting.item() for setting in settings))
        kept = np.array(list(islice(winners, self.most))).reshape(-1, 2)
        count[...] = len(kept)
        for out, column in zip(lists, kept.T, strict=False):
            out.fill(0)
            out[: len(kept)] = column


class _Candidate(float):
    """A negated score, which alone is compared."""

    __slots__ = ("index", "met")
    index: int
    met: int  # how many of the kept boxes have had their effect on the score


def _select(
    boxes: Array, scores: Array, overlap_limit: float, score_limit: float, sigma: float = 0.0
) -> Iterator[tuple[int, float]]:
    """The index and score of each box to keep, best first."""
    require(sigma >= 0, f"sigma {sigma} must not be negative")
    queue: list[_Candidate] = []
    kept: list[int] = []

    def enqueue(index: int, score: float) -> None:
        candidate = _Candidate(-score)
        candidate.index, candidate.met = index, len(kept)
        heapq.heappush(queue, candidate)

    def decays(shares: Array) -> Array:
        return correctly_rounded(np.exp)(-0.5 / sigma * shares * shares)

    indices = np.flatnonzero(scores > score_limit)
    boxes, dropped = boxes.take(indices, axis=1), np.zeros(len(indices), bool)
    lowered_by = np.full(len(indices), -1)  # the last of the kept boxes that lowers each score
    for index, score in enumerate(scores[indices].tolist()):
        enqueue(index, score)
    while queue:
        best = heapq.heappop(queue)
        if dropped[best.index]:
            continue
        score, box = -best, boxes[:, best.index, np.newaxis]
        if lowered_by[best.index] >= best.met:
            newest_first = boxes.take(kept[best.met :][::-1], axis=1)
            score = float(decays(overlaps(box, newest_first)).prod(initial=score))
        # LiteRT queues a kept box again too, which changes the heap's order of equal scores.
        if score > score_limit:
            enqueue(best.index, score)
        if score == -best:
            yield indices[best.index], score
            shares = overlaps(box, boxes)
            dropped |= shares >= overlap_limit
            dropped[best.index] = True
            if sigma:
                lowered_by[decays(shares) != 1] = len(kept)
            kept.append(best.index)
