"""CUMSUM: running totals along an axis."""

import numpy as np

from motelite.kernels.common.checks import (
    integer_of,
    require,
    require_scalar,
    require_type,
    resolve_axis,
    scale_and_zero_point,
)
from motelite.kernels.common.params import Accumulation, Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import expect_fraction
from motelite.schema.tensor import Array, Shape, TensorSpec


class CumSumParams(Primitive):
    """Running totals along `axis`, in the output's type. With no axis, input 1 names it."""

    shape: Shape
    axis: int | None
    exclusive: bool  # Each value is left out of its own total.
    reverse: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        axis = resolve_axis(inputs[1].item(), len(self.shape)) if self.axis is None else self.axis
        direction = -1 if self.reverse else 1
        values, totals = (np.moveaxis(a, axis, 0)[::direction] for a in (inputs[0], outputs[0]))
        if self.exclusive:
            totals[:1] = 0
            values, totals = values[:-1], totals[1:]
        np.add.accumulate(values, dtype=totals.dtype, out=totals)


class QuantizedCumSum(Accumulation):
    """accumulator = (initial_total + totals(x - input_zero_point)) << left_shift."""

    totals: CumSumParams
    input_zero_point: int
    left_shift: int
    initial_total: int

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("int64", self.totals.shape)] * 2

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        centred, totals = scratch
        np.subtract(inputs[0], self.input_zero_point, out=centred, dtype=np.int64)
        self.totals.execute([centred, inputs[1]], [totals])
        totals += self.initial_total
        totals <<= self.left_shift
        return totals


_LEFT_SHIFT = 19  # TFLM shifts an int8 total by this, which leaves room for 4,096 LSB.


class CumSum(Kernel):
    exclusive: bool = False
    reverse: bool = False

    types = ("float32", "int8", "int32", "int64")

    def configure(self, node: Node) -> list[TensorSpec]:
        x, axis = node.operands(2)
        self.check_types(x, node.output)
        require_type(axis, "int32", "int64")
        require_scalar(axis)
        along = None if axis.value is None else resolve_axis(integer_of(axis), x.rank)
        self.params = totals = CumSumParams(x.shape, along, self.exclusive, self.reverse)
        if x.type == "int8":
            self.params = _quantized(node, x, totals)
        return [node.output.with_shape(x.shape)]


def _quantized(node: Node, x: TensorSpec, totals: CumSumParams) -> QuantizedCumSum:
    scale, zero_point = scale_and_zero_point(x)
    terms = max(x.shape, default=1) if totals.axis is None else x.shape[totals.axis]
    headroom = 31 - (255 * terms).bit_length()
    left_shift, initial_total = min(_LEFT_SHIFT, headroom), 0
    if node.arithmetic.copies_bugs:
        left_shift, initial_total = _LEFT_SHIFT, -zero_point
        if zero_point:
            node.warn(f"TFLM starts each total at minus the zero point of {x}, not at 0")
        if headroom < left_shift:
            node.warn("TFLM lets a total wrap around at 4,096 LSB of the input")
    else:
        largest = 255 * terms * max(scale / scale_and_zero_point(node.output)[0], 1)
        require(largest < 2**30, f"the totals of {x} could overflow 32 bits")
    variant, scales = KernelVariant("CUMSUM", x.type), [scale, 2.0**-left_shift]
    stage = node.arithmetic.requantization(variant, scales, node.output)
    expect_fraction(node, stage.real.item())
    return QuantizedCumSum(stage, totals, zero_point, left_shift, initial_total)


KERNELS = {"CUMSUM": CumSum()}
