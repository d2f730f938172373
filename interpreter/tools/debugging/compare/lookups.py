"""Recovers the rescaling that a table was worked out from, so that it too can be varied."""

from dataclasses import dataclass

import numpy as np

from motelite.interpreter.graph import Step
from motelite.kernels.checks import scale_and_zero_point
from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.lookup import Lookup
from motelite.kernels.requantization import Requantization
from motelite.schema.tensor import Array

_CLAMPS = ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")  # named as the fused activations are


@dataclass(frozen=True, eq=False)
class Rescaling(Primitive):
    """One stage for the values above the input's zero point, and one for those below."""

    input_zero_point: int
    positive: Requantization
    negative: Requantization
    negative_sign: int

    def __call__(self, stored: Array) -> Array:
        x = stored.astype(np.int64) - self.input_zero_point
        return np.where(x >= 0, self.positive(x), self.negative(self.negative_sign * x))

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = self(inputs[0])


def rescaling_behind(lookup: Lookup, step: Step) -> Rescaling | None:
    """It is believed only if it gives the kernel's own table, entry for entry."""
    name, x, output = step.op.name, step.inputs[0], step.outputs[0]
    slopes = {"QUANTIZE": 1, "ABS": -1, "LEAKY_RELU": step.op.options.get("alpha", 0)}
    if name not in (*slopes, *_CLAMPS):
        return None
    slope, activation = (1, name) if name in _CLAMPS else (slopes[name], "NONE")
    (input_scale, zero_point), (output_scale, _) = map(scale_and_zero_point, (x, output))
    positive, negative = (
        Requantization.to(output, input_scale * factor / output_scale, activation)
        for factor in (1, abs(slope))
    )
    found = Rescaling(zero_point, positive, negative, -1 if slope < 0 else 1)
    return found if np.array_equal(Lookup.of(found, x, output).table, lookup.table) else None
