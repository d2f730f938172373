"""Choosing among boxes. Candidates wait in a heap, so only those that are reached are sorted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Function, Pointer, Value, concatenate, gather
from motelite.backends.llvm.routine import STATUS, Call, Code, Routine, Site, Slot
from motelite.backends.llvm.routines.float_maths import OPERATIONS, WIDEST_EXPONENT, exp
from motelite.backends.llvm.routines.heap import Heap, key_of, position_of, rank_row
from motelite.backends.llvm.routines.lanes import leave_to_numpy
from motelite.backends.llvm.routines.rows import Row
from motelite.backends.llvm.targets import Target
from motelite.kernels.rare.detection_postprocess import DetectionParams
from motelite.kernels.rare.non_max_suppression import NonMaxSuppressionParams


def _product(pair: Value) -> Value:
    return pair.lane(0) * pair.lane(1)


def _overlap(box: Value, other: Value) -> Value:
    """As `overlaps`. A NaN in either box reaches the result through that box's area."""
    (start, end), (other_start, other_end) = box.split(2), other.split(2)
    area, other_area = _product(end - start), _product(other_end - other_start)
    shared = _product((end.at_most(other_end) - start.at_least(other_start)).at_least(0))
    is_empty = area.compare("<=", 0) | other_area.compare("<=", 0)
    return area.like(0).where(is_empty, shared / (area + other_area - shared))


def _clear(values: Pointer, count: int) -> None:
    for at in values.function.loop(0, count):
        (values + at).store(values.function.constant(0, values.kind))


def _until_full(heap: Heap, state: list[Value], most: int) -> Iterator[Value]:
    """A loop over keys from the top of the heap. `state` is its size, and the number kept."""
    function, again = heap.keys.function, list[Value]()
    for _ in function.when(state[0].compare(">", 0), state):
        for _ in function.repeat(again, state):
            key = heap.pop(state[0])
            state[0] -= 1
            yield key
            again.append(state[0].compare(">", 0) & state[1].compare("<", most))


def _one_tile(code: Code, site: Site, scratch: Sequence[Slot]) -> list[Call]:
    inputs = [Slot("input", position) for position in range(len(site.inputs))]
    outputs = [Slot("output", position) for position in range(len(site.outputs))]
    return [Call(code, [STATUS, *scratch, *inputs, *outputs], 1, site.inputs[1].size)]


@dataclass(frozen=True)
class Detect(Code):
    """Arguments: STATUS, four arrays of scratch, the inputs, then the outputs."""

    input_types: tuple[str, ...]
    op: DetectionParams

    def emit(self, function: Function, target: Target) -> None:
        op, kinds = self.op, ("uint8", "int64", "int64", "int64", "float32", *self.input_types)
        status, keys, ranked, counts, kept, *operands = function.arguments(*kinds, *["float32"] * 4)
        encodings, scores, anchors, *lists, count = operands
        scores += op.shapes[1][2] - op.classes
        for values, width in zip(lists, (4, 1, 1), strict=True):
            _clear(values, width * op.most * op.classes_per_box)
        _clear(counts, op.groups)
        heap = Heap(keys, ">")
        state = [self._queue(heap, scores, anchors, status, target), function.constant(0, "int64")]
        for key in _until_full(heap, state, op.most):
            group, anchor = position_of(key) // op.anchors, position_of(key) % op.anchors
            members, boxes = counts[group], kept + group * (4 * op.most_in_group)
            for _ in function.when(members.compare("<", op.most_in_group), state):
                box, clashes = self._decode(encodings, anchors, anchor, status), [members.like(0)]
                for member in function.loop(0, members, carrying=clashes):
                    share = _overlap(box, (boxes + member * 4).load(4))
                    clashes[0] += share.compare(">", op.overlap_limit).to("int64")
                for _ in function.when(clashes[0].compare("==", 0), state):
                    (boxes + members * 4).store(box)
                    (counts + group).store(members + 1)
                    row = scores + anchor * op.shapes[1][2]
                    for at, label in self._reports(state[1], group, row, ranked, target):
                        (lists[0] + at * 4).store(box)
                        (lists[1] + at).store(label.to("float32"))
                        (lists[2] + at).store(self._real(row[label], 1))
                    state[1] += 1
        count.store(state[1].to("float32"))

    def _real(self, stored: Value, position: int) -> Value:
        scale, zero_point = self.op.quantizations[position]
        return stored if stored.is_float else (stored.to("float32") - zero_point) * scale

    def _queue(
        self, heap: Heap, scores: Pointer, anchors: Pointer, status: Pointer, target: Target
    ) -> Value:
        """Push every candidate, and return their number."""
        op, function = self.op, scores.function
        size = [function.constant(0, "int64")]

        def offer(score: Value, number: Value) -> None:
            for _ in function.when(self._real(score, 1).compare(">=", op.lowest_score), size):
                heap.rise(key_of(score, number), size[0])
                size[0] += 1

        for anchor in function.loop(0, op.anchors, carrying=size):
            leave_to_numpy(
                status, self._real((anchors + anchor * 4 + 2).load(2), 2).compare("<", 0)
            )
            row = scores + anchor * op.shapes[1][2]
            best = Row(op.classes).fold(row, OPERATIONS["maximum"], target)
            if not op.by_class:
                offer(best, anchor)
                continue
            has_none = self._real(best, 1).compare("<", op.lowest_score)
            for _ in function.when(has_none.compare("==", 0), size):
                for label in function.loop(0, op.classes, carrying=size):
                    offer(row[label], label * op.anchors + anchor)
        return size[0]

    def _decode(self, encodings: Pointer, anchors: Pointer, at: Value, status: Pointer) -> Value:
        divisors = gather([at.function.constant(each, "float32") for each in self.op.divisors])
        encoding = self._real((encodings + at * self.op.shapes[0][2]).load(4), 0)
        move, stretch = (encoding.to("float64") / divisors.to("float64")).split(2)
        leave_to_numpy(status, stretch.intrinsic("fabs").compare(">", WIDEST_EXPONENT))
        place, size = self._real((anchors + at * 4).load(4), 2).to("float64").split(2)
        centre, half = (move * size + place).to("float32"), (exp(stretch) / 2 * size).to("float32")
        return concatenate([centre - half, centre + half])

    def _reports(
        self, number: Value, group: Value, scores: Pointer, ranked: Pointer, target: Target
    ) -> Iterator[tuple[Value, Value]]:
        """The output rows that a kept box fills, each with its class."""
        if self.op.by_class:
            yield number, group
            return
        count = min(self.op.classes_per_box, self.op.classes)
        rank_row(scores, self.op.classes, ranked, count, target)
        for at in number.function.loop(0, count):
            yield number * self.op.classes_per_box + at, position_of(ranked[at])


def _detection_calls(op: DetectionParams, site: Site) -> list[Call]:
    scratch = [
        site.scratch(size, "int64") for size in (op.groups * op.anchors, op.classes, op.groups)
    ]
    scratch.append(site.scratch(4 * op.groups * op.most_in_group, "float32"))
    return _one_tile(Detect(tuple(spec.type for spec in site.inputs), op), site, scratch)


def _can_detect(op: DetectionParams, site: Site) -> bool:
    """Scores are ranked as they are stored, so no two may stand for infinity."""
    return 256 * op.quantizations[1][0] < 2**127


@dataclass(frozen=True)
class Suppress(Code):
    """Arguments: STATUS, three arrays of scratch, the inputs, then the outputs."""

    op: NonMaxSuppressionParams

    def emit(self, function: Function, target: Target) -> None:
        op = self.op
        results = ("int32", "float32", "int32") if op.soft else ("int32", "int32")
        kinds = ("uint8", "int64", "int64", *["float32"] * (6 + op.soft), *results)
        status, keys, met, current, boxes, scores, _, *others = function.arguments(*kinds)
        settings, (*lists, count) = others[: 2 + op.soft], others[2 + op.soft :]
        overlap_limit, score_limit, *sigma = (setting.load() for setting in settings)
        for each in sigma:
            leave_to_numpy(status, each.compare(">=", 0).compare("==", 0))
        for values in lists:
            _clear(values, op.most)
        heap, state = Heap(keys, ">", by_rank_alone=True), [function.constant(0, "int64")] * 2

        def offer(index: Value, score: Value) -> None:
            for _ in function.when(score.compare(">", score_limit), state):
                heap.rise(key_of(score, index), state[0])
                (current + index).store(score)
                (met + index).store(state[1])
                state[0] += 1

        for index in function.loop(0, op.boxes, carrying=state):
            offer(index, scores[index])
        for key in _until_full(heap, state, op.most):
            index = position_of(key)
            before, box = current[index], _upright(boxes, index)
            # A NaN stands for a box that is dropped. The kept ones are met from the newest back.
            now, first, again = [before, state[1]], met[index], list[Value]()
            for _ in function.when(first.compare("<", state[1]), now):
                for _ in function.repeat(again, now):
                    other = lists[0][now[1] - 1].to("int64")
                    share = _overlap(box, _upright(boxes, other))
                    drops = share.compare(">=", overlap_limit) | other.compare("==", index)
                    score = _decayed(now[0], share, *sigma) if sigma else now[0]
                    now[:] = score.like(math.nan).where(drops, score), now[1] - 1
                    again.append(now[1].compare(">", first) & drops.compare("==", 0))
            offer(index, now[0])
            for _ in function.when(now[0].compare("==", before), state):
                for values, value in zip(lists, (index.to("int32"), before), strict=False):
                    (values + state[1]).store(value)
                state[1] += 1
        count.store(state[1].to("int32"))


def _upright(boxes: Pointer, index: Value) -> Value:
    first, second = (boxes + index * 4).load(4).split(2)
    swapped = second.compare("<", first)
    return concatenate([second.where(swapped, first), first.where(swapped, second)])


def _decayed(score: Value, share: Value, sigma: Value) -> Value:
    wide, result = sigma.to("float64"), [score]
    exponent = (wide.like(-0.5) / wide).to("float32") * share * share
    for _ in score.function.when(sigma.compare("!=", 0) & exponent.compare("!=", 0), result):
        result[0] = score * exp(exponent.to("float64")).to("float32")
    return result[0]


def _suppression_calls(op: NonMaxSuppressionParams, site: Site) -> list[Call]:
    scratch = [site.scratch(op.boxes, kind) for kind in ("int64", "int64", "float32")]
    return _one_tile(Suppress(op), site, scratch)


ROUTINES = (
    Routine("detect_boxes", DetectionParams, _detection_calls, _can_detect),
    Routine("suppress_boxes", NonMaxSuppressionParams, _suppression_calls),
)
