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

_NAMES = {
    "one_hot": "OneHot",
    "prelu": "PRelu",
    "quantization_symmetric": "QuantizationSymmetric",
    "select": "Select SelectV2",
    "signal.fft_scale": "FFTScale",
}
__getattr__ = lazy_names(__name__, _NAMES)[0]
