"""TFLite_Detection_PostProcess: from an SSD's raw outputs to a short list of detections."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.checks import require, require_rank, require_type, scale_and_zero_point
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.reduction.suppression import overlap_work, overlaps
from motelite.kernels.primitives import Arrays
from motelite.kernels.primitives.quantize import dequantize
from motelite.kernels.primitives.ranking import descending_order
from motelite.schema.tensor import Array, TensorSpec


@dataclass
class DetectionPostProcess(Kernel):
    """Inputs: box encodings [1, anchors, 4 or more], scores [1, anchors, classes], anchors.

    Outputs: boxes as [top, left, bottom, right], classes, scores, and how many boxes were found.
    Zeros fill the rows that are left. The scores may start with a background class, which is
    dropped. Regular suppression treats each class apart; the fast kind goes by a box's best class.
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

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        return [TensorSpec("float32")] * 4

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        self._check_options()
        operands = node.operands(3)
        self._check_operands(*operands)
        self._quantizations = [
            (1.0, 0) if spec.type == "float32" else scale_and_zero_point(spec) for spec in operands
        ]
        self.scratch = [TensorSpec("float32", spec.shape) for spec in operands]
        self.work = self._most_work(anchors=operands[2].shape[0])
        slots = TensorSpec("float32", (self.max_detections, self.max_classes_per_detection))
        rows = node.check_size(slots).size
        shapes = ((1, rows, 4), (1, rows), (1, rows), (1,))
        results = node.results(4)
        for spec in results:
            require_type(spec, "float32")
        return [
            node.check_size(spec.with_shape(shape))
            for spec, shape in zip(results, shapes, strict=True)
        ]

    def _most_work(self, anchors: int) -> int:
        rounds = min(self.max_detections, anchors)
        if self.use_regular_nms:
            rounds = self.num_classes * (1 + min(self.detections_per_class, rounds))
        return overlap_work(rounds, rounds * anchors)

    def _check_options(self) -> None:
        counts = ["num_classes", "max_classes_per_detection"]
        counts += ["detections_per_class"] if self.use_regular_nms else []
        for name in (*counts, "y_scale", "x_scale", "h_scale", "w_scale"):
            require(getattr(self, name) > 0, f"{name} {getattr(self, name)} must be positive")
        most, overlap = self.max_detections, self.nms_iou_threshold
        require(most >= 0, f"max_detections {most} must not be negative")
        require(0 < overlap <= 1, f"nms_iou_threshold {overlap} must be above 0 and at most 1")

    def _check_operands(
        self, encodings: TensorSpec, scores: TensorSpec, anchors: TensorSpec
    ) -> None:
        for spec, rank in ((encodings, 3), (scores, 3), (anchors, 2)):
            require_type(spec, *self.types)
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

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        *lists, count = outputs[:4]
        encodings, all_scores, anchors = (
            dequantize(stored, *quantization, out=real)
            for stored, quantization, real in zip(
                inputs, self._quantizations, outputs[4:], strict=True
            )
        )
        boxes = self._decode(encodings[0, :, :4], anchors)
        scores = all_scores[0, :, -self.num_classes :]
        choose = self._choose_by_class if self.use_regular_nms else self._choose_by_box
        rows, chosen, classes = choose(boxes, scores)
        found = (boxes[chosen], classes, scores[chosen, classes])
        for out, values in zip(lists, found, strict=True):
            out.fill(0)
            out[0, rows] = values
        count[0] = len(rows)

    def _decode(self, encodings: Array, anchors: Array) -> Array:
        """An encoding moves and stretches its anchor, which is [y, x, height, width]."""
        scales = np.array([self.y_scale, self.x_scale, self.h_scale, self.w_scale], np.float32)
        changes, sizes = encodings / scales.astype(np.float64), anchors[:, 2:]
        centres = (changes[:, :2] * sizes + anchors[:, :2]).astype(np.float32)
        halves = (np.exp(changes[:, 2:]) / 2 * sizes).astype(np.float32)
        require(not (halves < 0).any(), "an anchor has a negative height or width")
        return np.hstack([centres - halves, centres + halves])

    def _choose_by_box(self, boxes: Array, scores: Array) -> tuple[Array, Array, Array]:
        """Which output rows to fill, from which anchors and classes. The three broadcast."""
        chosen = self._survivors(boxes, scores.max(axis=1), self.max_detections)
        classes = descending_order(scores[chosen])[:, : self.max_classes_per_detection]
        first_rows = np.arange(len(chosen)) * self.max_classes_per_detection
        rows = np.add.outer(first_rows, np.arange(classes.shape[1]))
        return rows, chosen[:, np.newaxis], classes

    def _choose_by_class(self, boxes: Array, scores: Array) -> tuple[Array, Array, Array]:
        """Output rows, anchors and classes, for the best survivors of all classes."""
        most = min(self.detections_per_class, self.max_detections)
        present = np.flatnonzero((scores >= self.nms_score_threshold).any(axis=0))
        survivors = [self._survivors(boxes, scores[:, column], most) for column in present]
        chosen = np.concatenate([np.empty(0, np.intp), *survivors])
        classes = np.repeat(present, np.array([len(each) for each in survivors], np.intp))
        best = descending_order(scores[chosen, classes])[: self.max_detections]
        return np.arange(len(best)), chosen[best], classes[best]

    def _survivors(self, boxes: Array, scores: Array, most: int) -> Array:
        """Keep the best box, drop those that overlap it too much, and repeat."""
        waiting = np.flatnonzero(scores >= self.nms_score_threshold)
        waiting = waiting[descending_order(scores[waiting])]
        kept: list[int] = []
        while waiting.size and len(kept) < most:
            best, rest = waiting[0], waiting[1:]
            kept.append(best)
            waiting = rest[~(overlaps(boxes[best], boxes[rest]) > self.nms_iou_threshold)]
        return np.array(kept, np.intp)


KERNELS = {"TFLite_Detection_PostProcess": DetectionPostProcess()}
