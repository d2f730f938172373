"""MAXIMUM, MINIMUM."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.binary import Binary
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.node import Node


@dataclass(frozen=True, eq=False)
class MaximumMinimumParams(Primitive):
    """output = the larger, or the smaller, of two stored integers of the output's type."""

    largest: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (np.maximum if self.largest else np.minimum)(inputs[0], inputs[1], out=outputs[0])


class Maximum(Binary):
    operation = "maximum"

    def lower_quantized(self, node: Node) -> Primitive:
        # Both runtimes compare the stored values, and ignore the scales.
        return MaximumMinimumParams(largest=self.operation == "maximum")


class Minimum(Maximum):
    operation = "minimum"


KERNELS = {"MAXIMUM": Maximum(), "MINIMUM": Minimum()}
