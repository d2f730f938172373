"""8-bit SOFTMAX and LOG_SOFTMAX from float32 tables, as LiteRT's optimized kernels run them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.rounding import round_half_away, round_to_even
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.table_softmax import TableLogSoftmax, TableSoftmax


@dataclass(frozen=True)
class FloatTableSoftmax(RowLoop):
    """The third argument is the table, and the fourth holds one row's terms for each tile."""

    output_scale: float
    zero_point: int
    logarithm: tuple[float, float] | None  # the input's scale, and its ratio to the output's

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        function, exponentials, terms = x.function, others[0], others[1] + row * self.depth
        largest = self.fold(x, Value.at_least, target).to("int32")
        total = [function.constant(0, "float32")]
        for index in function.loop(0, self.depth, carrying=total):
            term = exponentials[largest - x[index].to("int32")]
            (terms + index).store(term)
            total[0] += term
        if self.logarithm:
            scale, ratio = self.logarithm
            offset = (largest.to("float32") * scale + _log(total[0])) / self.output_scale
            for at, values in self.vectors(x, target):
                scaled = values.to("float32") * ratio - offset
                scaled = scaled.like(-(2**17)).at_least(scaled).at_most(2**17)
                self._store(output + at, round_to_even(scaled) + self.zero_point)
            return
        inverse = total[0].like(1) / (total[0] * self.output_scale)
        for at, values in self.vectors(terms, target):
            scaled = values.like(2**17).at_most(values * inverse)
            if output.dtype == "uint8":
                self._store(output + at, (scaled + 0.5).to("int32"))
            else:
                self._store(output + at, round_half_away(scaled) + self.zero_point)

    @staticmethod
    def _store(output: Pointer, values: Value) -> None:
        output.store(values.saturate(output.dtype))


def _log(value: Value) -> Value:
    """The log of a float32 >= 1, computed in float64 so that it rounds correctly."""
    bits = value.to("float64").splat(1).view("int64")
    exponent = (bits >> 52) - 1023
    fraction = (bits - (exponent << 52)).view("float64")
    # log(f) = 2 * (t + t**3 / 3 + t**5 / 5 + ...), where t = (f - 1) / (f + 1) < 1/3
    t = (fraction - 1) / (fraction + 1)
    series = t.like(0)
    for power in range(33, 0, -2):
        series = series * t * t + 2 / power
    return (series * t + exponent.to("float64") * float(np.log(2))).to("float32").lane(0)


def _calls(softmax: TableSoftmax | TableLogSoftmax, site: Site) -> list[Call]:
    dtypes = (site.inputs[0].type, site.outputs[0].type, "float32", "float32")
    logarithm = None
    if isinstance(softmax, TableLogSoftmax):
        logarithm = (softmax.input_scale, softmax.ratio)
    output = (softmax.output_scale, softmax.output_zero_point)
    code = FloatTableSoftmax(softmax.depth, dtypes, *output, logarithm)
    terms = site.scratch(softmax.rows * softmax.depth, "float32")
    table = packed(softmax.exponentials, "float32")
    return [code.call(softmax.rows, Slot("input"), OUTPUT, table, terms)]


ROUTINES = (
    Routine("softmax_float_lut", TableSoftmax, _calls),
    Routine("log_softmax_float_lut", TableLogSoftmax, _calls),
)
