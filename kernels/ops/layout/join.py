"""Ops that join tensors along an axis, or cut one into several."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels.checks import (
    QUANTIZED_TYPES,
    integer_of,
    integers_of,
    require,
    require_type,
    resolve_axis,
    scale_and_zero_point,
)
from motelite.kernels.fixed_point import round_half_away
from motelite.kernels.node import Node
from motelite.kernels.ops.layout.mover import (
    Mover,
    replace_axis,
    require_same_quantization,
    require_vector,
)
from motelite.kernels.primitives.copy import AdjustedJoin, Copy, Move, View
from motelite.kernels.requantization import Clamp, activation_bounds
from motelite.schema.tensor import Array, Shape, TensorSpec


def _parts(shape: Shape, axis: int, extents: Sequence[int]) -> list[View]:
    """A tensor cut along an axis into parts of these lengths."""
    whole = View.of(shape)
    edges = itertools.accumulate(extents, initial=0)
    return [whole.take(axis, range(start, stop)) for start, stop in itertools.pairwise(edges)]


def _joining(parts: Sequence[View]) -> list[Move]:
    return [Move(View.of(part.shape), part, source) for source, part in enumerate(parts)]


def _cutting(parts: Sequence[View]) -> list[Move]:
    return [Move.gather(part, target=target) for target, part in enumerate(parts)]


def _all_inputs(node: Node) -> tuple[TensorSpec, ...]:
    require(node.inputs, "has no inputs")
    return node.operands(len(node.inputs))


@dataclass
class Concatenation(Mover):
    """Only uint8 inputs are rescaled: int8 ones must match the output, and int16 is copied raw."""

    axis: int = 0
    fused_activation_function: str = "NONE"

    def configure(self, node: Node) -> list[TensorSpec]:
        inputs = _all_inputs(node)
        shapes = [x.shape or (1,) for x in inputs]  # scalars join into a vector
        axis = resolve_axis(self.axis, len(shapes[0]))
        for x, shape in zip(inputs, shapes, strict=True):
            require(
                x.rank == inputs[0].rank
                and replace_axis(shape, axis) == replace_axis(shapes[0], axis),
                f"{x} and {inputs[0]} may differ only along axis {axis}",
            )
        extents = [shape[axis] for shape in shapes]
        joined = replace_axis(shapes[0], axis, sum(extents))
        parts = _parts(joined, axis, extents)
        outputs = self.lower(node, [joined], _joining(parts))
        tables = tuple(
            (part, _rescaling_table(x, node.output))
            for x, part in zip(inputs, parts, strict=True)
            if x.size and _needs_rescaling(x, node.output)
        )
        bounds = self._bounds(node.output)
        if tables or bounds:
            self.primitive = AdjustedJoin(Copy(tuple(_joining(parts))), tables, bounds)
        return outputs

    def _bounds(self, output: TensorSpec) -> tuple[float, float] | None:
        activation = self.fused_activation_function
        if activation == "NONE":
            return None
        require_type(output, "float32", *QUANTIZED_TYPES)
        if output.type in QUANTIZED_TYPES:
            return activation_bounds(output, activation)
        clamp = Clamp.of(activation)
        return clamp.low, clamp.high


def _needs_rescaling(x: TensorSpec, output: TensorSpec) -> bool:
    if x.quantization is None or output.quantization is None or x.quantization.per_channel:
        return False
    if x.type == "int8":
        require_same_quantization(x, output)
    return x.type == "uint8" and not x.quantization.same_as(output.quantization)


def _rescaling_table(x: TensorSpec, output: TensorSpec) -> Array:
    """What each uint8 value becomes. Every step is rounded to float32."""
    scale, zero_point = scale_and_zero_point(x)
    output_scale, output_zero_point = scale_and_zero_point(output)
    ratio = np.float32(scale) * (1 / np.float32(output_scale))
    steps = round_half_away(np.arange(256, dtype=np.float32) * ratio - zero_point * ratio)
    require(np.isfinite(steps).all(), "the scales give a multiplier that is not finite")
    return np.asarray(np.clip(steps + output_zero_point, 0, 255), np.uint8)


@dataclass
class Pack(Mover):
    values_count: int = 0
    axis: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        first, *others = _all_inputs(node)
        node.operands(self.values_count)
        for x in others:
            require(x.shape == first.shape, f"{x} must have the shape of {first}")
        axis = resolve_axis(self.axis, first.rank + 1)
        shape = (*first.shape[:axis], self.values_count, *first.shape[axis:])
        return self.lower(node, [shape], _joining(_parts(shape, axis, [1] * self.values_count)))


@dataclass
class Unpack(Mover):
    num: int = 0
    axis: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        axis = resolve_axis(self.axis, x.rank)
        count = _part_count(node, self.num)
        require(x.shape[axis] == count, f"axis {axis} of {x} must have length {count}")
        shapes = [replace_axis(x.shape, axis)] * count
        return self.lower(node, shapes, _cutting(_parts(x.shape, axis, [1] * count)))


@dataclass
class Split(Mover):
    """Cut input 1 into equal parts. The axis is input 0."""

    num_splits: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        position, x = node.operands(2)
        count = _part_count(node, self.num_splits)
        axis = resolve_axis(integer_of(position), x.rank)
        extent, left_over = divmod(x.shape[axis], count)
        require(not left_over, f"axis {axis} of {x} does not divide into {count} equal parts")
        parts = _parts(x.shape, axis, [extent] * count)
        moves = [replace(move, source=1) for move in _cutting(parts)]
        return self.lower(node, [part.shape for part in parts], moves)


@dataclass
class SplitV(Mover):
    """Cut into parts of given lengths, of which one may be -1 for whatever is left."""

    num_splits: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        x, sizes, position = node.operands(3)
        require_vector(sizes, _part_count(node, self.num_splits))
        axis = resolve_axis(integer_of(position), x.rank)
        given = integers_of(sizes)
        rest = x.shape[axis] - sum(size for size in given if size != -1)
        extents = [rest if size == -1 else size for size in given]
        require(
            given.count(-1) <= 1 and min(extents) >= 0 and sum(extents) == x.shape[axis],
            f"axis {axis} of {x} does not divide into parts of {list(given)}",
        )
        parts = _parts(x.shape, axis, extents)
        return self.lower(node, [part.shape for part in parts], _cutting(parts))


def _part_count(node: Node, count: int) -> int:
    require(count > 0, f"asks for {count} parts, but must make at least one")
    return len(node.results(count))


KERNELS = {
    "CONCATENATION": Concatenation(),
    "PACK": Pack(),
    "SPLIT": Split(),
    "SPLIT_V": SplitV(),
    "UNPACK": Unpack(),
}
