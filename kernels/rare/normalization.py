"""LOCAL_RESPONSE_NORMALIZATION, and Circle's INSTANCE_NORM and RMS_NORM. All are float32."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.common.checks import require, require_rank, require_type
from motelite.kernels.common.cost import SWEEP
from motelite.kernels.common.params import Arrays, Params, Primitive
from motelite.kernels.common.rows import rows_and_depth
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class LrnParams(Params):
    """The input is read as [rows, depth]. A sum has `window` channels, from `reach` before x."""

    rows: int
    depth: int
    reach: int
    bias: float
    alpha: float
    beta: float
    window: int

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("float32", (self.rows, self.depth + 2 * self.reach))]

    @property
    def work(self) -> int:
        return SWEEP * self.rows * self.depth * self.window


class LocalResponseNormalization(Kernel):
    """x * (bias + alpha * sum(x * x))**-beta, summed over channels c - radius to c + radius."""

    radius: int = 0
    bias: float = 0.0
    alpha: float = 0.0
    beta: float = 0.0

    types = ("float32",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x, node.output)
        require_rank(x, 4)
        require(self.radius >= 0, f"radius {self.radius} must not be negative")
        reach = min(self.radius, x.shape[-1])
        window = 2 * reach + 1
        if node.arithmetic.lrn_omits_last_channel and self.radius < x.shape[-1]:
            node.warn("LiteRT's reference kernel leaves channel c + radius out of each sum")
            window -= 1
        coefficients = (self.bias, self.alpha, self.beta)
        self.params: LrnParams = LrnParams(*rows_and_depth(x), reach, *coefficients, window)
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params, squares = self.params, outputs[1]
        x, out = (array.reshape(params.rows, params.depth) for array in (inputs[0], outputs[0]))
        squares.fill(0)
        np.square(x, out=squares[:, params.reach : params.reach + params.depth])
        windows = sliding_window_view(squares, params.depth, axis=-1)
        np.add.reduce(windows[:, : params.window], axis=1, out=out)
        out *= params.alpha
        out += params.bias
        np.power(out, -params.beta, out=out)
        out *= x


@dataclass(frozen=True, eq=False)
class NormalizationParams(Primitive):
    """output = clamp(d / sqrt(mean(d * d) + epsilon) * input 1 + input 2), with d = x - mean(x).

    x is input 0, read in `shape`. The means run along its axis 2, in float64. Unless `centres`,
    d is x itself and there is no input 2.
    """

    shape: Shape  # of four axes
    factor_axis: int  # along which inputs 1 and 2 lie, unless they hold one value
    epsilon: float
    centres: bool
    clamp: Clamp = Clamp()  # noqa: RUF009 (it is frozen)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if 0 in self.shape:
            return
        x, out = inputs[0].reshape(self.shape), outputs[0].reshape(self.shape)
        along = [-1 if axis == self.factor_axis else 1 for axis in range(4)]
        mean = x.mean(2, np.float64, keepdims=True) if self.centres else 0
        squares = np.square(np.subtract(x, mean, out=out), out=out)
        deviation = np.sqrt(squares.mean(2, np.float64, keepdims=True) + self.epsilon)
        np.subtract(x, mean, out=out)
        out /= deviation.astype(np.float32)
        out *= inputs[1].reshape(along)
        if self.centres:
            out += inputs[2].reshape(along)
        self.clamp.apply(out, out)


class InstanceNorm(Kernel):
    """Circle's (x - mean) / sqrt(variance + epsilon) * gamma + beta, for each image and channel.

    x is [batch, height, width, channels] or [batch, channels, length].
    """

    epsilon: float = 0.0
    fused_activation_function: str = "NONE"

    types = ("float32",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, gamma, beta = node.operands(3)
        self.check_types(x, node.output)
        require_rank(x, 3, 4)
        if x.rank == 4:
            shape, axis = (x.shape[0], 1, math.prod(x.shape[1:3]), x.shape[3]), 3
        else:
            shape, axis = (x.shape[0], x.shape[1], x.shape[2], 1), 1
        _require_channel_values(shape[axis], gamma, beta)
        clamp = Clamp.of(self.fused_activation_function)
        self.params = NormalizationParams(shape, axis, self.epsilon, centres=True, clamp=clamp)
        return [node.output.with_shape(x.shape)]


class RmsNorm(Kernel):
    """Circle's x / sqrt(mean(x * x) + epsilon) * gamma, along the last axis."""

    epsilon: float = 0.0

    types = ("float32",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, gamma = node.operands(2)
        self.check_types(x, node.output)
        rows, depth = rows_and_depth(x)
        _require_channel_values(depth, gamma)
        self.params = NormalizationParams((rows, 1, depth, 1), 2, self.epsilon, centres=False)
        return [node.output.with_shape(x.shape)]


def _require_channel_values(channels: int, *specs: TensorSpec) -> None:
    for spec in specs:
        require_type(spec, "float32")
        require(spec.size in (1, channels), f"{spec} must hold 1 or {channels} values")


KERNELS = {
    "LOCAL_RESPONSE_NORMALIZATION": LocalResponseNormalization(),
    "INSTANCE_NORM": InstanceNorm(),
    "RMS_NORM": RmsNorm(),
}
