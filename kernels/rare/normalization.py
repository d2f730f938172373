"""LOCAL_RESPONSE_NORMALIZATION, and Circle's INSTANCE_NORM and RMS_NORM. All are float32."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.common.checks import require, require_rank, require_type
from motelite.kernels.common.cost import LOOP_COST
from motelite.kernels.common.params import Arrays
from motelite.kernels.common.rows import rows_and_depth
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Array, Shape, TensorSpec


class LocalResponseNormalization(Kernel):
    """x * (bias + alpha * sum(x * x))**-beta, summed over channels c - radius to c + radius."""

    radius: int = 0
    bias: float = 0.0
    alpha: float = 0.0
    beta: float = 0.0

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x, node.output)
        require_rank(x, 4)
        require(self.radius >= 0, f"radius {self.radius} must not be negative")
        depth = x.shape[-1]
        self._reach = min(self.radius, depth)
        self._window = 2 * self._reach + 1
        if node.arithmetic.lrn_omits_last_channel and self.radius < depth:
            node.warn("LiteRT's reference kernel leaves channel c + radius out of each sum")
            self._window -= 1
        self.scratch = [TensorSpec("float32", (*x.shape[:-1], depth + 2 * self._reach))]
        self.work = LOOP_COST * x.size * self._window
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x,), (out, squares) = inputs, outputs
        squares.fill(0)
        np.square(x, out=squares[..., self._reach : self._reach + x.shape[-1]])
        windows = sliding_window_view(squares, x.shape[-1], axis=-1)
        np.add.reduce(windows[..., : self._window, :], axis=-2, out=out)
        out *= self.alpha
        out += self.bias
        np.power(out, -self.beta, out=out)
        out *= x


class InstanceNorm(Kernel):
    """Circle's (x - mean) / sqrt(variance + epsilon) * gamma + beta, for each image and channel.

    x is [batch, height, width, channels] or [batch, channels, length].
    """

    epsilon: float = 0.0
    fused_activation_function: str = "NONE"

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        x, gamma, beta = node.operands(3)
        self.check_types(x, node.output)
        require_rank(x, 3, 4)
        _require_channel_values(x.shape[-1 if x.rank == 4 else 1], gamma, beta)
        self._clamp = Clamp.of(self.fused_activation_function)
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, gamma, beta), (out,) = inputs, outputs
        if not x.size:
            return
        axes, by_channel = ((1, 2), (-1,)) if x.ndim == 4 else ((2,), (-1, 1))
        np.subtract(x, x.mean(axes, np.float64, keepdims=True), out=out)
        out /= _root_mean_square(out, axes, self.epsilon)
        out *= gamma.reshape(by_channel)
        out += beta.reshape(by_channel)
        self._clamp.apply(out, out)


class RmsNorm(Kernel):
    """Circle's x / sqrt(mean(x * x) + epsilon) * gamma, along the last axis."""

    epsilon: float = 0.0

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        x, gamma = node.operands(2)
        self.check_types(x, node.output)
        _require_channel_values(rows_and_depth(x)[1], gamma)
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, gamma), (out,) = inputs, outputs
        if x.size:
            np.divide(x, _root_mean_square(x, (-1,), self.epsilon), out=out)
            out *= gamma.ravel()


def _root_mean_square(x: Array, axes: Shape, epsilon: float) -> Array:
    mean_square = np.square(x).mean(axes, np.float64, keepdims=True)
    return np.asarray(np.sqrt(mean_square + epsilon), np.float32)


def _require_channel_values(channels: int, *specs: TensorSpec) -> None:
    for spec in specs:
        require_type(spec, "float32")
        require(spec.size in (1, channels), f"{spec} must hold 1 or {channels} values")


KERNELS = {
    "LOCAL_RESPONSE_NORMALIZATION": LocalResponseNormalization(),
    "INSTANCE_NORM": InstanceNorm(),
    "RMS_NORM": RmsNorm(),
}
