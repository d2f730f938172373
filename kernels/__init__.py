"""A file for each op or small family. registry.py lists them, and kernel.py has their base.

Those named here can be called on arrays, or subclassed. Each is imported when first used.
"""

from typing import TYPE_CHECKING

from motelite._lazy import lazy_names

if TYPE_CHECKING:
    from motelite.kernels.one_hot import OneHot
    from motelite.kernels.prelu import PRelu
    from motelite.kernels.quantization_symmetric import QuantizationSymmetric
    from motelite.kernels.select import Select, SelectV2
    from motelite.kernels.signal.fft_scale import FFTScale

__all__ = ["FFTScale", "OneHot", "PRelu", "QuantizationSymmetric", "Select", "SelectV2"]

_MODULES = {
    "FFTScale": "signal.fft_scale",
    "OneHot": "one_hot",
    "PRelu": "prelu",
    "QuantizationSymmetric": "quantization_symmetric",
    "Select": "select",
    "SelectV2": "select",
}
__getattr__ = lazy_names(__name__, _MODULES)
