"""Calls of a kernel on arrays, with no model, and small operands for them."""

import warnings

import numpy as np
import pytest

from motelite.kernels.registry import find_kernel
from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
IMAGE = MATRIX.reshape(1, 2, 3, 1)
ROW, ZERO, PICKS = np.float32([1, 2, 3]), np.float32(0), np.int32([2, 0])
SAMPLES = np.ones(8, np.int16)
INTEGERS = [TensorSpec("int32")]


def call(op, *inputs, outputs=None, arithmetic="litert", **options):
    return find_kernel(op).with_options(options)(*inputs, outputs=outputs, arithmetic=arithmetic)


def silently(op, *inputs, **options):
    """Calls it with no runtime named, and fails on any warning."""
    with warnings.catch_warnings(action="error"):
        return call(op, *inputs, arithmetic="default", **options)


def call_for(op, options, inputs, *output_types):
    outputs = [TensorSpec(type) for type in output_types]
    return call(op, *inputs, outputs=outputs, arithmetic="default", **options)


def ones(type, *shape):
    return np.ones(shape, type)


def floats(*shape):
    return ones("float32", *shape)


def quantized(values, scale=0.5, zero_point=0, type="int8", **fields):
    return TensorSpec.of(np.asarray(values, type), Quantization(scale, zero_point, **fields))


def int8s(*shape, scale=1.0, **fields):
    return quantized(ones("int8", *shape), scale, **fields)


def declared(type, scale=None, zero_point=0):
    """The `outputs` of an op that has one."""
    return [TensorSpec(type, (), None if scale is None else Quantization(scale, zero_point))]


def refusals(*rows, arithmetic="default"):
    """A test that each (op, inputs, options, cause) raises an OpError with that cause."""

    @pytest.mark.parametrize(("op", "inputs", "options", "cause"), rows)
    def test(op, inputs, options, cause):
        with pytest.raises(OpError, match=cause), np.errstate(all="ignore"):
            call(op, *inputs, arithmetic=arithmetic, **options)

    return test


PAIR, INT32_PAIR, INT8_PAIR = np.float32([1, 2]), np.int32([1, 2]), quantized([1, 2])
STRIDES = {"stride_d": 1, "stride_h": 1, "stride_w": 1}
