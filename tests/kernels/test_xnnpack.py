"""Where LiteRT's default interpreter fails or is not followed, the xnnpack arithmetic says so."""

import numpy as np
import pytest

import motelite
from tests.support.builder import Tensor, constant, one_op


def tensor(scale, shape=(1, 16), type="int8"):
    return Tensor(type, shape, scale)


ONES, FLOATS = np.ones((16, 16), np.int8), Tensor("float32", (1, 16))
PIXEL = {"stride_h": 1, "stride_w": 1}
IMAGE = tensor(1.0, (1, 1, 1, 16))
BIAS = constant(np.zeros(16, np.int32), 1.0)


@pytest.mark.parametrize(
    ("name", "inputs", "output", "options", "text"),
    [
        ("FULLY_CONNECTED", [tensor(1.0), constant(ONES, 1.0)], tensor(2**-8), {}, "256 or more"),
        ("CONV_2D", [IMAGE, constant(ONES[:, None, None], 1.0, 3), BIAS], IMAGE, PIXEL, "signed"),
        ("TRANSPOSE", [tensor(1.0), constant([1, 0])], tensor(2.0), {}, "not quantized as"),
        ("MUL", [tensor(16.0), tensor(16.0)], tensor(1.0), {}, "can wrap"),
        ("BATCH_MATMUL", [FLOATS, tensor(1.0, (16, 16))], FLOATS, {}, "only zeros"),
        ("REDUCE_PROD", [tensor(1.0), constant([0])], tensor(2.0), {}, "copies the input"),
        ("QUANTIZE", [Tensor("float16", (1, 16))], tensor(1.0), None, "in float16"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_the_warning_names_the_op(name, inputs, output, options, text):
    output = Tensor(output.type, output.shape, output.scale)
    model = one_op(name, inputs, [output], options)
    with pytest.warns(UserWarning, match=f"op 0.*{name}.*{text}"):
        motelite.load(model, "xnnpack", backend="numpy")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["digits_int8", "digits_int16"])
def test_a_converted_model_gets_no_warning(name):
    motelite.load(name, "xnnpack", backend="numpy")
