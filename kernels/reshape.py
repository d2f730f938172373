"""RESHAPE, SQUEEZE and EXPAND_DIMS: the same values in another shape."""

import math

from motelite.kernels.common.checks import integer_of, integers_of, require, resolve_axis
from motelite.kernels.common.copy import Move
from motelite.kernels.common.data_movement import DataMovement
from motelite.kernels.kernel import Node
from motelite.schema.errors import OpError
from motelite.schema.tensor import Shape, TensorSpec


class Reshape(DataMovement):
    """The shape is input 1 if that is an int32 vector, else the option, else the declared one."""

    new_shape: tuple[int, ...] = ()

    def configure(self, node: Node) -> list[TensorSpec]:
        x, shape_input = node.operands(1, optional=1)
        requested = _scalar_if_legacy(node.output.shape, x)
        # The declared shape no longer fits once an input has been resized.
        if not node.arithmetic.trusts_output_shape or _fit(requested, x.size) is None:
            requested = self._requested(node, x, shape_input)
            node.limits.check("rank", len(requested), "the rank of the new shape")
        shape = _fit(requested, x.size)
        if shape is None:
            raise OpError(f"{x} cannot take the shape {list(requested)}")
        return self.lower(node, [shape], [Move.whole(x.size)])

    def _requested(self, node: Node, x: TensorSpec, shape_input: TensorSpec) -> Shape:
        if shape_input.rank == 1 and shape_input.type == "int32":
            return integers_of(shape_input)
        if self.new_shape or x.size == 1:
            return _scalar_if_legacy(self.new_shape, x)
        return node.output.shape


def _scalar_if_legacy(shape: Shape, x: TensorSpec) -> Shape:
    """Old converters wrote a scalar's shape as [0]."""
    return () if shape == (0,) and x.size else shape


def _fit(shape: Shape, size: int) -> Shape | None:
    """The shape with its -1 inferred, or None if it cannot hold `size` values."""
    if shape.count(-1) > 1 or min(shape, default=0) < -1:
        return None
    known = math.prod(extent for extent in shape if extent > 0)
    fitted = tuple(size // known if extent == -1 else extent for extent in shape)
    return fitted if math.prod(fitted) == size else None


class Squeeze(DataMovement):
    squeeze_dims: tuple[int, ...] = ()  # If it is empty, every axis of length 1 goes.

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        single = {axis for axis, extent in enumerate(x.shape) if extent == 1}
        dropped = {resolve_axis(axis, x.rank) for axis in self.squeeze_dims} or single
        require(dropped <= single, f"axes {sorted(dropped - single)} of {x} are not of length 1")
        shape = tuple(extent for axis, extent in enumerate(x.shape) if axis not in dropped)
        return self.lower(node, [shape], [Move.whole(x.size)])


class ExpandDims(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, position = node.operands(2)
        axis = resolve_axis(integer_of(position), x.rank + 1)
        return self.lower(node, [(*x.shape[:axis], 1, *x.shape[axis:])], [Move.whole(x.size)])


KERNELS = {"EXPAND_DIMS": ExpandDims(), "RESHAPE": Reshape(), "SQUEEZE": Squeeze()}
