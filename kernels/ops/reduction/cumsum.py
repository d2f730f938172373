"""CUMSUM: running totals along an axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
from motelite.kernels.primitives import Arrays
from motelite.schema.tensor import Array, TensorSpec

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
        if axis.value is not None:
            resolve_axis(integer_of(axis), x.rank)
        if x.type == "int8":
            scale, self._zero_point = scale_and_zero_point(x)
            family, scales = Family("CUMSUM", x.type), [scale, 2.0**-_FRACTION_BITS]
            self._output = node.arithmetic.requantization(family, scales, node.output)
            self.scratch = [TensorSpec("int64", x.shape)] * 2
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, axis), (out, *scratch) = inputs, outputs
        along = resolve_axis(axis.item(), x.ndim)
        if not scratch:
            self._run_totals(x, along, out)
            return
        centred, totals = scratch
        np.subtract(x, self._zero_point, out=centred, dtype=np.int64)
        self._run_totals(centred, along, totals)
        # TFLM starts each total from a stored 0 rather than from a real 0.
        totals -= self._zero_point
        totals <<= _FRACTION_BITS
        self._output.apply(totals, out)

    def _run_totals(self, x: Array, axis: int, out: Array) -> None:
        direction = -1 if self.reverse else 1
        values, totals = (np.moveaxis(array, axis, 0)[::direction] for array in (x, out))
        if self.exclusive:
            totals[:1] = 0
            values, totals = values[:-1], totals[1:]
        np.add.accumulate(values, dtype=out.dtype, out=totals)


KERNELS = {"CUMSUM": CumSum()}
