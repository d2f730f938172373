"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D."""

from collections.abc import Sequence
from dataclasses import replace

from motelite.kernels.arithmetic import Arithmetic
from motelite.kernels.checks import (
    QUANTIZED_TYPES,
    require_rank,
    require_same_type,
    require_type,
    type_range,
)
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.primitives.pool import Pool, PoolKind
from motelite.kernels.requantization import Clamp, activation_bounds
from motelite.kernels.window import Window
from motelite.schema.tensor import TensorSpec


class Pool2D(Kernel):
    """As in the runtimes, stored integers are pooled as they are and never rescaled."""

    padding: str = "SAME"
    stride_w: int = 0
    stride_h: int = 0
    filter_width: int = 0
    filter_height: int = 0
    fused_activation_function: str = "NONE"

    def __init__(self, kind: PoolKind, *integer_types: str) -> None:
        self.kind, self.types = kind, ("float32", *integer_types)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (image,) = node.operands(1)
        require_type(image, *self.types)
        require_rank(image, 4)
        require_same_type(image, node.output)
        batches, height, width, channels = image.shape
        taps, stride = (self.filter_height, self.filter_width), (self.stride_h, self.stride_w)
        window = _trimmed(Window.of(self.padding, (height, width), taps, stride))
        bounds = self._bounds(node.output, node.arithmetic)
        self.primitive = pool = Pool(self.kind, window, batches, channels, image.type, *bounds)
        return [node.output.with_shape(pool.output_shape)]

    def _bounds(self, output: TensorSpec, arithmetic: Arithmetic) -> tuple[float, float]:
        if output.type == "float32":
            clamp = Clamp.of(self.fused_activation_function)
            return clamp.low, clamp.high
        if self.fused_activation_function == "NONE":
            return type_range(output)
        even = f"{self.kind.upper()}_POOL_2D" in arithmetic.even_limit_ops
        return activation_bounds(output, self.fused_activation_function, even)


def _trimmed(window: Window) -> Window:
    """The same pooling, without the taps that only ever meet padding."""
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
