"""Calls of a kernel on arrays, with no model, and small operands for them."""

import warnings

import numpy as np

from motelite.kernels.registry import find_kernel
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


def quantized(values, scale, zero_point=0):
    return TensorSpec.of(np.int8(values), Quantization(scale, zero_point))
