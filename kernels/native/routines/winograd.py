"""A 3x3 convolution in 16 multiplications for every 4 outputs instead of 36: Winograd's F(2, 3).

Each 4x4 patch and each filter is transformed, the two are multiplied place by place, and the
products are transformed back into 2x2 sums. With the filter's transform doubled along each axis
it has no halves, so all stays in integers, and the sums come out exactly, times 4.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels.native.ir import Value
from motelite.kernels.native.routine import MOST_CALLS, OUTPUT, Call, Site, Slot, packed
from motelite.kernels.native.routines.image import Image, centred
from motelite.kernels.native.routines.tiling import Sums, Tiling
from motelite.kernels.native.routines.walk import Cursor, Formula, Operand, WalkedStage, walk
from motelite.kernels.native.targets import Target
from motelite.kernels.primitives.convolution import Convolution
from motelite.kernels.primitives.copy import View
from motelite.kernels.requantization import Clamp
from motelite.schema.tensor import Array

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
    row_pitch: int
    channels: int
    stage: WalkedStage
    cycles = 4.0

    def lanes(self, target: Target) -> int:
        return target.lanes

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        products, bias, table, output = operands
        sums = _on_both_axes(_collect, products, (4 * self.channels, self.channels))
        for (row, column), values in zip(np.ndindex(2, 2), sums, strict=True):
            stored = self.stage((values >> 2) + bias.load(), table, target)
            output.store(stored, row * self.row_pitch + column * self.channels)


def repays(layer: Convolution, site: Site) -> bool:
    window, (height, width) = layer.window, layer.window.output
    plain = (window.filter, window.stride, window.dilation) == ((3, 3), (1, 1), (1, 1))
    in_patches = height % 2 == width % 2 == 0 and height * width >= 4 * _LEAST_PATCHES
    deep = min(layer.channels, len(layer.bias)) >= _LEAST_CHANNELS and layer.groups == 1
    fits = layer.channels <= _MOST_CHANNELS and layer.input_type in ("int8", "uint8")
    return plain and in_patches and deep and fits and layer.batches * height <= MOST_CALLS


def winograd_calls(layer: Convolution, site: Site) -> list[Call]:
    window, target, channels, outputs = layer.window, site.target, layer.channels, len(layer.bias)
    image = Image(layer, site, target.word_dot, window.input, window.padded, window.before)
    weights = centred(layer, layer.weights)
    staged, calls = image.stage(0)
    down, across = (extent // 2 for extent in window.output)
    most = max(_BAND_BYTES // (across * _PLACES * outputs * 4), 1)
    band = next(rows for rows in range(most, 0, -1) if down % rows == 0)
    spread, products, multiply = _multiplication(weights, band * across, site)

    (batch_pitch, row_pitch, _), output_pitch = image.pitches, 2 * across * outputs
    patches = View((band, across, channels), (2 * row_pitch, 2 * channels, 1))
    results = View((band, across, outputs), (2 * output_pitch, 2 * outputs, 1))
    bias, largest = image.bias_and_bound(weights.reshape(outputs, -1))
    output_type, largest = site.outputs[0].type, largest + int(np.abs(bias).max())
    stage, table = WalkedStage.of(layer.output, output_type, results.shape, largest)
    biases = Operand.broadcast(packed(bias, "int32"), "int32", bias.shape, results.shape)
    spreading = SpreadPatch(row_pitch, channels)
    collecting = CollectSums(output_pitch, outputs, stage)
    for batch, top in np.ndindex(layer.batches, down // band):
        source = staged.at(batch * batch_pitch + 2 * top * band * row_pitch, "int16")
        result = OUTPUT.at(2 * (batch * down + top * band) * output_pitch, output_type)
        inputs = [Operand(source, "int16", patches), _first_places(spread, "int16", patches)]
        sums = [_first_places(products, "int32", results), biases, table]
        collect = walk(collecting, [*sums, Operand(result, output_type, results)], target)
        calls += [walk(spreading, inputs, target), multiply, collect]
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


def _first_places(scratch: Slot, kind: str, like: View) -> Operand:
    _, across, channels = like.shape
    strides = (across * _PLACES * channels, _PLACES * channels, 1)
    return Operand(scratch, kind, View(like.shape, strides))
