"""Packing a layer's input: converting it to the dot product's type, and padding it.

The microkernel then needs no bounds checks and no im2col, as each filter row reads contiguous
memory.
"""

import math
from dataclasses import replace

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer
from motelite.backends.llvm.routine import Call, Code, Site, Slot
from motelite.backends.llvm.routines.gemm import Gemm, grid, largest_sum
from motelite.backends.llvm.targets import FLOATS, Dot, Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.layout import Layout
from motelite.schema.tensor import Array

_BYTE_OFFSETS = {("int8", "uint8"): 128, ("uint8", "int8"): -128}
_FLAT_ROW = 2048  # An image with no padding is packed in rows of up to this many values.


def default_dot(layer: LinearParams, target: Target) -> Dot:
    return FLOATS if layer.is_float else target.word_dot


def layout_for(layer: LinearParams, dot: Dot, repeat: int = 1) -> Layout:
    """The packed layout, in which each channel comes `repeat` times, for a depth multiplier.

    int8 is offset by 128 for a dot product of uint8, and vice versa.
    """
    window = layer.window
    return Layout(
        shape=(layer.batches, *window.input, layer.channels * repeat),
        value_type=layer.input_type,
        stored_type=dot.input_type,
        offset=_BYTE_OFFSETS.get((layer.input_type, dot.input_type), 0),
        before=window.before,
        after=tuple(window.padded[at] - window.input[at] - window.before[at] for at in (0, 1)),
        pad_value=layer.input_zero_point,
    )


@frozen(eq=False)
class LayerInput:
    layer: LinearParams
    site: Site
    dot: Dot
    layout: Layout
    is_packed: bool = False  # The input already has this layout, and needs no copy.

    @property
    def channels(self) -> int:
        return self.layout.shape[-1]

    @property
    def taps(self) -> Array:
        """The input offset of each filter tap, relative to the first."""
        window, (_, row, column) = self.layer.window, self.layout.pitches
        return grid(window.filter, (row * window.dilation[0], column * window.dilation[1]))

    def centred(self, weights: Array) -> Array:
        """Weights minus their zero point. They stay int8 if they can."""
        if self.layer.weight_zero_point or weights.dtype == np.uint8:
            return np.subtract(weights, self.layer.weight_zero_point, dtype=np.int16)
        return weights

    def bias_and_bound(self, weights: Array) -> tuple[Array, int]:
        """The bias with the input's zero point folded in, and the bound `Gemm.largest`."""
        layer, offset = self.layer, self.layout.offset
        bias = np.resize(layer.bias, len(weights))
        if layer.is_float:
            return bias, 0
        bias = bias - (layer.input_zero_point + offset) * weights.sum(axis=1, dtype=np.int64)
        return bias, largest_sum(weights, largest_magnitude(layer.input_type, -offset))

    def gemm(self, weights: Array, inputs: Array, outputs: Array, terms: Array, dtype: str) -> Gemm:
        bias, largest = self.bias_and_bound(weights)
        return Gemm(self.dot, inputs, outputs, terms, bias, self.layer.output, dtype, largest)

    def pack(self, overrun: int) -> tuple[Slot, list[Call]]:
        """The address of the padded input, and the call that packs it there if one is needed."""
        layout, source = self.layout, Slot("input", self.layer.source)
        if self.is_packed:
            assert overrun <= layout.slack
            own = np.dot(self.layer.window.before, layout.pitches[1:])
            return source.at(layout.corner - int(own), layout.stored_type), []
        repeat = self.channels // self.layer.channels
        if layout.is_plain and repeat == 1 and not overrun:
            return source, []
        packed = self.site.scratch(layout.size + overrun, layout.stored_type)
        return packed, [pack_call(source, layout, packed, repeat)]


def pack_call(image: Slot | None, layout: Layout, packed: Slot, repeat: int = 1) -> Call:
    """With no image, it writes only the padding around a layer's output."""
    written = layout.size if image else layout.size - math.prod(layout.shape)
    if not layout.has_padding:  # Any row length will do, and equal ones share their code.
        pixels, channels = math.prod(layout.shape[:-1]), layout.shape[-1]
        longest = min(max(_FLAT_ROW * repeat // channels, 1), pixels)
        columns = next(count for count in range(longest, 0, -1) if pixels % count == 0)
        layout = replace(layout, shape=(pixels // columns, 1, 1, columns * channels))
    batches, height, _, _ = layout.padded
    # Layers that differ only in their batches or slack share their code.
    one_image = replace(layout, shape=(1, *layout.shape[1:]), slack=0)
    code = PackInput(one_image, repeat, has_input=image is not None)
    return Call(code, [packed, image] if image else [packed], batches * height, written // 8)


@frozen()
class PackInput(Code):
    """Arguments: the packed image, and the input. A tile is one packed row."""

    layout: Layout
    repeat: int  # Each value is written this many times.
    has_input: bool  # Without one, only the padding is written.

    def emit(self, function: Function, target: Target) -> None:
        layout, lanes = self.layout, 4 * target.lanes
        input_types = [layout.value_type] if self.has_input else []
        packed, *images = function.arguments(layout.stored_type, *input_types)
        _, rows, columns, channels = layout.shape
        height, pitch = layout.padded[1], layout.pitches[1]
        length = columns * channels // self.repeat
        left, right = layout.before[1] * channels, layout.after[1] * channels
        for tile in function.loop(function.start, function.stop):
            destination = packed + tile * pitch
            batch = tile // height
            row = tile - batch * height - layout.before[0]
            inside = row.to("uint64").compare("<", rows)
            for _ in function.when(inside):
                self._fill(destination, left, lanes)
                for image in images:
                    source = image + (batch * rows + row) * length
                    self._convert(source, destination + left, length, max(lanes // self.repeat, 1))
                self._fill(destination + (pitch - right), right, lanes)
            if height > rows:
                for _ in function.when(inside.compare("==", 0)):
                    self._fill(destination, pitch, lanes)

    def _convert(self, source: Pointer, destination: Pointer, length: int, lanes: int) -> None:
        lanes = min(lanes, length)
        for at in source.function.overlapping_chunks(length, lanes):
            values = (source + at).load(lanes).to(destination.dtype)
            if self.layout.offset:
                values += self.layout.offset
            values = values.shuffle(lane // self.repeat for lane in range(lanes * self.repeat))
            (destination + at * self.repeat).store(values)

    def _fill(self, destination: Pointer, length: int, lanes: int) -> None:
        lanes, function = min(lanes, length), destination.function
        pad_value = self.layout.pad_value + self.layout.offset
        for at in function.overlapping_chunks(length, lanes):
            (destination + at).store(function.constant(pad_value, destination.dtype, lanes))
