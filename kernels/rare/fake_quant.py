"""FAKE_QUANT."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import Pointwise
from motelite.kernels.node import Node
from motelite.kernels.quantization.fixed_point import round_half_away


@dataclass
class FakeQuant(Pointwise):
    """Round floats to the 2**num_bits levels that span min to max, moved so that one is 0."""

    min: float = 0.0
    max: float = 0.0
    num_bits: int = 0
    narrow_range: bool = False

    types = ("float32",)

    def lower(self, node: Node) -> Primitive:
        require(1 + self.narrow_range <= self.num_bits <= 16, f"cannot have {self.num_bits} bits")
        first, last = np.float32(self.narrow_range), np.float32(2**self.num_bits - 1)
        scale = (np.float32(self.max) - np.float32(self.min)) / (last - first)
        require(0 < scale < np.inf, f"min {self.min} to max {self.max} is not a finite range")
        zero_point = round_half_away(np.clip(first - np.float32(self.min) / scale, first, last))
        low, high = (first - zero_point) * scale, (last - zero_point) * scale
        return NamedFunction("fake_quantize", (low, high, np.asarray(scale)))


KERNELS = {"FAKE_QUANT": FakeQuant()}
