"""Resizing images. Positions are worked out in the runtimes' own number formats."""

from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels.arithmetic.corrections import TRUE_RESULT
from motelite.kernels.checks import require, require_rank
from motelite.kernels.fixed_point import round_half_away
from motelite.kernels.node import Node
from motelite.kernels.ops.layout.mover import Mover, extents_of, require_vector
from motelite.kernels.primitives.bilinear import ONE, SUM_TYPES, Bilinear, FineBilinear, Taps
from motelite.kernels.primitives.copy import NearestPixels, View
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True)
class _Axis:
    """One axis of an image, and where along it each of the output's values lies."""

    extent: int
    new_extent: int
    align_corners: bool
    half_pixel_centers: bool
    fixed_point: bool = False  # `nearest` steps by a number with 16 fraction bits

    @property
    def _ratio(self) -> tuple[int, int]:
        """So many input pixels span the same length as so many output pixels."""
        if self.align_corners and self.new_extent > 1:
            return self.extent - 1, self.new_extent - 1
        return self.extent, self.new_extent

    @property
    def repeats(self) -> int:
        """How often `nearest` repeats each value, if that is a power of two, or else 0.

        With other factors, float32 rounding can make the runs uneven.
        """
        factor, left_over = divmod(self.new_extent, self.extent)
        drifts = self.fixed_point and self.new_extent * factor > 2**16
        is_even = factor.bit_count() == 1 and not (left_over or self.align_corners or drifts)
        return factor if is_even else 0

    @property
    def nearest(self) -> Array:
        if self.fixed_point:
            step = (self.extent << 16) // self.new_extent + 1
            return self._inside(np.arange(self.new_extent) * step >> 16)
        positions = self._scaled_centres()
        return self._inside((round_half_away if self.align_corners else np.floor)(positions))

    @property
    def float_taps(self) -> Taps:
        positions = self._scaled_centres() - np.float32(self.half_pixel_centers / 2)
        before, after = self._inside(np.floor(positions)), self._inside(np.ceil(positions))
        fractions = positions - before.astype(np.float32)
        return Taps(np.array([before, after]), np.array([1 - fractions, fractions]))

    @property
    def fixed_positions(self) -> Array:
        steps, new_steps = self._ratio
        scale = (steps * ONE + new_steps // 2) // new_steps
        first = scale // 2 - ONE // 2 if self.half_pixel_centers else 0
        return first + np.arange(self.new_extent) * scale

    @property
    def fixed_taps(self) -> Taps:
        positions = self.fixed_positions
        before, after = self._inside(positions // ONE), self._inside(-(-positions // ONE))
        fractions = positions % ONE
        return Taps(np.array([before, after]), np.array([ONE - fractions, fractions]))

    @property
    def fine_taps(self) -> Taps:
        steps, new_steps = self._ratio
        scale, one = np.float32(steps) / np.float32(new_steps), 1 << FineBilinear.fraction_bits
        first = scale / 2 - np.float32(0.5) if self.half_pixel_centers else 0
        positions = np.arange(self.new_extent, dtype=np.float32) * scale + first
        fractions, before = np.modf(np.clip(positions, 0, self.extent - 1))
        weights = np.rint(fractions * one).astype(np.int64)
        indices = self._inside(np.array([before, before + 1]))
        return Taps(indices, np.array([one - weights, weights]))

    def _scaled_centres(self) -> Array:
        steps, new_steps = self._ratio
        centres = np.arange(self.new_extent, dtype=np.float32) + self.half_pixel_centers / 2
        return np.asarray(centres * (np.float32(steps) / np.float32(new_steps)))

    def _inside(self, indices: Array) -> Array:
        return np.asarray(np.clip(indices.astype(np.intp), 0, self.extent - 1))


@dataclass
class _Resize(Mover):
    align_corners: bool = False
    half_pixel_centers: bool = False

    def geometry(self, node: Node) -> tuple[_Axis, _Axis, TensorSpec, TensorSpec]:
        """The rows, the columns, the image with only its width resized, and the output."""
        x, size = node.operands(2)
        self.check_types(x, node.output)
        require_rank(x, 4)
        require_vector(size, 2)
        batches, height, width, channels = x.shape
        new_height, new_width = extents_of(node, size)
        require(
            height and width and new_height and new_width,
            f"cannot resize {x} to {new_height} by {new_width}: neither may be empty",
        )
        node.check_size(TensorSpec("int64", (new_height + new_width,)))
        return (
            _Axis(height, new_height, self.align_corners, self.half_pixel_centers),
            _Axis(width, new_width, self.align_corners, self.half_pixel_centers),
            TensorSpec(x.type, (batches, height, new_width, channels)),
            node.output.with_shape((batches, new_height, new_width, channels)),
        )


class ResizeNearestNeighbor(_Resize):
    def configure(self, node: Node) -> list[TensorSpec]:
        rows, columns, widened, output = self.geometry(node)
        is_plain = not (self.align_corners or self.half_pixel_centers)
        if is_plain and output.type in node.arithmetic.fixed_point_nearest_types:
            rows, columns = (replace(axis, fixed_point=True) for axis in (rows, columns))
        if not (rows.repeats and columns.repeats):
            self.primitive = NearestPixels(rows.nearest, columns.nearest, widened)
            return [output]
        batches, height, width, channels = node.inputs[0].shape
        read = View.of((batches, height, 1, width, 1, channels)).broadcast_to(
            (batches, height, rows.repeats, width, columns.repeats, channels)
        )
        return self.lower_view(node, output.shape, read)


class ResizeBilinear(_Resize):
    """Blends stored values, so the output's scale and zero point play no part."""

    types = tuple(SUM_TYPES)

    def configure(self, node: Node) -> list[TensorSpec]:
        *axes, _, output = self.geometry(node)
        require(
            not (self.align_corners and self.half_pixel_centers),
            "align_corners and half_pixel_centers exclude each other",
        )
        if output.type in node.arithmetic.fine_bilinear_types:
            rows, columns = (axis.fine_taps for axis in axes)
            self.primitive = FineBilinear(node.inputs[0].shape, output.type, rows, columns)
            return [output]
        in_floats = SUM_TYPES[output.type] == "float32"
        if not in_floats and any(axis.fixed_positions[-1] >= axis.extent * ONE for axis in axes):
            node.warn(f"the runtimes read past the edge of {node.inputs[0]}; {TRUE_RESULT}")
        rows, columns = (axis.float_taps if in_floats else axis.fixed_taps for axis in axes)
        self.primitive = Bilinear(node.inputs[0].shape, output.type, rows, columns)
        return [output]


KERNELS = {"RESIZE_BILINEAR": ResizeBilinear(), "RESIZE_NEAREST_NEIGHBOR": ResizeNearestNeighbor()}
