"""CIRCULAR_BUFFER."""

import numpy as np
import pytest

from motelite.kernels.kernel import Node, starting_value
from motelite.kernels.registry import find_kernel
from motelite.schema.errors import OpError, RestSkippedError
from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import SAMPLES, call, call_for, ones, quantized, silently


@pytest.mark.parametrize(("options", "finished"), [({"cycles_max": 3}, [3, 6]), ({}, [2, 4, 6])])
def test_a_circular_buffer_stores_every_input_and_skips_the_rest_between_periods(options, finished):
    kernel = find_kernel("CIRCULAR_BUFFER").with_options(options)
    node = Node((TensorSpec("int8", (2, 1, 1, 1)),), (TensorSpec("int8", (2, 2, 1, 1)),))
    specs = [*kernel.configure(node), *(state.spec for state in kernel.state)]
    outputs = [starting_value(spec) for spec in specs]
    for run in range(1, 7):
        newest = np.int8([run, -run]).reshape(2, 1, 1, 1)
        if run in finished:
            kernel.execute([newest], outputs)
        else:
            with pytest.raises(RestSkippedError):
                kernel.execute([newest], outputs)
        assert outputs[0].ravel().tolist() == [run - 1, run, 1 - run, -run]


def test_a_variable_circular_buffer_starts_at_its_zero_point():
    buffer = TensorSpec("int8", (1, 3, 1, 1), Quantization(0.5, -7), is_variable=True)
    kernel = find_kernel("CIRCULAR_BUFFER").with_options({"cycles_max": 1})
    assert kernel(ones("int8", 1, 1, 1, 1), outputs=[buffer]).ravel().tolist() == [-7, -7, 1]


def test_any_other_starts_at_its_zero_point_unless_a_runtime_is_named():
    newest = quantized([[[[1]]]], 0.5, -7)
    options = {"cycles_max": 1, "outputs": [TensorSpec("int8", (1, 2, 1, 1), newest.quantization)]}
    assert silently("CIRCULAR_BUFFER", newest, **options).ravel().tolist() == [-7, 1]
    with pytest.warns(UserWarning, match="not its zero point"):
        result = call("CIRCULAR_BUFFER", newest, arithmetic="tflm", **options)
    assert result.ravel().tolist() == [0, 1]


def test_it_takes_only_int8():
    with pytest.raises(OpError, match="must be int8"):
        call_for("CIRCULAR_BUFFER", {}, [SAMPLES], "int8")
