"""Ops that divide each value by the size of its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.checks import (
    require,
    require_rank,
    require_same_type,
    require_type,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.reduction.rows import require_quantization, rows_and_depth
from motelite.kernels.primitives import Arrays
from motelite.kernels.primitives.softmax import FloatUnitRows, UnitRows8
from motelite.kernels.requantization import Clamp
from motelite.kernels.work import SWEEP
from motelite.schema.tensor import Array, TensorSpec


@dataclass
class L2Normalization(Kernel):
    """x / sqrt(sum(x * x)) along the last axis."""

    fused_activation_function: str = "NONE"

    types = ("float32", "int8", "uint8")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (x,) = node.operands(1)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        activation = self.fused_activation_function
        require(activation == "NONE", f"fused activation {activation} is not supported")
        if x.type == "float32":
            self.primitive = FloatUnitRows(*rows_and_depth(x))
        else:
            middle = type_range(x)[0] + 128
            require_quantization(node.output, 1 / 128, middle, only_warn=x.type == "int8")
            _, zero_point = scale_and_zero_point(x)
            early_bits = 7 if x.type == "uint8" else 0
            self.primitive = UnitRows8(*rows_and_depth(x), zero_point, middle, early_bits)
        return [node.output.with_shape(x.shape)]


@dataclass
class LocalResponseNormalization(Kernel):
    """x * (bias + alpha * sum(x * x))**-beta, summed over channels c - radius to c + radius - 1.

    That is LiteRT's reference kernel. Its default kernel also counts channel c + radius.
    """

    radius: int = 0
    bias: float = 0.0
    alpha: float = 0.0
    beta: float = 0.0

    types = ("float32",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (x,) = node.operands(1)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        require_rank(x, 4)
        require(self.radius >= 0, f"radius {self.radius} must not be negative")
        *pixels, depth = x.shape
        self._reach = min(self.radius, depth)
        self.scratch = [TensorSpec("float32", (*pixels, depth + 2 * self._reach))]
        self.work = SWEEP * x.size * 2 * self._reach
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x,), (out, squares) = inputs, outputs
        if not x.size:
            return
        depth = x.shape[-1]
        squares.fill(0)
        np.square(x, out=squares[..., self._reach : self._reach + depth])
        windows = sliding_window_view(squares, depth, axis=-1)
        np.add.reduce(windows[..., : 2 * self._reach, :], axis=-2, out=out)
        out *= self.alpha
        out += self.bias
        np.power(out, -self.beta, out=out)
        out *= x


@dataclass
class InstanceNorm(Kernel):
    """Circle's (x - mean) / sqrt(variance + epsilon) * gamma + beta, for each image and channel.

    x is [batch, height, width, channels] or [batch, channels, length].
    """

    epsilon: float = 0.0
    fused_activation_function: str = "NONE"

    types = ("float32",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, gamma, beta = node.operands(3)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        require_rank(x, 3, 4)
        channel_axis = 3 if x.rank == 4 else 1
        self._axes = tuple(axis for axis in range(1, x.rank) if axis != channel_axis)
        _require_channel_values(x.shape[channel_axis], gamma, beta)
        self._along_channels = [-1 if axis == channel_axis else 1 for axis in range(x.rank)]
        self._clamp = Clamp.of(self.fused_activation_function)
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, gamma, beta), (out,) = inputs, outputs
        if not x.size:
            return
        mean = x.mean(self._axes, np.float64, keepdims=True)
        deviation = _root_mean_square(np.subtract(x, mean, out=out), self._axes, self.epsilon, out)
        np.subtract(x, mean, out=out)
        out /= deviation
        out *= gamma.reshape(self._along_channels)
        out += beta.reshape(self._along_channels)
        self._clamp.apply(out, out)


@dataclass
class RmsNorm(Kernel):
    """Circle's x / sqrt(mean(x * x) + epsilon) * gamma, along the last axis."""

    epsilon: float = 0.0

    types = ("float32",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, gamma = node.operands(2)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        _require_channel_values(rows_and_depth(x)[1], gamma)
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, gamma), (out,) = inputs, outputs
        if x.size:
            np.divide(x, _root_mean_square(x, (-1,), self.epsilon, spare=out), out=out)
            out *= gamma.reshape(-1)


def _require_channel_values(channels: int, *specs: TensorSpec) -> None:
    for spec in specs:
        require_type(spec, "float32")
        require(spec.size in (1, channels), f"{spec} must hold 1 or {channels} values")


def _root_mean_square(values: Array, axes: tuple[int, ...], epsilon: float, spare: Array) -> Array:
    mean_square = np.square(values, out=spare).mean(axes, np.float64, keepdims=True)
    return np.asarray(np.sqrt(mean_square + epsilon), np.float32)


KERNELS = {
    "L2_NORMALIZATION": L2Normalization(),
    "LOCAL_RESPONSE_NORMALIZATION": LocalResponseNormalization(),
    "INSTANCE_NORM": InstanceNorm(),
    "RMS_NORM": RmsNorm(),
}
