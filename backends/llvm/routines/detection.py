"""Detection_PostProcess and NON_MAX_SUPPRESSION. A heap sorts only the candidates reached."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Function, Pointer, Value, build_vector, concatenate
from motelite.backends.llvm.routine import STATUS, Call, Code, Routine, Site, Slot
from motelite.backends.llvm.routines.float_math import MAX_EXPONENT, OPERATIONS, exp
from motelite.backends.llvm.routines.heap import Heap, key_of, position_of, top_k_keys
from motelite.backends.llvm.routines.rows import Row
from motelite.backends.llvm.routines.simd import fall_back_if
from motelite.backends.llvm.targets import Target
from motelite.kernels.rare.detection_postprocess import DetectionParams
from motelite.kernels.rare.non_max_suppression import NonMaxSuppressionParams


def _product(pair: Value) -> Value:
    return pair.lane(0) * pair.lane(1)


def _iou(box: Value, other: Value) -> Value:
    """Intersection over union. A NaN in either box reaches the result through its area."""
    (start, end), (other_start, other_end) = box.split(2), other.split(2)
    area, other_area = _product(end - start), _product(other_end - other_start)
    shared = _product((end.at_most(other_end) - start.at_least(other_start)).at_least(0))
    is_empty = area.compare("<=", 0) | other_area.compare("<=", 0)
    return area.like(0).where(is_empty, shared / (area + other_area - shared))


def _clear(values: Pointer, count: int) -> None:
    for at in values.function.loop(0, count):
        (values + at).store(values.function.constant(0, values.dtype))


def _until_full(heap: Heap, state: list[Value], most: int) -> Iterator[Value]:
    """Pop keys until `most` are kept. `state` holds the heap's size and the count kept."""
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
class DetectionPostProcess(Code):
    """Arguments: STATUS, four arrays of scratch, the inputs, then the outputs."""

    input_types: tuple[str, ...]
    op: DetectionParams

    def emit(self, function: Function, target: Target) -> None:
        op, dtypes = self.op, ("uint8", "int64", "int64", "int64", "float32", *self.input_types)
        status, keys, ranked, counts, kept, *operands = function.arguments(
            *dtypes, *["float32"] * 4
        )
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
                box, overlaps = self._decode(encodings, anchors, anchor, status), [members.like(0)]
                for member in function.loop(0, members, carrying=overlaps):
                    iou = _iou(box, (boxes + member * 4).load(4))
                    overlaps[0] += iou.compare(">", op.overlap_limit).to("int64")
                for _ in function.when(overlaps[0].compare("==", 0), state):
                    (boxes + members * 4).store(box)
                    (counts + group).store(members + 1)
                    row = scores + anchor * op.shapes[1][2]
                    for at, label in self._output_rows(state[1], group, row, ranked, target):
                        (lists[0] + at * 4).store(box)
                        (lists[1] + at).store(label.to("float32"))
                        (lists[2] + at).store(self._dequantized(row[label], 1))
                    state[1] += 1
        count.store(state[1].to("float32"))

    def _dequantized(self, value: Value, position: int) -> Value:
        scale, zero_point = self.op.quantizations[position]
        return value if value.is_float else (value.to("float32") - zero_point) * scale

    def _queue(
        self, heap: Heap, scores: Pointer, anchors: Pointer, status: Pointer, target: Target
    ) -> Value:
        """Push every candidate, and return their number."""
        op, function = self.op, scores.function
        size = [function.constant(0, "int64")]

        def push_if_eligible(score: Value, number: Value) -> None:
            for _ in function.when(
                self._dequantized(score, 1).compare(">=", op.lowest_score), size
            ):
                heap.sift_up(key_of(score, number), size[0])
                size[0] += 1

        for anchor in function.loop(0, op.anchors, carrying=size):
            fall_back_if(
                status, self._dequantized((anchors + anchor * 4 + 2).load(2), 2).compare("<", 0)
            )
            row = scores + anchor * op.shapes[1][2]
            best = Row(op.classes).fold(row, OPERATIONS["maximum"], target)
            if not op.by_class:
                push_if_eligible(best, anchor)
                continue
            has_none = self._dequantized(best, 1).compare("<", op.lowest_score)
            for _ in function.when(has_none.compare("==", 0), size):
                for label in function.loop(0, op.classes, carrying=size):
                    push_if_eligible(row[label], label * op.anchors + anchor)
        return size[0]

    def _decode(self, encodings: Pointer, anchors: Pointer, at: Value, status: Pointer) -> Value:
        divisors = build_vector(
            [at.function.constant(each, "float32") for each in self.op.divisors]
        )
        encoding = self._dequantized((encodings + at * self.op.shapes[0][2]).load(4), 0)
        offset, log_scale = (encoding.to("float64") / divisors.to("float64")).split(2)
        fall_back_if(status, log_scale.intrinsic("fabs").compare(">", MAX_EXPONENT))
        place, size = self._dequantized((anchors + at * 4).load(4), 2).to("float64").split(2)
        centre, half = (
            (offset * size + place).to("float32"),
            (exp(log_scale) / 2 * size).to("float32"),
        )
        return concatenate([centre - half, centre + half])

    def _output_rows(
        self, number: Value, group: Value, scores: Pointer, ranked: Pointer, target: Target
    ) -> Iterator[tuple[Value, Value]]:
        """The output rows that a kept box fills, each with its class."""
        if self.op.by_class:
            yield number, group
            return
        count = min(self.op.classes_per_box, self.op.classes)
        top_k_keys(scores, self.op.classes, ranked, count, target)
        for at in number.function.loop(0, count):
            yield number * self.op.classes_per_box + at, position_of(ranked[at])


def _detection_calls(op: DetectionParams, site: Site) -> list[Call]:
    scratch = [
        site.scratch(size, "int64") for size in (op.groups * op.anchors, op.classes, op.groups)
    ]
    scratch.append(site.scratch(4 * op.groups * op.most_in_group, "float32"))
    return _one_tile(
        DetectionPostProcess(tuple(spec.type for spec in site.inputs), op), site, scratch
    )


def _can_detect(op: DetectionParams, site: Site) -> bool:
    """Scores are ranked while still quantized, so dequantizing must not overflow them."""
    return 256 * op.quantizations[1][0] < 2**127


@dataclass(frozen=True)
class NonMaxSuppression(Code):
    """Arguments: STATUS, three arrays of scratch, the inputs, then the outputs."""

    op: NonMaxSuppressionParams

    def emit(self, function: Function, target: Target) -> None:
        op = self.op
        results = ("int32", "float32", "int32") if op.soft else ("int32", "int32")
        dtypes = ("uint8", "int64", "int64", *["float32"] * (6 + op.soft), *results)
        status, keys, compared, current, boxes, scores, _, *others = function.arguments(*dtypes)
        settings, (*lists, count) = others[: 2 + op.soft], others[2 + op.soft :]
        overlap_limit, score_limit, *sigma = (setting.load() for setting in settings)
        for each in sigma:
            fall_back_if(status, each.compare(">=", 0).compare("==", 0))
        for values in lists:
            _clear(values, op.most)
        heap, state = Heap(keys, ">", by_rank_alone=True), [function.constant(0, "int64")] * 2

        def push_if_eligible(index: Value, score: Value) -> None:
            for _ in function.when(score.compare(">", score_limit), state):
                heap.sift_up(key_of(score, index), state[0])
                (current + index).store(score)
                (compared + index).store(state[1])
                state[0] += 1

        for index in function.loop(0, op.boxes, carrying=state):
            push_if_eligible(index, scores[index])
        for key in _until_full(heap, state, op.most):
            index = position_of(key)
            before, box = current[index], _sorted_corners(boxes, index)
            # A suppressed box gets a NaN score. The kept boxes are compared newest first.
            now, first, again = [before, state[1]], compared[index], list[Value]()
            for _ in function.when(first.compare("<", state[1]), now):
                for _ in function.repeat(again, now):
                    other = lists[0][now[1] - 1].to("int64")
                    iou = _iou(box, _sorted_corners(boxes, other))
                    drops = iou.compare(">=", overlap_limit) | other.compare("==", index)
                    score = _soft_nms_score(now[0], iou, *sigma) if sigma else now[0]
                    now[:] = score.like(math.nan).where(drops, score), now[1] - 1
                    again.append(now[1].compare(">", first) & drops.compare("==", 0))
            push_if_eligible(index, now[0])
            for _ in function.when(now[0].compare("==", before), state):
                for values, value in zip(lists, (index.to("int32"), before), strict=False):
                    (values + state[1]).store(value)
                state[1] += 1
        count.store(state[1].to("int32"))


def _sorted_corners(boxes: Pointer, index: Value) -> Value:
    first, second = (boxes + index * 4).load(4).split(2)
    swapped = second.compare("<", first)
    return concatenate([second.where(swapped, first), first.where(swapped, second)])


def _soft_nms_score(score: Value, iou: Value, sigma: Value) -> Value:
    wide, result = sigma.to("float64"), [score]
    exponent = (wide.like(-0.5) / wide).to("float32") * iou * iou
    for _ in score.function.when(sigma.compare("!=", 0) & exponent.compare("!=", 0), result):
        result[0] = score * exp(exponent.to("float64")).to("float32")
    return result[0]


def _suppression_calls(op: NonMaxSuppressionParams, site: Site) -> list[Call]:
    scratch = [site.scratch(op.boxes, dtype) for dtype in ("int64", "int64", "float32")]
    return _one_tile(NonMaxSuppression(op), site, scratch)


ROUTINES = (
    Routine("detection_postprocess", DetectionParams, _detection_calls, _can_detect),
    Routine("non_max_suppression", NonMaxSuppressionParams, _suppression_calls),
)
