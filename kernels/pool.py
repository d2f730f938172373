"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D, over [batches, height, width, channels].

`total` and `count` are taken over the part of a window that lies inside the input:

    average   total = sum(x)      y = total / count, with ties away from zero for integers
    max       total = max(x)      y = total; a NaN is skipped
    l2        total = sum(x * x)  y = sqrt(total / count), for floats only

Quantized values are pooled as they are, zero point included, and their sums do not wrap.
"""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from motelite.kernels.common.checks import QUANTIZED_TYPES, quantization_differs, require_rank
from motelite.kernels.common.cost import LOOP_COST
from motelite.kernels.common.params import Arrays, HasInputType, Primitive
from motelite.kernels.common.window import Window
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.requantization import output_range
from motelite.schema.tensor import Array, Shape, TensorSpec

PoolKind = Literal["average", "max", "l2"]


class PoolParams(Primitive, HasInputType):
    """No window is empty or dilated, and the filter is less than twice the input on each axis."""

    kind: PoolKind
    window: Window
    batches: int
    channels: int
    input_type: str
    low: float  # The fused activation's range is whole numbers for an integer type.
    high: float

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, *scratch = outputs
        if not result.size:
            return
        pooled = self._total(inputs[0], scratch)
        if self.kind != "max":
            self._divide(pooled, spare=result)
        if self.kind == "l2":
            np.sqrt(pooled, out=pooled)
        result[...] = np.minimum(np.maximum(pooled, self.low, out=pooled), self.high, out=pooled)

    @property
    def output_shape(self) -> Shape:
        return (self.batches, *self.window.output, self.channels)

    @cached_property
    def counts(self) -> Array:
        """How many input pixels each window covers, as [output height, output width, 1]."""
        window, covered = self.window, []
        for axis, outputs in enumerate(window.output):
            starts = np.arange(outputs) * window.stride[axis] - window.before[axis]
            ends = np.minimum(starts + window.filter[axis], window.input[axis])
            covered.append(ends - np.maximum(starts, 0))
        return np.outer(*covered)[..., np.newaxis].astype(self._sum_type)

    def totals(self, inputs: Arrays) -> Array:
        """Every window's total, as a new array of the output's shape."""
        return self._total(inputs[0], [np.empty(spec.shape, spec.dtype) for spec in self.scratch])

    @property
    def scratch(self) -> list[TensorSpec]:
        height, width = self.window.padded
        shapes = (
            (self.batches, height, width, self.channels),
            (self.batches, self.window.output[0], width, self.channels),
            self.output_shape,
        )
        total_type = self.input_type if self.kind == "max" else self._sum_type
        return [TensorSpec(total_type, shape) for shape in shapes]

    @property
    def work(self) -> int:
        passes = zip(self.scratch[1:], self.window.filter, strict=True)
        return LOOP_COST * sum(totals.size * taps for totals, taps in passes)

    @property
    def _sum_type(self) -> str:
        return "float32" if self.is_float else "int64"

    @cached_property
    def _neutral(self) -> float:
        """The padding, which changes no total."""
        if self.kind != "max":
            return 0
        return float(np.finfo(np.float32).min) if self.is_float else np.iinfo(self.input_type).min

    @cached_property
    def _passes(self) -> tuple[Window, Window]:
        """Pooling down and then across costs height + width, not height * width."""
        window = self.window
        (height, width), (step_down, step_across) = window.filter, window.stride
        every_column = (window.output[0], window.padded[1])
        return (
            replace(window, filter=(height, 1), stride=(step_down, 1), output=every_column),
            replace(window, filter=(1, width), stride=(1, step_across)),
        )

    def _total(self, image: Array, scratch: Arrays) -> Array:
        values, *results = scratch
        interior = self.window.interior(values)
        if interior.size < values.size:
            values.fill(self._neutral)
        interior[...] = image
        if self.kind == "l2":
            values *= values
        combine = np.fmax if self.kind == "max" else np.add
        for window, result in zip(self._passes, results, strict=True):
            combine.reduce(window.patches(values), axis=(3, 4), out=result, initial=self._neutral)
            values = result
        return values

    def _divide(self, totals: Array, spare: Array) -> None:
        if self.is_float:
            totals /= self.counts
            return
        # floor((2 * total + count) / (2 * count)), where one less sends a negative tie down.
        totals *= 2
        totals -= np.less(totals, 0, out=spare, casting="unsafe")
        totals += self.counts
        totals //= self.counts
        totals >>= 1


class Pool2D(Kernel):
    padding: str = "SAME"
    stride_w: int = 0
    stride_h: int = 0
    filter_width: int = 0
    filter_height: int = 0
    fused_activation_function: str = "NONE"

    def __init__(self, kind: PoolKind, *integer_types: str) -> None:
        self.kind, self.types = kind, ("float32", *integer_types)

    def configure(self, node: Node) -> list[TensorSpec]:
        (image,) = node.operands(1)
        self.check_types(image, node.output)
        require_rank(image, 4)
        batches, height, width, channels = image.shape
        taps, stride = (self.filter_height, self.filter_width), (self.stride_h, self.stride_w)
        window = _trimmed(Window.of(self.padding, (height, width), taps, stride))
        even = f"{self.kind.upper()}_POOL_2D" in node.arithmetic.activation_ties_to_even_ops
        bounds = output_range(node.output, self.fused_activation_function, even)
        self.params = pool = PoolParams(self.kind, window, batches, channels, image.type, *bounds)
        if quantization_differs(image, node.output):
            from motelite.kernels.common.float_fallback import float_fallback

            self.params = float_fallback(self, node) or pool
        return [node.output.with_shape(pool.output_shape)]


def _trimmed(window: Window) -> Window:
    """The same pooling, without the filter taps that only ever cover padding."""
    taps, before = [], []
    for axis, extent in enumerate(window.input):
        last_start = max(window.output[axis] - 1, 0) * window.stride[axis]
        before.append(min(window.before[axis], last_start))
        reach = min(window.filter[axis] - window.before[axis], extent)
        taps.append(max(before[-1] + reach, 1))
    return replace(window, filter=tuple(taps), before=tuple(before))


KERNELS = {
    "AVERAGE_POOL_2D": Pool2D("average", *QUANTIZED_TYPES),
    "MAX_POOL_2D": Pool2D("max", *QUANTIZED_TYPES),
    "L2_POOL_2D": Pool2D("l2"),
}
