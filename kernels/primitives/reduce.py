"""Sums, products and other reductions. Each collapses `axes` of input 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.checks import resolve_axis
from motelite.kernels.primitives import Accumulation, Arrays, Primitive
from motelite.kernels.requantization import Requantization
from motelite.kernels.work import STEP
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class Sum(Accumulation):
    """accumulator = sum(x - input_zero_point) / divisor, where x is input 0.

    Only floats have a divisor: a quantized mean divides in the multiplier of its `output`.
    """

    shape: Shape  # of the input
    axes: tuple[int, ...]  # ascending, from 0; with none, each value is its own sum
    input_type: str
    input_zero_point: int = 0
    divisor: float = 1.0

    @property
    def is_float(self) -> bool:
        return self.input_type == "float32"

    @property
    def count(self) -> int:
        """The terms of one sum."""
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def output_shape(self) -> Shape:
        """With the summed axes kept."""
        return tuple(1 if axis in self.axes else extent for axis, extent in enumerate(self.shape))

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("float32" if self.is_float else "int64", self.output_shape or (1,))]

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        (sums,) = scratch
        values = inputs[0].reshape(self.shape or (1,))
        np.add.reduce(values, self.axes, sums.dtype, sums, keepdims=True)
        if self.is_float:
            sums /= self.divisor
        else:
            sums -= self.input_zero_point * self.count
        return sums


def identity_of(combine: np.ufunc, spec: TensorSpec) -> Array:
    """What combining no values gives. For a float maximum the runtimes stop short of infinity."""
    if combine.identity is not None:
        return np.array(combine.identity, spec.dtype)
    if spec.type == "bool":
        return np.array(combine is np.fmin)
    limits = np.finfo(spec.dtype) if spec.dtype.kind == "f" else np.iinfo(spec.dtype)
    return np.array(limits.max if combine is np.fmin else limits.min, spec.dtype)


@dataclass(frozen=True, eq=False)
class Fold(Primitive):
    """Combines the values along `axes`, starting from `identity`."""

    combine: str  # the name of a NumPy ufunc
    axes: tuple[int, ...]
    identity: Array

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, out = inputs[0], outputs[0]
        keep_dims = out.ndim == x.ndim
        combine = getattr(np, self.combine)
        combine.reduce(x, self.axes, out.dtype, out, keepdims=keep_dims, initial=self.identity)


@dataclass(frozen=True, eq=False)
class IntegerSum(Primitive):
    """The sum in 64 bits, divided toward zero, then wrapped into the output's type."""

    axes: tuple[int, ...]
    divisor: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        sums = inputs[0].sum(self.axes, np.int64).reshape(-1)
        outputs[0].reshape(-1)[...] = (sums - np.fmod(sums, self.divisor)) // self.divisor


@dataclass(frozen=True, eq=False)
class QuantizedProduct(Primitive):
    """Multiplies `count` factors in order, rescaling after each step and once more at the end."""

    output: Requantization
    axes: tuple[int, ...]
    count: int
    input_zero_point: int

    stage_fields = ("output",)

    @property
    def work(self) -> int:
        return STEP * self.count

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        out = outputs[0].reshape(-1)
        if not out.size:
            return
        leading = np.moveaxis(inputs[0], self.axes, range(len(self.axes)))
        factors = leading.reshape(self.count, out.size).astype(np.int64) - self.input_zero_point
        stage = self.output
        step = Requantization.of(stage.real, stage.rounding, stage.accumulator_bits)
        product = factors[0]
        # Each step rounds the one before, so only the outputs can be worked on together.
        for factor in factors[1:]:
            product = step(product * factor)
        stage.apply(product, out)


@dataclass(frozen=True, eq=False)
class RunningSum(Primitive):
    """Running totals along `axis`, in the output's type. With no axis, input 1 names it."""

    shape: Shape
    axis: int | None
    exclusive: bool  # leave each value out of its own total
    reverse: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        axis = resolve_axis(inputs[1].item(), len(self.shape)) if self.axis is None else self.axis
        direction = -1 if self.reverse else 1
        values, totals = (np.moveaxis(a, axis, 0)[::direction] for a in (inputs[0], outputs[0]))
        if self.exclusive:
            totals[:1] = 0
            values, totals = values[:-1], totals[1:]
        np.add.accumulate(values, dtype=totals.dtype, out=totals)


@dataclass(frozen=True, eq=False)
class QuantizedRunningSum(Accumulation):
    """accumulator = (totals(x - input_zero_point) - input_zero_point) << left_shift.

    The second zero point is there because TFLM starts from a stored 0 rather than a real 0.
    """

    totals: RunningSum
    input_zero_point: int
    left_shift: int

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("int64", self.totals.shape)] * 2

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        centred, totals = scratch
        np.subtract(inputs[0], self.input_zero_point, out=centred, dtype=np.int64)
        self.totals.execute([centred, inputs[1]], [totals])
        totals -= self.input_zero_point
        totals <<= self.left_shift
        return totals
