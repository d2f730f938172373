"""Users' arrays on their way into and out of a model: checking, quantizing, dequantizing."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import quantization_of, type_range
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape, TensorSpec

_KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}  # Each may be cast to a higher one.
# Calibrated data clips a few outliers. Beyond this fraction, the values have the wrong scale.
HEAVY_CLIPPING = 0.05


def is_quantized(spec: TensorSpec) -> bool:
    return spec.quantization is not None and spec.dtype.kind in "iu"


def describe(spec: TensorSpec) -> str:
    return f"{spec} ({spec.quantization})" if is_quantized(spec) else str(spec)


def as_numbers(spec: TensorSpec, value: ArrayLike) -> Array:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"input {spec} needs a rectangular array: {error}") from None
    if array.dtype.kind not in "biufc":
        raise InputError(
            f"input {spec} needs numbers, but got {type(value).__name__} of {array.dtype}"
        )
    return array


def stored_values(spec: TensorSpec, value: ArrayLike) -> Array:
    """`value` as an array of the tensor's own type. Only Python's numbers are ever cast."""
    if type(value) is np.ndarray and value.dtype == spec.dtype:
        return value
    array = as_numbers(spec, value)
    if array.dtype.newbyteorder("=") == spec.dtype:
        return array
    if not hasattr(value, "dtype") and _KINDS[array.dtype.kind] <= _KINDS[spec.dtype.kind]:
        return replace(spec, quantization=None).quantize(array)
    raise wrong_type(spec, array)


def wrong_type(spec: TensorSpec, array: Array) -> InputError:
    remedy = f"convert with x.astype(np.{spec.dtype})"
    if is_quantized(spec):
        low, high = type_range(spec)
        remedy = (
            "pass real values to predict(), or quantize them: "
            f"np.clip(np.round(x / scale) + zero_point, {low}, {high}).astype(np.{spec.dtype})"
        )
    return InputError(f"input {describe(spec)} got {array.dtype} values; {remedy}")


def wrong_shape(spec: TensorSpec, shape: Shape, otherwise: str) -> InputError:
    same_size = np.prod(shape) == spec.size
    remedy = f"use x.reshape({list(spec.shape)}) if the order is right" if same_size else otherwise
    return InputError(f"input {describe(spec)} got shape {list(shape)}; {remedy}")


def fits(spec: TensorSpec, shape: Shape) -> bool:
    """Whether `shape` differs from the tensor's only where the model allows resizing."""
    signature = spec.shape_signature or spec.shape
    return shape == spec.shape or (
        len(shape) == len(signature)
        and all(wanted in (-1, extent) for wanted, extent in zip(signature, shape, strict=True))
    )


def as_shape(size: ArrayLike) -> Shape:
    extents = np.asarray(size)
    if extents.ndim != 1 or extents.dtype.kind not in "iuf" or not np.isfinite(extents).all():
        raise InputError(f"a shape is a list of integers, not {size!r}")
    return tuple(map(int, extents))


def real_limits(spec: TensorSpec) -> tuple[float, float]:
    """The lowest and highest real values that a quantized tensor can hold."""
    assert spec.quantization is not None
    scales, zero_points = spec.quantization.scales, spec.quantization.zero_points
    low, high = ((end - zero_points.astype(float)) * scales for end in type_range(spec))
    return float(low.min()), float(high.max())


def real_range(spec: TensorSpec) -> str:
    return "{:.4g} to {:.4g}".format(*real_limits(spec))


def is_clipped(spec: TensorSpec, real: Array) -> Array:
    """A range often ends one LSB short, as 255/256 does of 1. That does not count as clipping."""
    assert spec.quantization is not None
    low, high = type_range(spec)
    scales, zero_points = spec.quantization.broadcast(real.shape)
    return np.asarray(
        (real < (low - 1.5 - zero_points) * scales) | (real > (high + 1.5 - zero_points) * scales)
    )


def real_values(spec: TensorSpec, value: ArrayLike) -> Array:
    """The numbers given to `predict`. Integers far out of range are pixels, or quantized values."""
    array = as_numbers(spec, value)
    if array.dtype.kind in "iu" and is_quantized(spec):
        low, high = real_limits(spec)
        outside = np.count_nonzero((array < np.floor(low)) | (array > np.ceil(high)))
        if outside > HEAVY_CLIPPING * array.size:
            raise InputError(
                f"input {spec} holds only {real_range(spec)}, so {outside:,} of these "
                f"{array.size:,} integers would be clipped; scale them as in training (such as "
                "x / 255), pass quantized values to run(), or pass floats, which saturate"
            )
    return array


def quantize(spec: TensorSpec, real: ArrayLike) -> Array:
    """`saturate` for the values that a user gives to `predict`."""
    return saturate(spec, real_values(spec, real))


def saturate(spec: TensorSpec, real: Array) -> Array:
    """`spec.quantize` for the values of one input, whose shape may not be the one in the file."""
    return _checked(spec, real).quantize(real)


def dequantize(spec: TensorSpec, stored: Array) -> Array:
    """`spec.dequantize` for the values of one tensor, whose shape may be stale or resized."""
    return _checked(spec, stored).dequantize(stored)


def _checked(spec: TensorSpec, array: Array) -> TensorSpec:
    if is_quantized(spec):
        spec = spec.with_shape(array.shape)
        quantization_of(spec)
    return spec
