"""LEAKY_RELU."""

from dataclasses import dataclass, replace
from functools import partial

from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.lookup import Rescale
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import Pointwise
from motelite.kernels.common.unary import Unary, UnaryOperands, coarsely_rescaled
from motelite.kernels.node import Node
from motelite.kernels.runtimes.rescaling import KernelVariant
from motelite.schema.tensor import Array


def quantized_leaky_relu(op: UnaryOperands, x: Array, alpha: float) -> Array | Rescale:
    if op.input.type in op.arithmetic.coarse_multiplier_types:
        return coarsely_rescaled(op, x, alpha)
    family, scales = KernelVariant("LEAKY_RELU", op.input.type), [op.input_scale, abs(alpha)]
    leak = op.arithmetic.requantization(family, scales, None, over=[op.output_scale])
    return replace(op.rescale(family.op), leak=leak, leak_sign=-1 if alpha < 0 else 1)


@dataclass
class LeakyRelu(Pointwise):
    alpha: float = 0.0

    types = ("float32", *QUANTIZED_TYPES)

    def lower(self, node: Node) -> Primitive:
        rule = partial(quantized_leaky_relu, alpha=self.alpha)
        return Unary("leaky_relu", rule, self.types, self.alpha).lower(node)


KERNELS = {"LEAKY_RELU": LeakyRelu()}
