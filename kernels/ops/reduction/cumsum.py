"""CUMSUM: running totals along an axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import (
    integer_of,
    require,
    require_same_type,
    require_type,
    resolve_axis,
    scale_and_zero_point,
)
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.faults import expect_fraction
from motelite.kernels.primitives.reduce import QuantizedRunningSum, RunningSum
from motelite.schema.tensor import TensorSpec

_FRACTION_BITS = 19  # of an int8 total


@dataclass
class CumSum(Kernel):
    exclusive: bool = False  # leave each value out of its own total
    reverse: bool = False

    types = ("float32", "int8", "int32", "int64")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, axis = node.operands(2)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        require_type(axis, "int32", "int64")
        require(axis.size == 1, f"{axis} must hold one value")
        along = None if axis.value is None else resolve_axis(integer_of(axis), x.rank)
        self.primitive = totals = RunningSum(x.shape, along, self.exclusive, self.reverse)
        if x.type == "int8":
            scale, zero_point = scale_and_zero_point(x)
            family, scales = Family("CUMSUM", x.type), [scale, 2.0**-_FRACTION_BITS]
            stage = node.arithmetic.requantization(family, scales, node.output)
            expect_fraction(node, stage.real.item())
            self.primitive = QuantizedRunningSum(stage, totals, zero_point, _FRACTION_BITS)
        return [node.output.with_shape(x.shape)]


KERNELS = {"CUMSUM": CumSum()}
