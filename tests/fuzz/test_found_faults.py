"""One test for each kind of fault that fuzzing has found."""

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools.debugging.explain import explain_value
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.interpreter.tools.device.preflight import check_tflm
from motelite.schema.reader import read_model
from tests.support.builder import Tensor, one_op

POOL = dict.fromkeys(("stride_w", "stride_h", "filter_width", "filter_height"), 1)


@pytest.mark.parametrize(("height", "problems"), [(2, 1), (0, 0)])
def test_code_that_wants_one_scale_can_take_the_first_of_any_blocks(height, problems):
    image = Tensor("int8", (1, height, 2, 4), np.full((1, height, 2, 2), 0.5), block_size=2)
    output = Tensor("int8", image.shape, 0.25 if height else None)
    report = check_tflm(read_model(one_op("MAX_POOL_2D", [image], [output], POOL)))
    assert sum("quantized unlike" in each.cause for each in report.problems) == problems


def test_blocks_must_fit_the_computed_shape_and_not_only_the_declared_one():
    stale = Tensor("int8", (6,), [0.5], block_size=6)
    model = one_op("MAX_POOL_2D", [Tensor("int8", (1, 1, 1, 4), 0.5)], [stale], POOL)
    network = motelite.load(model, backend="numpy")
    recording = record(Run(network, [np.ones((1, 1, 1, 4), np.int8)]))
    with pytest.raises(motelite.MoteliteError, match="does not fit its 1 scales for blocks of 6"):
        explain_value(recording, 0, [0])


def test_predict_holds_channel_scales_to_the_computed_shape():
    stale = Tensor("int8", (6,), [0.5] * 6)
    model = one_op("SQUEEZE", [Tensor("int8", (1, 4), 0.5)], [stale], {"squeeze_dims": []})
    with pytest.raises(motelite.MoteliteError, match="does not fit its 6 scales"):
        motelite.load(model, backend="numpy").predict(np.ones((1, 4), np.float32))
