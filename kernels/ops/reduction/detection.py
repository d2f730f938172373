"""TFLite_Detection_PostProcess: from an SSD's raw outputs to a short list of detections."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.kernels.checks import require, require_rank, require_type, scale_and_zero_point
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.primitives.boxes import DetectedBoxes
from motelite.schema.tensor import TensorSpec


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
        self.primitive = self._lower(operands)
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

    def _lower(self, operands: Sequence[TensorSpec]) -> DetectedBoxes:
        most_in_group = min(self.max_detections, operands[2].shape[0])
        if self.use_regular_nms:
            most_in_group = min(most_in_group, self.detections_per_class)
        return DetectedBoxes(
            shapes=tuple(spec.shape for spec in operands),
            quantizations=tuple(
                (1.0, 0) if spec.type == "float32" else scale_and_zero_point(spec)
                for spec in operands
            ),
            divisors=(self.y_scale, self.x_scale, self.h_scale, self.w_scale),
            classes=self.num_classes,
            by_class=self.use_regular_nms,
            classes_per_box=self.max_classes_per_detection,
            most=self.max_detections,
            most_in_group=most_in_group,
            lowest_score=self.nms_score_threshold,
            overlap_limit=self.nms_iou_threshold,
        )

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


KERNELS = {"TFLite_Detection_PostProcess": DetectionPostProcess()}
