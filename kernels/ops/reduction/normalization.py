"""Ops that divide each value by the size of its neighbours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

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
from motelite.kernels.primitives.normalization import LocalResponse, Standardization
from motelite.kernels.primitives.softmax import FloatUnitRows, UnitRows8
from motelite.kernels.requantization import Clamp
from motelite.schema.tensor import TensorSpec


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
            require_quantization(node, 1 / 128, middle, only_warn=x.type == "int8")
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
        reach = min(self.radius, x.shape[-1])
        self.primitive = LocalResponse(*rows_and_depth(x), reach, self.bias, self.alpha, self.beta)
        return [node.output.with_shape(x.shape)]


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
        if x.rank == 4:
            shape, axis = (x.shape[0], 1, math.prod(x.shape[1:3]), x.shape[3]), 3
        else:
            shape, axis = (x.shape[0], x.shape[1], x.shape[2], 1), 1
        _require_channel_values(shape[axis], gamma, beta)
        clamp = Clamp.of(self.fused_activation_function)
        self.primitive = Standardization(shape, axis, self.epsilon, centres=True, clamp=clamp)
        return [node.output.with_shape(x.shape)]


@dataclass
class RmsNorm(Kernel):
    """Circle's x / sqrt(mean(x * x) + epsilon) * gamma, along the last axis."""

    epsilon: float = 0.0

    types = ("float32",)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, gamma = node.operands(2)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        rows, depth = rows_and_depth(x)
        _require_channel_values(depth, gamma)
        self.primitive = Standardization((rows, 1, depth, 1), 2, self.epsilon, centres=False)
        return [node.output.with_shape(x.shape)]


def _require_channel_values(channels: int, *specs: TensorSpec) -> None:
    for spec in specs:
        require_type(spec, "float32")
        require(spec.size in (1, channels), f"{spec} must hold 1 or {channels} values")


KERNELS = {
    "L2_NORMALIZATION": L2Normalization(),
    "LOCAL_RESPONSE_NORMALIZATION": LocalResponseNormalization(),
    "INSTANCE_NORM": InstanceNorm(),
    "RMS_NORM": RmsNorm(),
}
