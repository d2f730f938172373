"""Ops that collapse the axes named by their second input: MEAN, SUM and the REDUCE ops."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    integers_of,
    is_quantized,
    require,
    require_same_type,
    require_type,
    resolve_axis,
    scale_and_zero_point,
)
from motelite.kernels.common.cost import STEP
from motelite.kernels.common.params import Accumulation, Arrays, Primitive
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import Clamp, Requantization, Rounding
from motelite.kernels.runtimes import Arithmetic
from motelite.kernels.runtimes.overflow import expect_int32
from motelite.kernels.runtimes.rescaling import KernelVariant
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
class ReduceParams(Primitive):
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


NUMBER_TYPES: tuple[str, ...] = ("float32", *QUANTIZED_TYPES, "int32", "int64")


@dataclass
class Reducer(Kernel):
    """The axes may be negative or repeated. A scalar ignores them."""

    keep_dims: bool = False

    types = (*NUMBER_TYPES, "bool")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, axes = node.operands(2)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        named = set(integers_of(axes)) if x.rank else set()
        self._axes = tuple(sorted({resolve_axis(axis, x.rank) for axis in named}))
        self._count = math.prod(x.shape[axis] for axis in self._axes)
        self._prepare(x, node.output, node.arithmetic)
        stage = self.params.output if isinstance(self.params, Sum) else None
        if isinstance(stage, Requantization) and stage.rounding is Rounding.FLOAT32_AWAY:
            expect_int32(node, self._count * 2 ** (8 * x.dtype.itemsize) * stage.real.item())
        shape = (
            1 if axis in self._axes else extent
            for axis, extent in enumerate(x.shape)
            if self.keep_dims or axis not in self._axes
        )
        return [node.output.with_shape(shape)]

    @abstractmethod
    def _prepare(self, x: TensorSpec, output: TensorSpec, arithmetic: Arithmetic) -> None: ...


class Reduce(Reducer):
    """A reduction that is one NumPy function of the stored values."""

    def __init__(self, combine: np.ufunc, types: tuple[str, ...] = Reducer.types) -> None:
        self.combine, self.types = combine, types

    def _prepare(self, x: TensorSpec, output: TensorSpec, arithmetic: Arithmetic) -> None:
        if x.quantization and is_quantized(x):
            same = x.quantization.same_as(output.quantization)
            require(same, f"{output} must be quantized like {x}")
        self.params = ReduceParams(self.combine.__name__, self._axes, identity_of(self.combine, x))


class ReduceSum(Reducer):
    """Plain integers wrap in their own type."""

    averages = False

    def _prepare(self, x: TensorSpec, output: TensorSpec, arithmetic: Arithmetic) -> None:
        if x.type == "float32":
            divisor = float(self._count if self.averages else 1)
            self.params = Sum(Clamp(), x.shape, self._axes, x.type, divisor=divisor)
        elif is_quantized(x):
            stage, zero_point = self._stage(x, output, arithmetic)
            self.params = Sum(stage, x.shape, self._axes, x.type, zero_point)
        else:
            self.params = IntegerSum(self._axes, max(self._count, 1) if self.averages else 1)

    def _stage(
        self, x: TensorSpec, output: TensorSpec, arithmetic: Arithmetic
    ) -> tuple[Requantization, int]:
        """The stage, and the zero point to take from each term.

        The named forms add up the stored values, and allow for the zero point after the product.
        """
        op, count = "MEAN" if self.averages else "SUM", self._count
        scale, zero_point = scale_and_zero_point(x)
        output_scale, output_zero_point = scale_and_zero_point(output)
        form = {key[:2]: key[2] for key in arithmetic.sum_forms}.get((op, x.type)) if count else ""
        is_pooling = self.keep_dims and x.rank == 4 and self._axes == (1, 2)
        form = form if form and (is_pooling or form != "pooling") else ""
        ask = partial(arithmetic.requantization, KernelVariant(op, x.type, form), output=output)
        ratio = np.float32(scale) / np.float32(output_scale)
        if form == "one offset":  # in float32, for both zero points
            ratio *= 1 / np.float32(count if self.averages else 1)
            offset = float(output_zero_point - np.float32(count * zero_point) * ratio)
            return replace(ask([ratio], over=[1.0]), zero_point=0, offset=offset), 0
        if form == "input offset":
            return replace(ask([scale]), offset=float(-zero_point * ratio * count)), 0
        if form == "pooling":  # in whole steps of the output
            steps = zero_point * np.float32(scale) / np.float32(output_scale)
            steps = np.clip(steps + np.copysign(np.float32(0.5), steps), -(2**30), 2**30)
            stage = ask([scale], over=[count, output_scale], channels=x.shape[-1])
            return replace(stage, zero_point=output_zero_point - int(steps)), 0
        stage = ask([scale])
        return _divided(stage, count) if self.averages and count else stage, zero_point


class Mean(ReduceSum):
    """The mean of plain integers rounds toward zero."""

    types = NUMBER_TYPES
    averages = True


def _divided(stage: Requantization, count: int) -> Requantization:
    """Divide the multiplier by `count`, rounding down. A left shift first keeps its bits."""
    shift = min(count.bit_length() - 1, 32, 31 + int(stage.shifts[0]))
    multipliers = (stage.multipliers << shift) // count
    return replace(
        stage, real=stage.real / count, multipliers=multipliers, shifts=stage.shifts - shift
    )


class ReduceProd(Reducer):
    """A quantized product is rescaled after every factor, so that it stays within 32 bits."""

    def _prepare(self, x: TensorSpec, output: TensorSpec, arithmetic: Arithmetic) -> None:
        if not is_quantized(x):
            self.params = ReduceParams("multiply", self._axes, identity_of(np.multiply, x))
            return
        scale, zero_point = scale_and_zero_point(x)
        output_scale, _ = scale_and_zero_point(output)
        require(self._count, f"a quantized product needs a value to multiply, but {x} has none")
        family, root = (
            KernelVariant("REDUCE_PROD", x.type, sum_bits=64),
            output_scale ** (1 / self._count),
        )
        stage = arithmetic.requantization(family, [scale], output, over=[root])
        self.params = QuantizedProduct(stage, self._axes, self._count, zero_point)


KERNELS = {
    "MEAN": Mean(),
    "SUM": ReduceSum(),
    "REDUCE_PROD": ReduceProd(),
    "REDUCE_MAX": Reduce(np.fmax),
    "REDUCE_MIN": Reduce(np.fmin),
    "REDUCE_ANY": Reduce(np.logical_or, ("bool",)),
    "REDUCE_ALL": Reduce(np.logical_and, ("bool",)),
}
