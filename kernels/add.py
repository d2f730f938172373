"""ADD, SUB."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from motelite.kernels.common.binary import Binary, scales_and_zero_points
from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.elementwise import (
    QuantizedBinary,
)
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.common.pointwise import power_of_two, vectorized_with_tail
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.runtimes.known_bugs import TRUE_RESULT
from motelite.kernels.runtimes.overflow import expect_fraction
from motelite.kernels.runtimes.rescaling import KernelVariant, Scales
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class QuantizedAdd(QuantizedBinary):
    """accumulator = rescales[0](x0 << left_shift) + or - rescales[1](x1 << left_shift).

    The rescales are bare, with one multiplier each, of at most 1.
    """

    left_shift: int
    rescales: tuple[Requantization, Requantization]
    subtract: bool = False

    stage_fields = ("rescales", "output")

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [*super().scratch, TensorSpec("int8", self.shape or (1,))]

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        first, second, spare = self._centre(inputs, scratch)
        for term, rescale in zip((first, second), self.rescales, strict=True):
            term <<= self.left_shift
            rescale.apply(term, spare)
        (np.subtract if self.subtract else np.add)(first, second, out=first)
        return first


@dataclass
class Add(Binary):
    pot_scale_int16: bool = False

    op, operation = "ADD", "add"

    def lower(self, node: Node) -> Primitive:
        is_int32_add = (self.op, node.output.type) == ("ADD", "int32")
        if is_int32_add and not node.arithmetic.activates_int32_add:
            return NamedFunction("add")
        return super().lower(node)

    def lower_quantized(self, node: Node) -> Primitive:
        may_shift = self.pot_scale_int16 and node.arithmetic.shifts_power_of_two_inputs
        if may_shift and (shifting := self._by_shifting(node)):
            return shifting
        kind = node.output.type
        if kind in node.arithmetic.whole_factor_add_types:
            return self._by_whole_factors(node)
        lower = partial(self.on_common_scale, left_shift=15 if kind == "int16" else 20)
        lanes = node.arithmetic.rescaling(KernelVariant(self.op, kind, "input")).lanes
        if lanes > 1 and any(x.size != node.output.size for x in node.inputs):
            return lower(replace(node, arithmetic=node.arithmetic.for_leftovers))
        return vectorized_with_tail(node, lanes, lower)

    def _by_whole_factors(self, node: Node) -> QuantizedAdd:
        """Each input's scale, in output steps, is rounded to the 21 bits that the larger has."""
        (*scales, output), zero_points = scales_and_zero_points(node)
        ratios, bits = np.array(scales, np.float32) / np.float32(output), 21
        shift = bits - math.frexp(ratios.max())[1]
        # The inputs are shifted left by all of those bits, so these rescalings lose nothing.
        first, second = (
            Requantization.of(round(math.ldexp(ratio, shift)) / 2**bits, Rounding.SINGLE)
            for ratio in ratios
        )
        stage = self.stage(node, 2.0**-shift, form="output", over=[1.0])
        subtract = self.op != "ADD"
        return QuantizedAdd(stage, node.output.shape, zero_points, bits, (first, second), subtract)

    def on_common_scale(self, node: Node, left_shift: int, power: int = 1) -> QuantizedAdd:
        """Inputs go to twice the larger scale. The last stage expects their sum to `power`."""
        scales, _ = scales_and_zero_points(node)
        common = 2 * max(scales[:2])
        stage = self.stage(node, *[common / 2**left_shift] * power, form="output")
        if power == 1:
            expect_fraction(node, stage.real.item())
        return self._sum(node, "input", scales, common, left_shift, stage)

    def _by_shifting(self, node: Node) -> QuantizedAdd | None:
        """The int16 form in which one input has the output's scale, and the other is 2**k finer."""
        scales, _ = scales_and_zero_points(node)
        first, second, output = map(power_of_two, scales)
        if node.output.type != "int16" or first is None or second is None:
            return None
        broadcasts = any(x.size != node.output.size for x in node.inputs)
        if max(first, second) != output or (broadcasts and self.op == "ADD"):
            return None
        if abs(first - second) >= 16:
            node.warn(f"LiteRT cannot shift an int16 by {abs(first - second)} bits; {TRUE_RESULT}")
        # Doubled values make the first of the two roundings exact, which leaves a rounding shift.
        stage = self.stage(node, scales[2], form="shifted")
        return self._sum(node, "shifted", [2.0**first, 2.0**second], 2.0 ** (output + 1), 1, stage)

    def _sum(
        self, node: Node, form: str, scales: Scales, into: float, shift: int, stage: Requantization
    ) -> QuantizedAdd:
        ask = partial(
            node.arithmetic.requantization, KernelVariant(self.op, node.output.type, form)
        )
        rescales = ask(scales[:1], None, over=[into]), ask(scales[1:2], None, over=[into])
        zero_points, subtract = scales_and_zero_points(node)[1], self.op != "ADD"
        return QuantizedAdd(stage, node.output.shape, zero_points, shift, rescales, subtract)


class Sub(Add):
    types = ("float32", *QUANTIZED_TYPES, "int32", "int64")
    op, operation = "SUB", "subtract"


KERNELS = {"ADD": Add(), "SUB": Sub()}
