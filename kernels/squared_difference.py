"""SQUARED_DIFFERENCE."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.kernels.add import Add, QuantizedAdd
from motelite.kernels.common.params import Accumulation, Arrays, Primitive
from motelite.kernels.node import Node
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class QuantizedSquaredDifference(Accumulation):
    """accumulator = the square of the accumulator of `difference`."""

    difference: QuantizedAdd

    stage_fields = ("difference", "output")

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return self.difference.scratch

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        values = self.difference.accumulate(inputs, scratch)
        values *= values
        return values


class SquaredDifference(Add):
    types = ("float32", "int8", "int16", "int32")
    op, operation = "SQUARED_DIFFERENCE", "squared_difference"

    def lower_quantized(self, node: Node) -> Primitive:
        difference = self.on_common_scale(node, 0 if node.output.type == "int16" else 7, power=2)
        return QuantizedSquaredDifference(difference.output, difference)


KERNELS = {"SQUARED_DIFFERENCE": SquaredDifference()}
