"""RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR, on [batches, height, width, channels].

`configure` works out which input pixels each output row and column reads. To be bit-exact, it
does so in the runtime's own number format: float32, or fixed point with 10, 11 or 16 fraction bits.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.common.checks import require, require_rank
from motelite.kernels.common.copy import View
from motelite.kernels.common.data_movement import DataMovement, extents_of, require_vector
from motelite.kernels.common.params import Arrays, Params, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.kernels.runtimes.overflow import warn_of_bug
from motelite.schema.tensor import Array, Shape, TensorSpec

FRACTION_BITS = 10  # A bilinear weight has this many, where the sum is an integer.
ONE = 1 << FRACTION_BITS
SUM_TYPES = {"float32": "float32", "int8": "int32", "uint8": "float32", "int16": "int64"}


class Taps(NamedTuple):
    """Both are [2, new extent]: for the pixel before each new position, and the one after."""

    indices: Array
    weights: Array


class _Resize(DataMovement):
    align_corners: bool = False
    half_pixel_centers: bool = False

    def geometry(self, node: Node) -> "tuple[_Axis, _Axis, TensorSpec]":
        """The rows, the columns and the output."""
        x, size = node.operands(2)
        self.check_copy(node, x, node.output)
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
            node.output.with_shape((batches, new_height, new_width, channels)),
        )


class ResizeNearestParams(Primitive):
    """output = input 0[:, rows][:, :, columns]."""

    rows: Array
    columns: Array
    widened: TensorSpec  # This is the image with only its width resized.

    @property
    def scratch(self) -> list[TensorSpec]:
        return [self.widened]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, widened = outputs
        inputs[0].take(self.columns, axis=2, out=widened, mode="clip")
        widened.take(self.rows, axis=1, out=result, mode="clip")


class ResizeNearestNeighbor(_Resize):
    def configure(self, node: Node) -> list[TensorSpec]:
        rows, columns, output = self.geometry(node)
        batches, height, width, channels = node.inputs[0].shape
        has_option = self.align_corners or self.half_pixel_centers
        if output.type in node.arithmetic.fixed_point_nearest_types and not has_option:
            rows, columns = (replace(axis, fixed_point=True) for axis in (rows, columns))
        if rows.repeats and columns.repeats:  # The usual upsampling by 2 or 4 is a Copy.
            once = View.of((batches, height, 1, width, 1, channels))
            repeated = (batches, height, rows.repeats, width, columns.repeats, channels)
            return self.lower_view(node, output.shape, once.broadcast_to(repeated))
        widened = TensorSpec(output.type, (batches, height, columns.new_extent, channels))
        self.params = ResizeNearestParams(rows.nearest, columns.nearest, widened)
        return [output]


class Bilinear(Params):
    """total = sum(pixel * row weight * column weight), over two columns and, within them, two rows.

    uint8 is exact only in that order, and stores total + 0.5, truncated. int8 and int16 store
    total / ONE**2, ties away from zero.
    """

    shape: Shape  # The input is [batches, height, width, channels].
    input_type: str
    rows: Taps
    columns: Taps

    fraction_bits = FRACTION_BITS
    ties_away = True

    @property
    def sum_type(self) -> str:
        return SUM_TYPES[self.input_type]

    @property
    def scratch(self) -> list[TensorSpec]:
        batches, height, _, channels = self.shape
        new_height, new_width = self.rows.indices.shape[1], self.columns.indices.shape[1]
        total = TensorSpec(self.sum_type, (batches, new_height, new_width, channels))
        return [TensorSpec(self.input_type, (batches, height, new_width, channels)), total, total]


class OptimizedBilinear(Bilinear):
    """XNNPACK's int8 and uint8 form has one more bit in each weight, and rounds ties upward."""

    fraction_bits = FRACTION_BITS + 1
    ties_away = False
    sum_type = "int32"


class ResizeBilinear(_Resize):
    """Interpolates the quantized integers, so the output is quantized like the input."""

    types = tuple(SUM_TYPES)

    def configure(self, node: Node) -> list[TensorSpec]:
        *axes, output = self.geometry(node)
        x = node.inputs[0]
        require(
            not (self.align_corners and self.half_pixel_centers),
            "align_corners and half_pixel_centers exclude each other",
        )
        if output.type in node.arithmetic.q11_bilinear_types:
            rows, columns = (axis.optimized_taps for axis in axes)
            self.params: Bilinear = OptimizedBilinear(x.shape, x.type, rows, columns)
            return [output]
        in_floats = SUM_TYPES[output.type] == "float32"
        overruns = any(axis.fixed_positions[-1] >= axis.extent * ONE for axis in axes)
        if overruns and not in_floats:
            warn_of_bug(node, f"the runtimes read past the edge of {x}")
        rows, columns = (axis.float_taps if in_floats else axis.fixed_taps for axis in axes)
        self.params = Bilinear(x.shape, x.type, rows, columns)
        return [output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params, (result, widened, term, total) = self.params, outputs
        total[...] = 0
        for columns, column_weights in zip(*params.columns, strict=True):
            inputs[0].take(columns, axis=2, out=widened, mode="clip")
            for rows, row_weights in zip(*params.rows, strict=True):
                corner = widened.take(rows, axis=1, out=result, mode="clip")
                np.multiply(corner, row_weights.astype(term.dtype).reshape(-1, 1, 1), out=term)
                term *= column_weights.astype(term.dtype).reshape(-1, 1)
                total += term
        if params.sum_type != "float32":
            total -= (total < 0) & params.ties_away
            total += 1 << 2 * params.fraction_bits - 1
            total >>= 2 * params.fraction_bits
        elif params.input_type == "uint8":
            total += 0.5
        result[...] = total


@frozen()
class _Axis:
    """One axis of an image, and where along it each of the output's values lies."""

    extent: int
    new_extent: int
    align_corners: bool
    half_pixel_centers: bool
    fixed_point: bool = False  # `nearest` steps by a number with 16 fraction bits.

    @property
    def _ratio(self) -> tuple[int, int]:
        """A number of input pixels, and the number of output pixels that span the same length."""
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
            return self._clamp(np.arange(self.new_extent) * step >> 16)
        positions = self._scaled_centres()
        return self._clamp((round_half_away if self.align_corners else np.floor)(positions))

    @property
    def float_taps(self) -> Taps:
        positions = self._scaled_centres() - np.float32(self.half_pixel_centers / 2)
        before, after = self._clamp(np.floor(positions)), self._clamp(np.ceil(positions))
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
        before, after = self._clamp(positions // ONE), self._clamp(-(-positions // ONE))
        fractions = positions % ONE
        return Taps(np.array([before, after]), np.array([ONE - fractions, fractions]))

    @property
    def optimized_taps(self) -> Taps:
        steps, new_steps = self._ratio
        scale, one = np.float32(steps) / np.float32(new_steps), 1 << OptimizedBilinear.fraction_bits
        first = scale / 2 - np.float32(0.5) if self.half_pixel_centers else 0
        positions = np.arange(self.new_extent, dtype=np.float32) * scale + first
        fractions, before = np.modf(np.clip(positions, 0, self.extent - 1))
        weights = np.rint(fractions * one).astype(np.int64)
        indices = self._clamp(np.array([before, before + 1]))
        return Taps(indices, np.array([one - weights, weights]))

    def _scaled_centres(self) -> Array:
        steps, new_steps = self._ratio
        centres = np.arange(self.new_extent, dtype=np.float32) + self.half_pixel_centers / 2
        return np.asarray(centres * (np.float32(steps) / np.float32(new_steps)))

    def _clamp(self, indices: Array) -> Array:
        return np.asarray(np.clip(indices.astype(np.intp), 0, self.extent - 1))


KERNELS = {"RESIZE_BILINEAR": ResizeBilinear(), "RESIZE_NEAREST_NEIGHBOR": ResizeNearestNeighbor()}
