"""TFLite_Detection_PostProcess."""

import numpy as np
import pytest

from motelite.schema.errors import LimitError
from tests.kernels.direct import declared, floats, quantized, refusals, silently

SSD = {"num_classes": 2, "max_detections": 3, "max_classes_per_detection": 1}
SSD |= {"nms_iou_threshold": 0.5} | {f"{side}_scale": 1.0 for side in "yxhw"}
SSD |= {"outputs": declared("float32") * 4}
DETECTION = "TFLite_Detection_PostProcess"
SSD_INPUTS = [floats(1, 5, 4), floats(1, 5, 3), floats(5, 4)]

test_refusal_names_the_cause = refusals(
    (DETECTION, SSD_INPUTS, {}, "num_classes 0 must be positive"),
    (DETECTION, SSD_INPUTS, SSD | {"num_classes": 4}, "must have 4 classes"),
    (DETECTION, SSD_INPUTS, SSD | {"nms_iou_threshold": 2}, "at most 1"),
    (DETECTION, [*SSD_INPUTS[:2], floats(4, 4)], SSD, "a row for each"),
    (DETECTION, [*SSD_INPUTS[:2], -floats(5, 4)], SSD, "negative height or width"),
)


def test_zeros_follow_the_last_detection():
    scores = np.float32([[[0.9, 0.2, 0.75]]])
    anchors = quantized([[2, 2, 2, 4]])
    boxes, classes, best, count = silently(DETECTION, 0 * floats(1, 1, 4), scores, anchors, **SSD)
    assert boxes.tolist() == [[[0.5, 0, 1.5, 2], [0] * 4, [0] * 4]]
    assert (classes.tolist(), best.tolist(), count.tolist()) == ([[1, 0, 0]], [[0.75, 0, 0]], [1])


def test_a_vast_result_is_refused_before_it_is_made():
    with pytest.raises(LimitError, match="tensor_bytes"):
        silently(DETECTION, *SSD_INPUTS, **SSD | {"max_detections": 2**40})
