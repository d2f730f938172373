"""`compare` names the build of firmware that gave some values, and `export` speaks its terms."""

import math

import numpy as np
import pytest

import motelite
from motelite.interpreter import tools
from tests.support.builder import Tensor, constant, one_op
from tests.tools.test_compare import column, dense, recorded, starts

pytestmark = pytest.mark.filterwarnings("error")  # trying a cause must be quiet


def causes(ours, tensor, theirs):
    return starts(ours, {tensor: theirs})[tensor].causes


def test_single_rounding_in_cmsis_nn():
    ours = recorded(dense(), column(-6, -2, 1, 2, 5), arithmetic="cmsis-nn")
    found = causes(ours, 2, column(-1, 0, 0, 1, 1))  # floor(x / 4 + 1 / 2)
    assert "CMSIS-NN built with CMSIS_NN_USE_SINGLE_ROUNDING" in found


def test_a_float32_product_of_scales_is_the_mark_of_both_libraries():
    scales = np.float32([0.0137, 0.0029, 900]).tolist()
    wide, narrow = scales[0] * scales[1], float(np.float32(scales[0] * scales[1]))
    halfway = round(40.5 * scales[2] * 2 / (wide + narrow))  # so each product is on its own side
    ours = recorded(dense(1, scales, bias=halfway), column(0), arithmetic="tflm")
    found = causes(ours, 3, column(round(halfway * narrow / scales[2])))
    assert {"the cmsis-nn arithmetic", "the esp-nn arithmetic"} <= set(found)


@pytest.mark.parametrize(("channels", "is_named"), [(8, True), (7, False)])
def test_skip_nudge_cuts_off_whole_vectors_of_pixels(channels, is_named):
    x = np.zeros((2, 3, 4, channels), np.int8)
    x[..., 0] = np.arange(-12, 12).reshape(2, 3, 4) * 2 + 1
    inputs = [Tensor("int8", x.shape, 1.0), constant(np.ones((1, 1, 1, channels), np.int8), 0.75)]
    options = {"stride_h": 1, "stride_w": 1}
    model = one_op("CONV_2D", inputs, [Tensor("int8", (2, 3, 4, 1), 1.0)], options)
    nudges = np.where(np.arange(12) < 8, 0, 0.5).reshape(3, 4, 1)
    theirs = np.floor(x[..., :1] * 0.75 + nudges).astype(np.int8)
    found = causes(recorded(model, x, arithmetic="esp-nn"), 2, theirs)
    assert found == ["ESP-NN on an ESP32-S3, built with SKIP_NUDGE"] * is_named


def test_an_old_tflm_gives_every_channel_the_first_scale():
    weights = constant(np.int8([[4], [4]]), [1.0, 0.25])
    x, y = Tensor("int8", (1, 1), 1.0), Tensor("int8", (1, 2), 1.0)
    ours = recorded(one_op("FULLY_CONNECTED", [x, weights, None], [y], {}), column(11))
    (cause,) = causes(ours, 2, np.int8([[44, 44]]))
    assert "before June 2024" in cause


def test_the_warnings_of_other_arithmetics_stay_out_of_the_search():
    x, y = (Tensor("int8", (2, 2), 1.0) for _ in range(2))
    values = np.int8([[1, 2], [3, 4]])
    ours = recorded(one_op("TRANSPOSE", [x, constant([0, 1])], [y]), values)
    assert causes(ours, 2, values.T) == ["the cmsis-nn arithmetic"]


def softmax_fields(type, scale, output):
    model = one_op("SOFTMAX", [Tensor(type, (1, 4), scale)], [output], {"beta": 2.0})
    recording = tools.record_run(motelite.load(model, "tflm"), np.zeros((1, 4), type))
    return tools.layer_parameters(recording, 0)


def test_softmax_is_exported_as_cmsis_nn_takes_it():
    fields = softmax_fields("int8", 3 / 64, Tensor("int8", (1, 4), 2**-8, -128))
    # 2 * 3 / 64 with 26 fraction bits is 0.75 * 2**23, and 31 is 248 steps of 2**(23 - 26).
    assert (fields["multiplier"], fields["shift"], fields["diff_min"]) == (3 << 29, 23, -248)
    fields = softmax_fields("int16", 2**-10, Tensor("int16", (1, 4), 2**-15))
    fraction, shift = math.frexp(2**-9 * 65535 / 10)
    assert (fields["multiplier"], fields["shift"]) == (round(fraction * 2**31), shift)
    assert {"option_beta", "kernel_exp_table"} <= fields.keys()
