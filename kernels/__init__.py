"""Kernels: what each op computes, and the native routines that compute it faster.

Those named here can be called on arrays, or subclassed. Each is imported when first used.
"""

from typing import TYPE_CHECKING

from motelite.schema.lazy import lazy_names

if TYPE_CHECKING:
    from motelite.kernels.ops.layout.one_hot import OneHot
    from motelite.kernels.ops.layout.select import Select, SelectV2
    from motelite.kernels.ops.linear.quantization_symmetric import QuantizationSymmetric
    from motelite.kernels.ops.pointwise.prelu import PRelu
    from motelite.kernels.ops.signal.fft_scale import FFTScale

__all__ = ["FFTScale", "OneHot", "PRelu", "QuantizationSymmetric", "Select", "SelectV2"]

_MODULES = {
    "FFTScale": "signal.fft_scale",
    "OneHot": "layout.one_hot",
    "PRelu": "pointwise.prelu",
    "QuantizationSymmetric": "linear.quantization_symmetric",
    "Select": "layout.select",
    "SelectV2": "layout.select",
}
__getattr__ = lazy_names(f"{__name__}.ops", _MODULES)
