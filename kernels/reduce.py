"""MEAN, SUM and the REDUCE ops, over the axes that their second input lists.

A quantized sum is TFLM's QuantizedMeanOrSum, in which only MEAN divides by the count:

    y = MultiplyByQuantizedMultiplier(sum(x - zero_point), input_scale / output_scale / count)
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    integers_of,
    is_quantized,
    require,
    resolve_axis,
    scale_and_zero_point,
)
from motelite.kernels.common.cost import STEP_COST
from motelite.kernels.common.params import Accumulation, Arrays, HasInputType, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.requantization import Clamp, Requantization
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import guard_overflow
from motelite.schema.tensor import Array, Shape, TensorSpec


class Sum(Accumulation, HasInputType):
    """accumulator = sum(x - input_zero_point) / divisor, where x is input 0.

    Only floats have a divisor: a quantized mean divides in the multiplier of its `output`.
    """

    shape: Shape  # This is the input's shape.
    axes: tuple[int, ...]  # They ascend from 0. With none, each value is its own sum.
    input_type: str
    input_zero_point: int = 0
    divisor: float = 1.0

    @property
    def count(self) -> int:
        """The terms of one sum."""
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def output_shape(self) -> Shape:
        """With the summed axes kept."""
        return tuple(1 if axis in self.axes else extent for axis, extent in enumerate(self.shape))

    @property
    def scratch(self) -> list[TensorSpec]:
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


class ReduceParams(Primitive):
    """Combines the values along `axes`, starting from `identity`."""

    combine: str  # It names a NumPy ufunc.
    axes: tuple[int, ...]
    identity: Array

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, out = inputs[0], outputs[0]
        keep_dims = out.ndim == x.ndim
        combine = getattr(np, self.combine)
        combine.reduce(x, self.axes, out.dtype, out, keepdims=keep_dims, initial=self.identity)


class IntegerSum(Primitive):
    """Integers with no scale are summed in 64 bits, divided toward zero, and wrapped to fit."""

    axes: tuple[int, ...]
    divisor: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        sums = inputs[0].sum(self.axes, np.int64).reshape(-1)
        outputs[0].reshape(-1)[...] = (sums - np.fmod(sums, self.divisor)) // self.divisor


class QuantizedProduct(Primitive):
    """Multiplies `count` factors in order, requantizing after each so as to stay in 32 bits."""

    output: Requantization
    axes: tuple[int, ...]
    count: int
    input_zero_point: int

    @property
    def work(self) -> int:
        return STEP_COST * self.count

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        out = outputs[0].reshape(-1)
        if not out.size:
            return
        leading = np.moveaxis(inputs[0], self.axes, range(len(self.axes)))
        factors = leading.reshape(self.count, out.size).astype(np.int64) - self.input_zero_point
        output = self.output
        requantize = Requantization.of(output.real, output.rounding, output.accumulator_bits)
        product = factors[0]
        # Each product depends on the rounding of the last, so this loop cannot be vectorized.
        for factor in factors[1:]:
            product = requantize(product * factor)
        output.apply(product, out)


NUMBER_TYPES: tuple[str, ...] = ("float32", *QUANTIZED_TYPES, "int32", "int64")


class Reduce(Kernel):
    """`combine` is the NumPy function that joins two values. MEAN adds, and `averages`."""

    keep_dims: bool = False

    def __init__(self, combine: np.ufunc, *types: str, averages: bool = False) -> None:
        self.combine, self.types, self.averages = combine, types, averages

    def configure(self, node: Node) -> list[TensorSpec]:
        x, axis_input = node.operands(2)
        self.check_types(x, node.output)
        # The axes may be negative or repeated. A scalar ignores them.
        named = set(integers_of(axis_input)) if x.rank else set()
        axes = tuple(sorted({resolve_axis(axis, x.rank) for axis in named}))
        count = math.prod(x.shape[axis] for axis in axes)
        if self.combine is np.add:
            self.params = self._sum(node, axes, count)
        elif self.combine is np.multiply and is_quantized(x):
            self.params = _quantized_product(node, axes, count)
        else:
            if x.quantization and is_quantized(x):
                same = x.quantization.same_as(node.output.quantization)
                require(same, f"{node.output} must be quantized like {x}")
            identity = identity_of(self.combine, x)
            is_extreme = x.type == "float32" and self.combine.identity is None
            if is_extreme and count and not node.arithmetic.copies_bugs:
                identity = np.asarray(np.copysign(np.inf, identity), x.dtype)
            self.params = ReduceParams(self.combine.__name__, axes, identity)
        kept = [axis for axis in range(x.rank) if self.keep_dims or axis not in axes]
        return [node.output.with_shape(1 if axis in axes else x.shape[axis] for axis in kept)]

    def _sum(self, node: Node, axes: tuple[int, ...], count: int) -> Primitive:
        x, divisor = node.inputs[0], count if self.averages else 1
        if x.type == "float32":
            return Sum(Clamp(), x.shape, axes, x.type, divisor=float(divisor))
        if not is_quantized(x):
            return IntegerSum(axes, max(divisor, 1))
        variant = KernelVariant("MEAN" if self.averages else "SUM", x.type)
        form = dict(node.arithmetic.sum_forms).get(variant[:2]) if count else None
        is_pooling = self.keep_dims and x.rank == 4 and axes == (1, 2)
        if form and (is_pooling or form != "pooling"):
            output, zero_point = _optimized_sum(node, variant._replace(form=form), count), 0
        else:
            scale, zero_point = scale_and_zero_point(x)
            output = node.arithmetic.requantization(variant, [scale], node.output)
            output = _divided(output, count) if self.averages and count else output
        output = guard_overflow(node, output, largest=count * 256**x.dtype.itemsize)
        return Sum(output, x.shape, axes, x.type, zero_point)


def _divided(output: Requantization, count: int) -> Requantization:
    """Divide the multiplier by `count`, rounding down. A left shift first keeps its bits."""
    shift = min(count.bit_length() - 1, 32, 31 + int(output.shifts[0]))
    multipliers, shifts = (output.multipliers << shift) // count, output.shifts - shift
    return replace(output, real=output.real / count, multipliers=multipliers, shifts=shifts)


def _optimized_sum(node: Node, variant: KernelVariant, count: int) -> Requantization:
    """XNNPACK and LiteRT's optimized kernels allow for the input's zero point after the product."""
    scale, zero_point = scale_and_zero_point(node.inputs[0])
    output_scale, output_zero_point = scale_and_zero_point(node.output)
    requantization = partial(node.arithmetic.requantization, variant, output=node.output)
    ratio = np.float32(scale) / np.float32(output_scale)
    if variant.form == "one offset":  # One float32 offset stands for both zero points.
        ratio *= 1 / np.float32(count if variant.op == "MEAN" else 1)
        offset = float(output_zero_point - np.float32(count * zero_point) * ratio)
        return replace(requantization([ratio], divisors=[1.0]), zero_point=0, offset=offset)
    if variant.form == "input offset":
        return replace(requantization([scale]), offset=float(-zero_point * ratio * count))
    # The "pooling" form rounds the input's zero point to whole LSBs of the output.
    lsbs = zero_point * np.float32(scale) / np.float32(output_scale)
    lsbs = np.clip(lsbs + np.copysign(np.float32(0.5), lsbs), -(2**30), 2**30)
    output = requantization(
        [scale], divisors=[count, output_scale], channels=node.inputs[0].shape[-1]
    )
    return replace(output, zero_point=output_zero_point - int(lsbs))


def _quantized_product(node: Node, axes: tuple[int, ...], count: int) -> QuantizedProduct:
    x, (output_scale, _) = node.inputs[0], scale_and_zero_point(node.output)
    scale, zero_point = scale_and_zero_point(x)
    require(count, f"a quantized product needs a value to multiply, but {x} has none")
    variant, root = KernelVariant("REDUCE_PROD", x.type, sum_bits=64), output_scale ** (1 / count)
    output = node.arithmetic.requantization(variant, [scale], node.output, divisors=[root])
    return QuantizedProduct(output, axes, count, zero_point)


def identity_of(combine: np.ufunc, spec: TensorSpec) -> Array:
    """What combining no values gives. For a float maximum the runtimes stop short of infinity."""
    if combine.identity is not None:
        return np.array(combine.identity, spec.dtype)
    if spec.type == "bool":
        return np.array(combine is np.fmin)
    limits = np.finfo(spec.dtype) if spec.dtype.kind == "f" else np.iinfo(spec.dtype)
    return np.array(limits.max if combine is np.fmin else limits.min, spec.dtype)


KERNELS = {
    "MEAN": Reduce(np.add, *NUMBER_TYPES, averages=True),
    "SUM": Reduce(np.add, *NUMBER_TYPES, "bool"),
    "REDUCE_PROD": Reduce(np.multiply, *NUMBER_TYPES, "bool"),
    "REDUCE_MAX": Reduce(np.fmax, *NUMBER_TYPES, "bool"),
    "REDUCE_MIN": Reduce(np.fmin, *NUMBER_TYPES, "bool"),
    "REDUCE_ANY": Reduce(np.logical_or, "bool"),
    "REDUCE_ALL": Reduce(np.logical_and, "bool"),
}
