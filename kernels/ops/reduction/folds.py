"""The reductions that always run in NumPy. Each collapses `axes` of input 0."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.requantization import Requantization
from motelite.kernels.work import STEP
from motelite.schema.tensor import Array, TensorSpec


def identity_of(combine: np.ufunc, spec: TensorSpec) -> Array:
    """What combining no values gives. For a float maximum the runtimes stop short of infinity."""
    if combine.identity is not None:
        return np.array(combine.identity, spec.dtype)
    if spec.type == "bool":
        return np.array(combine is np.fmin)
    limits = np.finfo(spec.dtype) if spec.dtype.kind == "f" else np.iinfo(spec.dtype)
    return np.array(limits.max if combine is np.fmin else limits.min, spec.dtype)


@dataclass(frozen=True, eq=False)
class Fold(Primitive):
    combine: np.ufunc
    axes: tuple[int, ...]
    identity: Array

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, out = inputs[0], outputs[0]
        keep_dims = out.ndim == x.ndim
        self.combine.reduce(x, self.axes, out.dtype, out, keepdims=keep_dims, initial=self.identity)


@dataclass(frozen=True, eq=False)
class IntegerSum(Primitive):
    """The sum in 64 bits, divided toward zero, then wrapped into the output's type."""

    axes: tuple[int, ...]
    divisor: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        sums = inputs[0].sum(self.axes, np.int64).reshape(-1)
        outputs[0].reshape(-1)[...] = (sums - np.fmod(sums, self.divisor)) // self.divisor


@dataclass(frozen=True, eq=False)
class QuantizedProduct(Primitive):
    """Multiplies `count` factors in order, rescaling after each step and once more at the end."""

    output: Requantization
    axes: tuple[int, ...]
    count: int
    input_zero_point: int

    stage_fields = ("output",)

    @property
    def work(self) -> int:
        return STEP * self.count

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        out = outputs[0].reshape(-1)
        if not out.size:
            return
        leading = np.moveaxis(inputs[0], self.axes, range(len(self.axes)))
        factors = leading.reshape(self.count, out.size).astype(np.int64) - self.input_zero_point
        stage = self.output
        step = Requantization.of(stage.real, stage.rounding, stage.accumulator_bits)
        product = factors[0]
        # Each step rounds the one before, so only the outputs can be worked on together.
        for factor in factors[1:]:
            product = step(product * factor)
        stage.apply(product, out)
