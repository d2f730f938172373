"""Ops that collapse the axes named by their second input: MEAN, SUM and the REDUCE ops."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from motelite.kernels.arithmetic import Arithmetic
from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import (
    QUANTIZED_TYPES,
    integers_of,
    is_quantized,
    require,
    require_same_type,
    require_type,
    resolve_axis,
    scale_and_zero_point,
)
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.faults import expect_int32
from motelite.kernels.primitives.reduce import Fold, IntegerSum, QuantizedProduct, Sum, identity_of
from motelite.kernels.requantization import Clamp, Requantization, Rounding
from motelite.schema.tensor import TensorSpec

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
        stage = self.primitive.output if isinstance(self.primitive, Sum) else None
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
        self.primitive = Fold(self.combine.__name__, self._axes, identity_of(self.combine, x))


class ReduceSum(Reducer):
    """Plain integers wrap in their own type."""

    averages = False

    def _prepare(self, x: TensorSpec, output: TensorSpec, arithmetic: Arithmetic) -> None:
        if x.type == "float32":
            divisor = float(self._count if self.averages else 1)
            self.primitive = Sum(Clamp(), x.shape, self._axes, x.type, divisor=divisor)
        elif is_quantized(x):
            stage, zero_point = self._stage(x, output, arithmetic)
            self.primitive = Sum(stage, x.shape, self._axes, x.type, zero_point)
        else:
            self.primitive = IntegerSum(self._axes, max(self._count, 1) if self.averages else 1)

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
        ask = partial(arithmetic.requantization, Family(op, x.type, form), output=output)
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
            self.primitive = Fold("multiply", self._axes, identity_of(np.multiply, x))
            return
        scale, zero_point = scale_and_zero_point(x)
        output_scale, _ = scale_and_zero_point(output)
        require(self._count, f"a quantized product needs a value to multiply, but {x} has none")
        family, root = Family("REDUCE_PROD", x.type, sum_bits=64), output_scale ** (1 / self._count)
        stage = arithmetic.requantization(family, [scale], output, over=[root])
        self.primitive = QuantizedProduct(stage, self._axes, self._count, zero_point)


KERNELS = {
    "MEAN": Mean(),
    "SUM": ReduceSum(),
    "REDUCE_PROD": ReduceProd(),
    "REDUCE_MAX": Reduce(np.fmax),
    "REDUCE_MIN": Reduce(np.fmin),
    "REDUCE_ANY": Reduce(np.logical_or, ("bool",)),
    "REDUCE_ALL": Reduce(np.logical_and, ("bool",)),
}
