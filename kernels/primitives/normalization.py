"""Dividing each float by the size of its neighbours. Those of one row are in softmax.py."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.softmax import Rowwise
from motelite.kernels.requantization import Clamp
from motelite.kernels.work import SWEEP
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class Standardization(Primitive):
    """output = clamp(d / sqrt(mean(d * d) + epsilon) * input 1 + input 2), with d = x - mean(x).

    x is input 0, read in `shape`. The means run along its axis 2, in float64. Unless `centres`,
    d is x itself and there is no input 2.
    """

    shape: Shape  # of four axes
    factor_axis: int  # along which inputs 1 and 2 lie, unless they hold one value
    epsilon: float
    centres: bool
    clamp: Clamp = Clamp()  # noqa: RUF009 (it is frozen)

    stage_fields = ("clamp",)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if 0 in self.shape:
            return
        x, out = inputs[0].reshape(self.shape), outputs[0].reshape(self.shape)
        along = [-1 if axis == self.factor_axis else 1 for axis in range(4)]
        mean = x.mean(2, np.float64, keepdims=True) if self.centres else 0
        squares = np.square(np.subtract(x, mean, out=out), out=out)
        size = np.sqrt(squares.mean(2, np.float64, keepdims=True) + self.epsilon)
        np.subtract(x, mean, out=out)
        out /= size.astype(np.float32)
        out *= inputs[1].reshape(along)
        if self.centres:
            out += inputs[2].reshape(along)
        self.clamp.apply(out, out)


@dataclass(frozen=True, eq=False)
class LocalResponse(Rowwise):
    """x * (bias + alpha * sum(x * x))**-beta, summed from `reach` before x to `reach` - 1 after."""

    reach: int
    bias: float
    alpha: float
    beta: float

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("float32", (self.rows, self.depth + 2 * self.reach))]

    @property
    def work(self) -> int:
        return SWEEP * self.rows * self.depth * 2 * self.reach

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        (squares,) = scratch
        squares.fill(0)
        np.square(x, out=squares[:, self.reach : self.reach + self.depth])
        windows = sliding_window_view(squares, self.depth, axis=-1)
        np.add.reduce(windows[:, : 2 * self.reach], axis=1, out=out)
        out *= self.alpha
        out += self.bias
        np.power(out, -self.beta, out=out)
        out *= x
