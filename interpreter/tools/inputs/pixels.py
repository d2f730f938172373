"""From pixels of 0 to 255 to an input's values. The range is stated, and never guessed."""

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.binding import (
    PIXEL_FLAGS,
    PIXEL_RANGES,
    InputBinding,
    Normalization,
    quantized_form,
)
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

WHITE = 255
_SIGNED_BYTES = (np.array([128.0]), np.array([1.0]))
# These are fractions of a range. A calibration set need not reach both black and white.
_NEAR, _EXACT = 0.15, 1.5 / WHITE
_ENDS = np.array([[0], [WHITE]])


def pixel_values(pixels: Array, binding: InputBinding) -> tuple[Array, str]:
    """The real values of an image whose channels are last, and a step that says how."""
    given, spec = binding.options.normalization, binding.spec
    normalization, reason = (given, "") if given else _stated(binding.original or binding)
    real, step = conversion.normalize(pixels, *normalization)
    is_integer = spec.dtype.kind in "biu" and not values.is_quantized(spec)
    return np.rint(real) if is_integer else real, f"{step} {reason}".rstrip()


def _stated(binding: InputBinding) -> tuple[Normalization, str]:
    spec, quantized = binding.spec, quantized_form(binding.spec)
    if quantized is None and spec.dtype.kind in "biu":
        return _SIGNED_BYTES if spec.dtype == np.int8 else PIXEL_RANGES["0..255"], "as integers"
    if stated := binding.stated_normalization:
        # Some metadata describes the float model. Google's Task library ignores it for uint8.
        if quantized and spec.dtype == np.uint8 and _would_clip(stated, quantized):
            return _spanning(quantized), "to keep its bytes"
        return stated, "as its metadata says"
    usual = [each for each in PIXEL_RANGES.values() if quantized and _is_near(each, quantized)]
    if quantized and _is_near(_SIGNED_BYTES, quantized, _EXACT):  # Caffe's BGR range is near it.
        usual.append(_SIGNED_BYTES)
    if quantized is None or len(usual) != 1:
        holds = f", which holds {values.real_range(quantized)}" if quantized else ""
        raise InputError(
            f"{binding.network.entry.source} does not state the pixel range of input {spec}"
            f"{holds}; give the range that it was trained on: {PIXEL_FLAGS}"
        )
    # If the type spans just that range, firmware copies the pixels' bytes, and so do we.
    is_exact = usual[0][0].size == quantized.dtype.itemsize == 1
    if is_exact and _is_near(usual[0], quantized, _EXACT):
        return _spanning(quantized), "as its quantization says"
    return usual[0], "as its quantization says"


def _extent(normalization: Normalization) -> tuple[float, float]:
    ends = (_ENDS - normalization[0]) / normalization[1]
    return ends.min(), ends.max()


def _is_near(usual: Normalization, quantized: TensorSpec, margin: float = _NEAR) -> bool:
    (black, white), (low, high) = _extent(usual), values.real_limits(quantized)
    if quantized.dtype.itemsize > 1:  # A 16-bit range is symmetric, so its lower end says nothing.
        return abs(high - white) <= margin * white
    return max(abs(low - black), abs(high - white)) <= margin * (white - black)


def _would_clip(normalization: Normalization, quantized: TensorSpec) -> bool:
    (black, white), (low, high) = _extent(normalization), values.real_limits(quantized)
    return max(low - black, white - high) > values.HEAVY_CLIPPING * (white - black)


def _spanning(quantized: TensorSpec) -> Normalization:
    """Black becomes the tensor's lowest value, and white its highest."""
    low, high = values.real_limits(quantized)
    std = WHITE / (high - low)
    return np.array([0 - low * std]), np.array([std])
