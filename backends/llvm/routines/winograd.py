"""A 3x3 convolution in 16 multiplications for every 4 outputs instead of 36: Winograd's F(2, 3).

Each 4x4 patch and each filter is transformed, the two are multiplied place by place, and the
products are transformed back into 2x2 sums. With the filter's transform doubled along each axis
it has no halves, so all stays in integers, and the sums come out exactly, times 4.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.backends.llvm.ir import Value, concatenate
from motelite.backends.llvm.routine import MOST_CALLS, OUTPUT, Call, Site, Slot
from motelite.backends.llvm.routines.image import Image, centred
from motelite.backends.llvm.routines.tiling import Sums, Tiling
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, WalkedStage, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.copy import View
from motelite.kernels.common.layout import Layout
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Array, Shape

_PLACES = 16
_FILTER_TRANSFORM = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.int16)
_LEAST_CHANNELS = _LEAST_PATCHES = 16  # with fewer, the transforms cost more than they save
_MOST_CHANNELS = 2**31 // (4 * 9 * 255 * 255)  # four times any sum fits in 32 bits
_BAND_BYTES = 100_000  # of products, which should stay in the core's own cache

Line = Sequence[Value]


def _spread(d: Line) -> Line:
    return [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]]


def _collect(m: Line) -> Line:
    return [m[0] + m[1] + m[2], m[1] - m[2] - m[3]]


def _on_both_axes(transform: Callable[[Line], Line], x: Cursor, pitches: Sequence[int]) -> Line:
    """Transform the 4x4 values at `x`. The result is flat, row by row."""
    row_pitch, column_pitch = pitches
    rows = [
        transform([x.load(row * row_pitch + column * column_pitch) for column in range(4)])
        for row in range(4)
    ]
    columns = [transform(column) for column in zip(*rows, strict=True)]
    return [value for row in zip(*columns, strict=True) for value in row]


@dataclass(frozen=True)
class SpreadPatch(Formula):
    row_pitch: int
    channels: int
    cycles = 1.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        patch, places = operands
        spread = _on_both_axes(_spread, patch, (self.row_pitch, self.channels))
        for place, values in enumerate(spread):
            places.store(values, place * self.channels)


@dataclass(frozen=True)
class CollectSums(Formula):
    """Operands: the products, the bias, the stage's table, and the output."""

    row_pitch: int  # of the output
    channels: int
    stage: WalkedStage
    cycles = 4.0
    registers = 1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        products, bias, table, output = operands
        sums = _on_both_axes(_collect, products, (4 * self.channels, self.channels))
        to_output = [0, self.channels, self.row_pitch, self.row_pitch + self.channels]
        # The four pixels are finished side by side, since narrowing takes four registers.
        values = self.stage.finish(
            concatenate([(each >> 2) + bias.load() for each in sums]),
            lambda field: concatenate([table.load(field * self.stage.channels)] * 4),
            target,
        )
        for offset, part in zip(to_output, values.split(target.lanes), strict=True):
            output.store(part, offset)


def repays(layer: Convolution, site: Site) -> bool:
    window, (height, width) = layer.window, layer.window.output
    plain = (window.filter, window.stride, window.dilation) == ((3, 3), (1, 1), (1, 1))
    in_patches = height % 2 == width % 2 == 0 and height * width >= 4 * _LEAST_PATCHES
    deep = min(layer.channels, len(layer.bias)) >= _LEAST_CHANNELS and layer.groups == 1
    fits = layer.channels <= _MOST_CHANNELS and layer.input_type in ("int8", "uint8")
    return plain and in_patches and deep and fits and layer.batches * height <= MOST_CALLS


def winograd_calls(image: Image, result: Layout) -> list[Call]:
    layer, site, (batch_pitch, row_pitch, channels) = image.layer, image.site, image.pitches
    weights, outputs = centred(layer, layer.weights), len(layer.bias)
    staged, calls = image.stage(0)
    down, across = (extent // 2 for extent in layer.window.output)
    most = max(_BAND_BYTES // (across * _PLACES * outputs * 4), 1)
    band = next(rows for rows in range(most, 0, -1) if down % rows == 0)
    spread, products, multiply = _multiplication(weights, band * across, site)

    patches = View((band, across, channels), (2 * row_pitch, 2 * channels, 1))
    shape = (band, across, outputs)
    bias, largest = image.bias_and_bound(weights.reshape(outputs, -1))
    largest += int(np.abs(bias).max())
    stage, table = WalkedStage.of(layer.output, result.result_type, shape, largest, result.offset)
    sums = [_first_places(products, "int32", shape), Operand.constant(bias, "int32", shape), table]
    spreading = SpreadPatch(row_pitch, channels)
    collecting = CollectSums(result.pitches[1], outputs, stage)
    for batch, top in np.ndindex(layer.batches, down // band):
        source = staged.at(batch * batch_pitch + 2 * top * band * row_pitch, "int16")
        inputs = [Operand(source, "int16", patches), _first_places(spread, "int16", patches.shape)]
        start = result.corner + batch * result.pitches[0] + 2 * top * band * result.pitches[1]
        pixels = View(shape, (2 * result.pitches[1], 2 * result.pitches[2], 1), start)
        output = Operand(OUTPUT, result.stored_type, pixels)
        collect = walk(collecting, [*sums, output], site.target)
        calls += [walk(spreading, inputs, site.target), multiply, collect]
    return calls


def _multiplication(weights: Array, patches: int, site: Site) -> tuple[Slot, Slot, Call]:
    """Where its inputs and results lie, as [patches, places, channels], and the call."""
    outputs, *_, channels = weights.shape
    transformed = _FILTER_TRANSFORM @ weights.transpose(0, 3, 1, 2) @ _FILTER_TRANSFORM.T
    # Each place has its own matrix, which makes them the groups of a 1x1 convolution.
    matrices = transformed.transpose(2, 3, 0, 1).reshape(_PLACES * outputs, channels)
    no_bias = np.zeros(len(matrices), np.int32)
    sums = Sums.of_matrix(site.target.word_dot, (patches, channels), no_bias, Clamp(), "int32", 0)
    grouped = replace(sums, inputs=sums.inputs * _PLACES, groups=_PLACES, group_pitch=channels)
    tiling = Tiling(grouped, site.target)
    spread = site.scratch(patches * _PLACES * channels + tiling.overrun, "int16")
    products = site.scratch(patches * _PLACES * outputs, "int32")
    return spread, products, tiling.call(spread, matrices, products)


def _first_places(scratch: Slot, kind: str, shape: Shape) -> Operand:
    _, across, channels = shape
    strides = (across * _PLACES * channels, _PLACES * channels, 1)
    return Operand(scratch, kind, View(shape, strides))
