"""TFLite_Detection_PostProcess with fast NMS, and one class for each box.

Each round takes the best candidate that is left, so only those that are reached get decoded.
"""

from dataclasses import dataclass

from motelite.backends.llvm.ir import Function, Pointer, Value, build_vector, concatenate
from motelite.backends.llvm.routine import STATUS, Call, Code, Routine, Site
from motelite.backends.llvm.routines.float_math import MAX_EXPONENT, OPERATIONS, exp
from motelite.backends.llvm.routines.rows import Row
from motelite.backends.llvm.routines.simd import fall_back_if
from motelite.backends.llvm.targets import Target
from motelite.kernels.quantization.fixed_point import INT32_MAX, INT32_MIN
from motelite.kernels.rare.detection_postprocess import DetectionParams

_MAX_ANCHORS = 2**16  # Each round scans them all, and there may be a round for each.
_NO_KEY = -(2**63)  # It is below the key of every candidate.


def _product(pair: Value) -> Value:
    return pair.lane(0) * pair.lane(1)


def _iou(box: Value, other: Value) -> Value:
    """Intersection over union. A NaN in either box reaches the result through its area."""
    (start, end), (other_start, other_end) = box.split(2), other.split(2)
    area, other_area = _product(end - start), _product(other_end - other_start)
    shared = _product((end.at_most(other_end) - start.at_least(other_start)).at_least(0))
    is_empty = area.compare("<=", 0) | other_area.compare("<=", 0)
    return area.like(0).where(is_empty, shared / (area + other_area - shared))


def _key(score: Value, index: Value) -> Value:
    """An int64 that orders as the scores do, with NaNs lowest. In a tie, the lower index wins."""
    if score.is_float:
        size = score.view("int32") & INT32_MAX
        signed = (-size).where(score.compare("<", 0), size)
        score = signed.where(score.compare("==", score), INT32_MIN)
    return (score.to("int64") << 32) + (-index + INT32_MAX)


def _index_in(key: Value) -> Value:
    return -(key & INT32_MAX) + INT32_MAX


@dataclass(frozen=True)
class DetectionPostProcess(Code):
    """Arguments: STATUS, scratch for each anchor's key, the inputs, then the outputs."""

    input_types: tuple[str, ...]
    op: DetectionParams

    def emit(self, function: Function, target: Target) -> None:
        op, dtypes = self.op, ("uint8", "int64", *self.input_types, *["float32"] * 4)
        status, keys, encodings, scores, anchors, *outputs = function.arguments(*dtypes)
        boxes, classes, confidences, count = outputs
        scores += op.shapes[1][2] - op.classes
        for values, width in ((boxes, 4), (classes, 1), (confidences, 1)):
            for at in function.loop(0, width * op.max_detections):
                (values + at).store(function.constant(0, "float32"))
        candidates = self._rank(keys, scores, anchors, status, target)
        state, again = [candidates, candidates.like(0)], list[Value]()
        for _ in function.when(candidates.compare(">", 0), state):
            for _ in function.repeat(again, state):
                left, kept = state[0] - 1, state[1]
                anchor = _index_in(Row(op.anchors).fold(keys, Value.at_least, target))
                (keys + anchor).store(anchor.like(_NO_KEY))
                box = self._decode(encodings, anchors, anchor, status)
                survives = self._survives(box, boxes, kept)
                for _ in function.when(survives):
                    row = scores + anchor * op.shapes[1][2]
                    label = self._best_class(row)
                    (boxes + kept * 4).store(box)
                    (classes + kept).store(label.to("float32"))
                    (confidences + kept).store(self._dequantized(row[label], 1))
                state[:] = left, kept + survives.to("int64")
                again.append(left.compare(">", 0) & state[1].compare("<", op.max_detections))
        count.store(state[1].to("float32"))

    def _dequantized(self, value: Value, position: int) -> Value:
        scale, zero_point = self.op.quantizations[position]
        return value if value.is_float else (value.to("float32") - zero_point) * scale

    def _rank(
        self, keys: Pointer, scores: Pointer, anchors: Pointer, status: Pointer, target: Target
    ) -> Value:
        """Give a key to each anchor whose best score reaches the threshold, and count those."""
        op, function = self.op, scores.function
        size = [function.constant(0, "int64")]
        for anchor in function.loop(0, op.anchors, carrying=size):
            sides = self._dequantized((anchors + anchor * 4 + 2).load(2), 2)
            fall_back_if(status, sides.compare("<", 0))
            row = scores + anchor * op.shapes[1][2]
            best = Row(op.classes).fold(row, OPERATIONS["maximum"], target)
            qualifies = self._dequantized(best, 1).compare(">=", op.lowest_score)
            (keys + anchor).store(_key(best, anchor).where(qualifies, _NO_KEY))
            size[0] += qualifies.to("int64")
        return size[0]

    def _decode(self, encodings: Pointer, anchors: Pointer, at: Value, status: Pointer) -> Value:
        divisors = [at.function.constant(each, "float32") for each in self.op.divisors]
        encoding = self._dequantized((encodings + at * self.op.shapes[0][2]).load(4), 0)
        offset, log_scale = (encoding.to("float64") / build_vector(divisors).to("float64")).split(2)
        fall_back_if(status, log_scale.intrinsic("fabs").compare(">", MAX_EXPONENT))
        place, size = self._dequantized((anchors + at * 4).load(4), 2).to("float64").split(2)
        centre = (offset * size + place).to("float32")
        half = (exp(log_scale) / 2 * size).to("float32")
        return concatenate([centre - half, centre + half])

    def _survives(self, box: Value, boxes: Pointer, kept: Value) -> Value:
        overlaps = [kept.like(0)]
        for other in box.function.loop(0, kept, carrying=overlaps):
            iou = _iou(box, (boxes + other * 4).load(4))
            overlaps[0] += iou.compare(">", self.op.overlap_limit).to("int64")
        return overlaps[0].compare("==", 0)

    def _best_class(self, scores: Pointer) -> Value:
        best = [scores.function.constant(_NO_KEY, "int64")]
        for label in scores.function.loop(0, self.op.classes, carrying=best):
            best[0] = best[0].at_least(_key(scores[label], label))
        return _index_in(best[0])


def _calls(op: DetectionParams, site: Site) -> list[Call]:
    code = DetectionPostProcess(tuple(spec.type for spec in site.inputs), op)
    arguments = [STATUS, site.scratch(op.anchors, "int64"), *site.input_slots, *site.output_slots]
    return [Call(code, arguments, 1, site.inputs[1].size)]


def _accepts(op: DetectionParams, site: Site) -> bool:
    """Scores are ranked while still quantized, so dequantizing must not overflow them."""
    is_fast_nms = not op.by_class and op.classes_per_box == 1
    return is_fast_nms and op.anchors <= _MAX_ANCHORS and 256 * op.quantizations[1][0] < 2**127


ROUTINES = (Routine("detection_postprocess", DetectionParams, _calls, _accepts),)
