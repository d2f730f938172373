"""RESIZE_BILINEAR, a vector of channels at a time."""

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.targets import Target
from motelite.kernels.resize import Bilinear, OptimizedBilinear


@frozen()
class ResizeBilinear(Code):
    """Arguments: the image, the output, then offsets and weights of the rows and of the columns.

    Those four are [positions, 2]. A tile is a row of the output.
    """

    dtype: str
    width: int
    channels: int
    sum_type: str
    shift: int
    ties_away: bool

    def emit(self, function: Function, target: Target) -> None:
        sum_type = self.sum_type
        image, output, rows, row_weights, columns, column_weights = function.arguments(
            self.dtype, self.dtype, "int32", sum_type, "int32", sum_type
        )
        lanes = min(self.channels, 2 * target.lanes)
        for row in function.loop(function.start, function.stop):
            lines = [(image + rows[row * 2 + tap], row_weights[row * 2 + tap]) for tap in (0, 1)]
            for column in function.loop(0, self.width):
                taps = [
                    (columns[column * 2 + tap], column_weights[column * 2 + tap]) for tap in (0, 1)
                ]
                pixel = output + (row * self.width + column) * self.channels
                for channel in function.overlapping_chunks(self.channels, lanes):
                    total = function.constant(0, sum_type, lanes)
                    for offset, column_weight in taps:
                        for line, row_weight in lines:
                            corner = (line + offset + channel).load(lanes).to(sum_type)
                            total += corner * row_weight * column_weight
                    (pixel + channel).store(self._round(total).to(self.dtype))

    def _round(self, total: Value) -> Value:
        if total.is_float:
            return (total + 0.5).to("int32") if self.dtype == "uint8" else total
        if self.ties_away:
            total -= total.compare("<", 0).to(total.dtype)
        return (total + (1 << self.shift - 1)) >> self.shift


def _calls(resize: Bilinear, site: Site) -> list[Call]:
    batches, height, width, channels = resize.shape
    rows, columns, sum_type = resize.rows, resize.columns, resize.sum_type
    lines = np.add.outer(np.arange(batches) * height, rows.indices.T)
    tables = (
        packed(lines * width * channels, "int32"),
        packed(np.tile(rows.weights.T, (batches, 1)), sum_type),
        packed(columns.indices.T * channels, "int32"),
        packed(columns.weights.T, sum_type),
    )
    rounding = (sum_type, 2 * resize.fraction_bits, resize.ties_away)
    code = ResizeBilinear(resize.input_type, columns.indices.shape[1], channels, *rounding)
    return [Call(code, [Slot("input"), OUTPUT, *tables], lines.size // 2, site.outputs[0].size)]


ROUTINES = (
    Routine("resize_bilinear", Bilinear, _calls),
    Routine("resize_bilinear_optimized", OptimizedBilinear, _calls),
)
