"""CONCATENATION: joins its inputs along an axis.

Only uint8 inputs are requantized, as in the runtimes. Others must be quantized like the output.
"""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    require,
    require_type,
    resolve_axis,
    scale_and_zero_point,
)
from motelite.kernels.common.copy import Copy, Move, View
from motelite.kernels.common.data_movement import (
    DataMovement,
    replace_axis,
    require_same_quantization,
)
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.kernels.quantization.requantization import output_range
from motelite.kernels.split import split_views
from motelite.schema.tensor import Array, TensorSpec


class ConcatenationParams(Primitive):
    """For an op that is more than a Copy: it requantizes by tables, or has an activation."""

    join: Copy
    tables: tuple[tuple[View, Array], ...]
    bounds: tuple[float, float] | None

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        self.join.execute(inputs, outputs)
        for part, table in self.tables:
            values = part.on(outputs[0])
            values[...] = table[values]
        if self.bounds is not None:
            np.clip(outputs[0], *self.bounds, out=outputs[0])


class Concatenation(DataMovement):
    axis: int = 0
    fused_activation_function: str = "NONE"

    requantized_types = ("uint8",)

    def configure(self, node: Node) -> list[TensorSpec]:
        inputs = node.operands(max(len(node.inputs), 1))
        shapes = [x.shape or (1,) for x in inputs]  # Scalars join into a vector.
        axis = resolve_axis(self.axis, len(shapes[0]))
        for x, shape in zip(inputs, shapes, strict=True):
            require(
                x.rank == inputs[0].rank
                and replace_axis(shape, axis) == replace_axis(shapes[0], axis),
                f"{x} and {inputs[0]} may differ only along axis {axis}",
            )
        extents = [shape[axis] for shape in shapes]
        joined = replace_axis(shapes[0], axis, sum(extents))
        parts = split_views(joined, axis, extents)
        tables = tuple(
            (part, table)
            for x, part in zip(inputs, parts, strict=True)
            if x.size and (table := _requantization_table(x, node.output)) is not None
        )
        outputs = self.lower(node, [joined], join_moves(parts))
        bounds = None
        if self.fused_activation_function != "NONE":
            require_type(node.output, "float32", *QUANTIZED_TYPES)
            bounds = output_range(node.output, self.fused_activation_function)
        if tables or bounds:
            self.params = ConcatenationParams(Copy(tuple(join_moves(parts))), tables, bounds)
        return outputs


def join_moves(parts: Sequence[View]) -> list[Move]:
    """Moves that write input i into part i of the output."""
    return [Move(View.of(part.shape), part, source) for source, part in enumerate(parts)]


def _requantization_table(x: TensorSpec, output: TensorSpec) -> Array | None:
    """What each uint8 value becomes, if any changes. Every operation is rounded to float32."""
    if x.quantization is None or output.quantization is None or x.quantization.per_channel:
        return None
    if x.type == "int8":
        require_same_quantization(x, output)
    if x.type != "uint8" or x.quantization.same_as(output.quantization):
        return None
    scale, zero_point = scale_and_zero_point(x)
    output_scale, output_zero_point = scale_and_zero_point(output)
    ratio = np.float32(scale) * (1 / np.float32(output_scale))
    values = round_half_away(np.arange(256, dtype=np.float32) * ratio - zero_point * ratio)
    require(np.isfinite(values).all(), "the scales give a multiplier that is not finite")
    return np.asarray(np.clip(values + output_zero_point, 0, 255), np.uint8)


KERNELS = {"CONCATENATION": Concatenation()}
