"""FAKE_QUANT: rounds floats to 2**num_bits levels from min to max, moved so that one is 0."""

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.elementwise import check_elementwise
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.schema.tensor import TensorSpec


class FakeQuant(Kernel):
    min: float = 0.0
    max: float = 0.0
    num_bits: int = 0
    narrow_range: bool = False

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        node = check_elementwise(node, self.types)
        require(1 + self.narrow_range <= self.num_bits <= 16, f"cannot have {self.num_bits} bits")
        first, last = np.float32(self.narrow_range), np.float32(2**self.num_bits - 1)
        scale = (np.float32(self.max) - np.float32(self.min)) / (last - first)
        require(0 < scale < np.inf, f"min {self.min} to max {self.max} is not a finite range")
        zero_point = round_half_away(np.clip(first - np.float32(self.min) / scale, first, last))
        self._grid = (first - zero_point) * scale, (last - zero_point) * scale, scale
        return [node.output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        low, high, scale = self._grid
        levels = round_half_away((np.clip(inputs[0], low, high) - low) * (1 / scale))
        outputs[0][...] = levels * scale + low


KERNELS = {"FAKE_QUANT": FakeQuant()}
