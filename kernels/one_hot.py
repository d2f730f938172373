"""ONE_HOT: expands each index into a vector of `depth` values.

    output[outer, d, inner] = on_value if indices[outer, inner] == d else off_value

An index that is negative, or not below `depth`, gives a vector that is all `off_value`. The two
values are copied bit for bit, so float, int8 and int16 tensors all take the same path.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import integer_of, require, require_scalar, require_type
from motelite.kernels.common.data_movement import DataMovement
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node
from motelite.kernels.runtimes import DEFAULT, Arithmetic
from motelite.schema.tensor import Array, TensorSpec


class OneHotParams(Params):
    """The indices are read as [outer, inner], and the output as [outer, depth, inner]."""

    outer: int
    depth: int
    inner: int


@dataclass
class OneHot(DataMovement):
    """`OneHot(axis)(indices, depth, on_value, off_value)`. An axis of -1 is the last.

    >>> OneHot()([2, 0, 7], 3, 1, 0).tolist()
    [[0, 0, 1], [1, 0, 0], [0, 0, 0]]
    """

    axis: int = -1

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, depth_input, on_value, off_value = node.operands(4)
        require_type(indices, "int32", "int64")
        self.check_copy(node, on_value, off_value, node.output)
        require_scalar(on_value, off_value)
        rank = indices.rank
        require(-1 <= self.axis <= rank, f"axis {self.axis} is outside -1 to {rank}")
        depth = integer_of(depth_input)
        require(depth >= 0, f"depth {depth} must not be negative")

        axis = rank if self.axis == -1 else self.axis
        before, after = indices.shape[:axis], indices.shape[axis:]
        self.params: OneHotParams = OneHotParams(math.prod(before), depth, math.prod(after))
        return [node.check_size(node.output.with_shape((*before, depth, *after)))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params, (indices, _, on_value, off_value) = self.params, inputs
        indices = indices.reshape(params.outer, params.inner)
        output = outputs[0].reshape(params.outer, params.depth, params.inner)
        # Writing only the hits is much faster than comparing each index with every d.
        output[...] = off_value.reshape(())
        outer, inner = np.nonzero((indices >= 0) & (indices < params.depth))
        output[outer, indices[outer, inner], inner] = on_value.reshape(())

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        return super().default_outputs(inputs[2:])

    def __call__(
        self,
        *inputs: ArrayLike | TensorSpec | None,
        outputs: Sequence[TensorSpec] | None = None,
        arithmetic: str | Arithmetic = DEFAULT,
    ) -> Array | tuple[Array, ...]:
        """A Python scalar for on_value or off_value takes the output's or the other's dtype."""
        values = inputs[2:]
        typed = [each for each in (*(outputs or ()), *values) if type(each) not in (int, float)]
        dtype = np.dtype("float32" if float in map(type, values) else "int32")
        if typed:
            dtype = (typed[0] if isinstance(typed[0], TensorSpec) else np.asarray(typed[0])).dtype
        arrays = (_cast(each, dtype) if type(each) in (int, float) else each for each in values)
        return super().__call__(*inputs[:2], *arrays, outputs=outputs, arithmetic=arithmetic)


def _cast(number: object, dtype: np.dtype[np.generic]) -> Array:
    with np.errstate(all="ignore"):
        value = np.asarray(number).astype(dtype)
    require(dtype.kind in "fc" or value == number, f"{number!r} is not a value of type {dtype}")
    return value


KERNELS = {"ONE_HOT": OneHot()}
