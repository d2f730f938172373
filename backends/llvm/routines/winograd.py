"""A 3x3 convolution in 16 multiplications for every 4 outputs instead of 36: Winograd's F(2, 3).

Each 4x4 patch and each filter is transformed, the two are multiplied place by place, and the
products are transformed back into 2x2 sums. With the filter's transform doubled along each axis
it has no halves, so all stays in integers, and the sums come out exactly, times 4.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value, concatenate
from motelite.backends.llvm.routine import MAX_CALLS, OUTPUT, Call, Site, Slot
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.gemm import Gemm, Tiling
from motelite.backends.llvm.routines.packing import LayerInput
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.copy import View
from motelite.kernels.common.layout import Layout
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Array, Shape

_POSITIONS = 16
_FILTER_TRANSFORM = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.int16)
_MIN_CHANNELS = _MIN_PATCHES = 16  # With fewer, the transforms cost more than they save.
_MAX_CHANNELS = 2**31 // (4 * 9 * 255 * 255)  # Four times any sum fits in 32 bits.
_BAND_BYTES = 100_000  # A band's products stay in L2.

Line = Sequence[Value]


def _input_transform(d: Line) -> Line:
    return [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]]


def _output_transform(m: Line) -> Line:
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


@frozen()
class InputTransform(LoopBody):
    row_pitch: int
    channels: int
    cycles = 1.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        patch, positions = operands
        transformed_input = _on_both_axes(_input_transform, patch, (self.row_pitch, self.channels))
        for position, values in enumerate(transformed_input):
            positions.store(values, position * self.channels)


@frozen()
class OutputTransform(LoopBody):
    """Operands: the products, the bias, the output, and the epilogue's table."""

    output_row_pitch: int
    channels: int
    epilogue: Epilogue
    cycles = 4.0
    registers = 1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        products, bias, output, *table = operands
        sums = _on_both_axes(_output_transform, products, (4 * self.channels, self.channels))
        to_output = [0, self.channels, self.output_row_pitch, self.output_row_pitch + self.channels]
        # The four pixels share one epilogue, since narrowing to bytes takes four registers.
        totals = concatenate([(each >> 2) + bias.load() for each in sums])
        values = self.epilogue(totals, target, [concatenate([row.load()] * 4) for row in table])
        for offset, part in zip(to_output, values.split(target.lanes), strict=True):
            output.store(part, offset)


def suits_winograd(layer: Convolution, site: Site) -> bool:
    window, (height, width) = layer.window, layer.window.output
    is_3x3 = (window.filter, window.stride, window.dilation) == ((3, 3), (1, 1), (1, 1))
    in_patches = height % 2 == width % 2 == 0 and height * width >= 4 * _MIN_PATCHES
    deep = min(layer.channels, len(layer.bias)) >= _MIN_CHANNELS and layer.groups == 1
    fits = layer.channels <= _MAX_CHANNELS and layer.input_type in ("int8", "uint8")
    return is_3x3 and in_patches and deep and fits and layer.batches * height <= MAX_CALLS


def winograd_calls(image: LayerInput, result: Layout) -> list[Call]:
    layer, site, (batch_pitch, row_pitch, channels) = image.layer, image.site, image.layout.pitches
    weights, outputs = image.centred(layer.weights), len(layer.bias)
    packed_input, calls = image.pack(0)
    down, across = (extent // 2 for extent in layer.window.output)
    max_rows = max(_BAND_BYTES // (across * _POSITIONS * outputs * 4), 1)
    band = next(rows for rows in range(max_rows, 0, -1) if down % rows == 0)
    transformed_input, products, multiply = _gemm(weights, band * across, site)

    patches = View((band, across, channels), (2 * row_pitch, 2 * channels, 1))
    shape = (band, across, outputs)
    bias, largest = image.bias_and_bound(weights.reshape(outputs, -1))
    largest += int(np.abs(bias).max())
    epilogue = Epilogue.of(layer.output, result.result_type, largest, result.offset)
    sums = _first_position(products, "int32", shape)
    biases, table = Operand.constant(bias, "int32"), epilogue.operands(layer.output)
    positions = _first_position(transformed_input, "int16", patches.shape)
    transform_input = InputTransform(row_pitch, channels)
    transform_output = OutputTransform(result.pitches[1], outputs, epilogue)
    for batch, top in np.ndindex(layer.batches, down // band):
        source = packed_input.at(batch * batch_pitch + 2 * top * band * row_pitch, "int16")
        inputs = [Operand(source, "int16", patches), positions]
        start = result.corner + batch * result.pitches[0] + 2 * top * band * result.pitches[1]
        pixels = View(shape, (2 * result.pitches[1], 2 * result.pitches[2], 1), start)
        output = Operand(OUTPUT, result.stored_type, pixels)
        last = transform_output.call([sums, biases, output, *table], site.target)
        calls += [transform_input.call(inputs, site.target), multiply, last]
    return calls


def _gemm(weights: Array, patches: int, site: Site) -> tuple[Slot, Slot, Call]:
    """The scratch for the GEMM's input and output, as [patches, 16, channels], and its call."""
    outputs, *_, channels = weights.shape
    transformed = _FILTER_TRANSFORM @ weights.transpose(0, 3, 1, 2) @ _FILTER_TRANSFORM.T
    # Each of the 16 positions has its own matrix, so they are the groups of a 1x1 convolution.
    matrices = transformed.transpose(2, 3, 0, 1).reshape(_POSITIONS * outputs, channels)
    no_bias = np.zeros(len(matrices), np.int32)
    sums = Gemm.of_matrix(site.target.word_dot, (patches, channels), no_bias, Clamp(), "int32", 0)
    rows = sums.inputs * _POSITIONS
    grouped = replace(sums, inputs=rows, groups=_POSITIONS, group_pitch=channels)
    tiling = Tiling(grouped, site.target)
    transformed_input = site.scratch(patches * _POSITIONS * channels + tiling.overrun, "int16")
    products = site.scratch(patches * _POSITIONS * outputs, "int32")
    return transformed_input, products, tiling.call(transformed_input, matrices, products)


def _first_position(scratch: Slot, dtype: str, shape: Shape) -> Operand:
    _, across, channels = shape
    strides = (across * _POSITIONS * channels, _POSITIONS * channels, 1)
    return Operand(scratch, dtype, View(shape, strides))
