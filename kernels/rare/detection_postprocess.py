"""TFLite_Detection_PostProcess: decodes an SSD's boxes, and applies non-maximum suppression."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from motelite.kernels.common.checks import require, require_rank, require_type, scale_and_zero_point
from motelite.kernels.common.cost import STEP_COST, VALUE_COST
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.affine import dequantize
from motelite.kernels.rare.top_k import descending_order
from motelite.schema.tensor import Array, Shape, TensorSpec


def overlaps(boxes: Array, others: Array) -> Array:
    """Intersection over union, or 0 with an empty box. The coordinates are on the first axis."""
    area, areas = ((each[2] - each[0]) * (each[3] - each[1]) for each in (boxes, others))
    sides = np.minimum(boxes[2:], others[2:]) - np.maximum(boxes[:2], others[:2])
    height, width = np.maximum(sides, 0)
    intersection = height * width
    return np.where((area <= 0) | (areas <= 0), 0, intersection / (area + areas - intersection))


def overlap_work(calls: int, pairs: int) -> int:
    """The cost of `overlaps`, in the units of common/cost.py."""
    return STEP_COST * calls + 5 * VALUE_COST * pairs


class DetectionParams(Primitive, eq=True):
    """From encodings, scores and anchors to boxes, classes, scores and their count.

    Candidates are taken from the best score down, then by class, then by anchor. One is dropped if
    it overlaps a kept one of its group by more than `overlap_limit`, or if that group is full.
    With `by_class`, each class is a group. Otherwise there is one group, a candidate is an anchor
    with its best score, and each that is kept reports its `classes_per_box` best classes.
    """

    shapes: tuple[Shape, ...]  # These are the inputs' shapes.
    quantizations: tuple[tuple[float, int], ...]  # Each input has a scale and a zero point.
    divisors: tuple[float, ...]  # They divide an encoding's y, x, height and width.
    classes: int  # They are the last of each anchor's scores.
    by_class: bool
    classes_per_box: int
    max_detections: int
    max_in_group: int
    lowest_score: float
    overlap_limit: float

    @property
    def anchors(self) -> int:
        return self.shapes[2][0]

    @property
    def groups(self) -> int:
        return self.classes if self.by_class else 1

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("float32", shape) for shape in self.shapes]

    @property
    def work(self) -> int:
        rounds = self.groups * (self.by_class + self.max_in_group)
        return overlap_work(rounds, rounds * self.anchors)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        *lists, count = outputs[:4]
        operands = zip(inputs, self.quantizations, outputs[4:], strict=True)
        encodings, all_scores, anchors = (dequantize(x, *how, out) for x, how, out in operands)
        boxes = self._decode(encodings[0, :, :4], anchors)
        scores = all_scores[0, :, -self.classes :]
        candidates = scores.T if self.by_class else scores.max(axis=1)[np.newaxis]
        kept = list(islice(self._select(boxes.T.copy(), candidates), self.max_detections))
        classes, chosen = np.array(kept, np.intp).reshape(-1, 2).T
        rows = np.arange(len(kept))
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
        """DecodeCenterSizeBoxes: an encoding shifts and scales its anchor, [y, x, h, w]."""
        divisors = np.array(self.divisors, np.float32).astype(np.float64)
        deltas, sizes = encodings / divisors, anchors[:, 2:]
        centers = (deltas[:, :2] * sizes + anchors[:, :2]).astype(np.float32)
        half_sizes = (np.exp(deltas[:, 2:]) / 2 * sizes).astype(np.float32)
        require(not (half_sizes < 0).any(), "an anchor has a negative height or width")
        return np.hstack([centers - half_sizes, centers + half_sizes])

    def _select(self, boxes: Array, scores: Array) -> Iterator[tuple[int, int]]:
        """Greedy NMS on scores of [groups, anchors]. Yields the group and anchor of each box."""
        # A score of minus infinity marks a candidate that is out.
        passes = (scores >= self.lowest_score) & (self.max_in_group > 0)
        scores = np.where(passes, np.nan_to_num(scores.astype(np.float64)), -np.inf)
        best = scores.max(axis=1, initial=-np.inf)
        room = np.full(self.groups, self.max_in_group)
        while best[group := int(best.argmax())] > -np.inf:
            row = scores[group]
            anchor = int(row.argmax())
            yield group, anchor
            row[overlaps(boxes[:, anchor, np.newaxis], boxes) > self.overlap_limit] = -np.inf
            row[anchor] = -np.inf
            room[group] -= 1
            best[group] = row.max() if room[group] else -np.inf


class DetectionPostProcess(Kernel):
    """Inputs: box encodings [1, anchors, 4 or more], scores [1, anchors, classes], anchors.

    Outputs: boxes as [top, left, bottom, right], classes, scores, and how many boxes were found.
    Zeros fill the rows that are left. The scores may start with a background class, which is
    dropped. Regular NMS treats each class separately. Fast NMS uses only a box's best class.
    """

    num_classes: int = 0
    max_detections: int = 0
    max_classes_per_detection: int = 0
    detections_per_class: int = 100
    use_regular_nms: bool = False
    nms_score_threshold: float = 0.0
    nms_iou_threshold: float = 0.0
    y_scale: float = 0.0
    x_scale: float = 0.0
    h_scale: float = 0.0
    w_scale: float = 0.0

    types = ("float32", "int8", "uint8")

    def configure(self, node: Node) -> list[TensorSpec]:
        self._check_options()
        operands = node.operands(3)
        self._check_inputs(*operands)
        per_group = min(self.max_detections, operands[2].shape[0])
        if self.use_regular_nms:
            per_group = min(per_group, self.detections_per_class)
        self.params = DetectionParams(
            shapes=tuple(spec.shape for spec in operands),
            quantizations=tuple(
                (1.0, 0) if spec.type == "float32" else scale_and_zero_point(spec)
                for spec in operands
            ),
            divisors=(self.y_scale, self.x_scale, self.h_scale, self.w_scale),
            classes=self.num_classes,
            by_class=self.use_regular_nms,
            classes_per_box=self.max_classes_per_detection,
            max_detections=self.max_detections,
            max_in_group=per_group,
            lowest_score=self.nms_score_threshold,
            overlap_limit=self.nms_iou_threshold,
        )
        slots = TensorSpec("float32", (self.max_detections, self.max_classes_per_detection))
        rows = node.check_size(slots).size
        shapes = ((1, rows, 4), (1, rows), (1, rows), (1,))
        for spec in (results := node.results(4)):
            require_type(spec, "float32")
        return [node.check_size(spec) for spec in map(TensorSpec.with_shape, results, shapes)]

    def _check_options(self) -> None:
        counts = ["num_classes", "max_classes_per_detection"]
        counts += ["detections_per_class"] if self.use_regular_nms else []
        for name in (*counts, "y_scale", "x_scale", "h_scale", "w_scale"):
            require(getattr(self, name) > 0, f"{name} {getattr(self, name)} must be positive")
        count, overlap = self.max_detections, self.nms_iou_threshold
        require(count >= 0, f"max_detections {count} must not be negative")
        require(0 < overlap <= 1, f"nms_iou_threshold {overlap} must be above 0 and at most 1")

    def _check_inputs(self, encodings: TensorSpec, scores: TensorSpec, anchors: TensorSpec) -> None:
        for spec, rank in ((encodings, 3), (scores, 3), (anchors, 2)):
            self.check_types(spec)
            require_rank(spec, rank)
        require(anchors.shape[1] == 4, f"{anchors} must have 4 values for each anchor")
        for spec in (encodings, scores):
            fits = spec.shape[:2] == (1, anchors.shape[0])
            require(fits, f"{spec} must be one batch, with a row for each of {anchors}")
        require(encodings.shape[2] >= 4, f"{encodings} must have at least 4 values for each box")
        require(
            scores.shape[2] - self.num_classes in (0, 1),
            f"{scores} must have {self.num_classes} classes, with or without a background",
        )


KERNELS = {"TFLite_Detection_PostProcess": DetectionPostProcess()}
