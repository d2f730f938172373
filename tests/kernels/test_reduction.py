"""What the reduction ops refuse, and what they answer where no runtime can be asked."""

import numpy as np
import pytest

from motelite.kernels.node import Node
from motelite.kernels.registry import find_kernel
from motelite.schema.errors import LimitError, OpError
from motelite.schema.tensor import Quantization, TensorSpec

POOL = {"filter_height": 2, "filter_width": 2, "stride_h": 1, "stride_w": 1}
SSD = {"num_classes": 2, "max_detections": 3, "max_classes_per_detection": 1}
SSD |= {"nms_iou_threshold": 0.5} | {f"{side}_scale": 1.0 for side in "yxhw"}
DETECTION = "TFLite_Detection_PostProcess"


def ones(*shape, type="float32"):
    return np.ones(shape, type)


def quantized(values, scale=0.5, zero_point=0, type="int8"):
    return TensorSpec.of(np.asarray(values, type), Quantization(scale, zero_point))


def run(op, *inputs, outputs=None, **options):
    return find_kernel(op).with_options(options)(*inputs, outputs=outputs)


IMAGE, ROW = ones(1, 3, 3, 2), ones(3)
SSD_INPUTS = [ones(1, 5, 4), ones(1, 5, 3), ones(5, 4)]
HALF = np.float32(0.5)

REFUSALS = [
    ("MAX_POOL_2D", [IMAGE], {}, r"filter \[0, 0\] must be positive"),
    ("MAX_POOL_2D", [ROW], POOL, "must have rank 4"),
    ("L2_POOL_2D", [quantized(IMAGE)], POOL, "must be float32"),
    ("AVERAGE_POOL_2D", [IMAGE], POOL | {"fused_activation_function": "TANH"}, "TANH"),
    ("MEAN", [IMAGE, [4]], {}, "axis 4 is outside"),
    ("MEAN", [IMAGE, HALF], {}, "must be int16 or int32 or int64"),
    ("SUM", [IMAGE], {}, "has 1 inputs"),
    ("SUM", [quantized(ROW, 0.0), [0]], {}, "not a positive, finite number"),
    ("REDUCE_MAX", [quantized(ROW), 0], {"outputs": [quantized(0, 2.0)]}, "quantized like"),
    ("REDUCE_ANY", [ROW, 0], {}, "must be bool"),
    ("REDUCE_PROD", [quantized([]), 0], {}, "needs a value to multiply"),
    ("ARG_MAX", [ones(2, 0), 1], {}, "no values along axis 1"),
    ("ARG_MIN", [ROW, [0, 0]], {}, "must hold one value"),
    ("TOPK_V2", [ROW, 4], {}, "cannot take the top 4"),
    (
        "TOPK_V2",
        [ones(40_000), 1],
        {"outputs": [TensorSpec("float32"), TensorSpec("int16")]},
        "cannot hold the index",
    ),
    ("UNIQUE", [IMAGE], {}, "must have rank 1"),
    ("CUMSUM", [ROW, -2], {}, "axis -2 is outside"),
    ("SOFTMAX", [HALF], {}, "must have an axis"),
    ("SOFTMAX", [ROW], {"beta": np.nan}, "must be finite"),
    ("SOFTMAX", [quantized(ROW)], {"beta": -1.0}, "must not be negative"),
    ("SOFTMAX", [quantized(ROW)], {}, "must have scale 1/256 and zero point -128"),
    ("LOG_SOFTMAX", [quantized(ROW)], {}, "must have scale 1/16 and zero point 127"),
    ("L2_NORMALIZATION", [ROW], {"fused_activation_function": "RELU"}, "RELU is not supported"),
    ("LOCAL_RESPONSE_NORMALIZATION", [IMAGE], {"radius": -1}, "must not be negative"),
    ("INSTANCE_NORM", [IMAGE, ROW, ROW], {}, "must hold 1 or 2 values"),
    ("RMS_NORM", [IMAGE, ROW], {}, "must hold 1 or 2 values"),
    ("SEGMENT_SUM", [ROW, np.int32([0, 1, 0])], {}, "must be sorted"),
    ("UNSORTED_SEGMENT_SUM", [ROW, np.int32([0, 1]), 2], {}, "must start with"),
    ("UNSORTED_SEGMENT_MAX", [ROW, np.int32([0, 2, 1]), 2], {}, "id 2 is outside"),
    ("UNSORTED_SEGMENT_MIN", [ROW, np.int32([0, 2, 1]), -1], {}, "negative dimension"),
    ("NON_MAX_SUPPRESSION_V4", [ones(2, 4), ROW, 1, HALF, HALF], {}, "4 values for each"),
    ("NON_MAX_SUPPRESSION_V5", [ones(3, 4), ROW, 1, HALF, HALF, -HALF], {}, "sigma -0.5"),
    (DETECTION, SSD_INPUTS, {}, "num_classes 0 must be positive"),
    (DETECTION, SSD_INPUTS, SSD | {"num_classes": 4}, "must have 4 classes"),
    (DETECTION, SSD_INPUTS, SSD | {"nms_iou_threshold": 2}, "at most 1"),
    (DETECTION, [*SSD_INPUTS[:2], ones(4, 4)], SSD, "a row for each"),
    (DETECTION, [*SSD_INPUTS[:2], -ones(5, 4)], SSD, "negative height or width"),
]


@pytest.mark.parametrize(("op", "inputs", "options", "cause"), REFUSALS)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        run(op, *inputs, **options)


def test_a_vast_result_is_refused_before_it_is_made():
    with pytest.raises(LimitError, match="tensor_bytes"):
        run("UNSORTED_SEGMENT_SUM", ROW, np.int32([0, 0, 0]), 2**40)
    with pytest.raises(LimitError, match="tensor_bytes"):
        run(DETECTION, *SSD_INPUTS, **SSD | {"max_detections": 2**40})


def test_a_vast_filter_costs_no_more_than_its_input():
    image = np.arange(18, dtype=np.float32).reshape(IMAGE.shape)
    vast = {"filter_height": 2**31 - 1, "filter_width": 2**30}
    kernel = find_kernel("AVERAGE_POOL_2D").with_options(POOL | vast)
    kernel.configure(Node((TensorSpec.of(image),), (TensorSpec("float32"),)))
    assert kernel.params.window.filter == (5, 5)
    assert (kernel(image) == [8, 9]).all()


def test_a_pool_shows_its_totals_and_counts():
    image = quantized(np.arange(9).reshape(1, 3, 3, 1))
    kernel = find_kernel("AVERAGE_POOL_2D").with_options(POOL | {"stride_h": 2, "stride_w": 2})
    kernel.configure(Node((image,), (image,)))
    assert kernel.params.totals([image.value]).ravel().tolist() == [8, 7, 13, 8]
    assert kernel.params.counts.ravel().tolist() == [4, 2, 2, 1]


def test_small_integers_without_a_scale_are_plain_numbers():
    assert run("MEAN", np.int8([-100, -101]), 0) == -100
    assert run("SUM", np.int16([300, 4]), 0) == 304


def test_a_quantized_sum_of_nothing_is_a_real_zero():
    assert run("SUM", quantized([], zero_point=7), 0) == 7


def test_a_long_softmax_row_keeps_its_small_shares():
    logits = np.zeros(1000)
    logits[0] = 8
    shares = run("SOFTMAX", quantized(logits, 0.25), outputs=[quantized(0, 2**-8, -128)], beta=1.0)
    exact = np.exp(logits / 4) / np.exp(logits / 4).sum()
    assert (shares == np.rint(exact * 256) - 128).all()


def test_an_empty_box_is_kept_once():
    boxes = np.float32([[0, 0, 0, 0], [0, 0, 1, 1]])
    kept, count = run("NON_MAX_SUPPRESSION_V4", boxes, np.float32([0.9, 0.8]), 3, HALF, HALF)
    assert (kept.tolist(), count) == ([0, 1, 0], 2)


def test_zeros_follow_the_last_detection():
    scores = np.float32([[[0.9, 0.2, 0.75]]])
    anchors = quantized([[2, 2, 2, 4]])
    boxes, classes, best, count = run(DETECTION, 0 * ones(1, 1, 4), scores, anchors, **SSD)
    assert boxes.tolist() == [[[0.5, 0, 1.5, 2], [0] * 4, [0] * 4]]
    assert (classes.tolist(), best.tolist(), count.tolist()) == ([[1, 0, 0]], [[0.75, 0, 0]], [1])
