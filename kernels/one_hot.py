"""ONE_HOT: turns each index into a vector that is `on` at that index and `off` elsewhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import integer_of, require, require_type
from motelite.kernels.common.data_movement import DataMovement
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.node import Node
from motelite.kernels.runtimes import Arithmetic
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class OneHotParams(Params):
    """The indices are read as [outer, inner], and the output as [outer, depth, inner]."""

    outer: int
    depth: int
    inner: int


_Operand = ArrayLike | TensorSpec | None


@dataclass
class OneHot(DataMovement):
    """`OneHot(axis)(indices, depth, on, off)` inserts an axis of length `depth`; -1 puts it last.

    Along it, the value is `on` at the position that the index names and `off` elsewhere. An index
    that is negative or too large gives a line that is all `off`. Stored values are copied
    unchanged, so they may be quantized. A plain Python number as `on` or `off` takes the type of
    the output or of the other value; if neither has one, they are float32 or int32.
    """

    axis: int = -1

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, depth_input, on, off = node.operands(4)
        require_type(indices, "int32", "int64")
        self.check_types(node, on, off, node.output)
        for value in (on, off):
            require(value.size == 1, f"{value} must hold one value")
        rank = indices.rank
        require(-1 <= self.axis <= rank, f"axis {self.axis} is outside -1 to {rank}")
        depth = integer_of(depth_input)
        require(depth >= 0, f"depth {depth} must not be negative")
        axis = rank if self.axis == -1 else self.axis
        before, after = indices.shape[:axis], indices.shape[axis:]
        self.params: OneHotParams = OneHotParams(math.prod(before), depth, math.prod(after))
        return [node.check_size(node.output.with_shape((*before, depth, *after)))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params, (indices, _, on, off) = self.params, inputs
        indices = indices.reshape(params.outer, params.inner)
        output = outputs[0].reshape(params.outer, params.depth, params.inner)
        output[...] = off.reshape(())
        outer, inner = np.nonzero((indices >= 0) & (indices < params.depth))
        output[outer, indices[outer, inner], inner] = on.reshape(())

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        return super().default_outputs(inputs[2:])

    def __call__(
        self,
        *inputs: _Operand,
        outputs: Sequence[TensorSpec] | None = None,
        arithmetic: str | Arithmetic = "default",
    ) -> Array | tuple[Array, ...]:
        dtype = _value_type([*(outputs or ()), *inputs[2:]])
        values = (_stored(value, dtype) if _is_plain(value) else value for value in inputs[2:])
        return super().__call__(*inputs[:2], *values, outputs=outputs, arithmetic=arithmetic)


def _is_plain(value: _Operand) -> bool:
    return type(value) in (int, float)


def _value_type(values: Sequence[_Operand]) -> np.dtype[np.generic]:
    for value in values:
        if not _is_plain(value):
            return (value if isinstance(value, TensorSpec) else np.asarray(value)).dtype
    return np.dtype("float32" if float in map(type, values) else "int32")


def _stored(number: _Operand, dtype: np.dtype[np.generic]) -> Array:
    with np.errstate(all="ignore"):
        stored = np.asarray(number).astype(dtype)
    require(dtype.kind in "fc" or stored == number, f"{number!r} is not a value of type {dtype}")
    return stored


KERNELS = {"ONE_HOT": OneHot()}
