"""A fast path for the commonest output stage: double rounding, then a ReLU."""

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.quantization.fixed_point import INT32_MAX
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.schema.tensor import Array

_LONG_ROW = 2048  # NumPy broadcasts a long row much faster than a few channels.


@frozen(eq=False)
class FoldedRounding:
    """output(sum + bias), as clamp((sum * multiplier + offset) >> shift) + zero point.

    Two roundings with ties upward are two floors, which merge into one. The second really sends
    negative ties down, but the clamp hides every negative result.
    """

    output: Requantization
    multipliers: Array  # These three hold the channels of several pixels, end to end.
    offsets: Array
    shifts: Array

    @classmethod
    def of(
        cls, output: Requantization, bias: Array, largest_sum: int, pixels: int
    ) -> "FoldedRounding | None":
        """None unless the fast path gives exactly what `output` does."""
        if output.rounding is not Rounding.DOUBLE or output.low < output.zero_point:
            return None
        if not bias.size or output.left_shifts.any() or largest_sum + abs(bias).max() > INT32_MAX:
            return None
        second_half = (1 << output.right_shifts) >> 1
        offsets = bias * output.multipliers + 2**30 + (second_half << 31)
        repeats = next(n for n in range(_LONG_ROW // len(bias) + 1, 0, -1) if pixels % n == 0)
        rows = (
            np.broadcast_to(values, (repeats, len(bias))).ravel()
            for values in (output.multipliers, offsets, 31 + output.right_shifts)
        )
        return cls(output, *rows)

    def apply(self, sums: Array, spare: Array, out: Array) -> None:
        """Write the quantized values to `out`. `spare` is an int64 array of the sums' shape."""
        output = self.output
        spare[...] = sums
        values = spare.reshape(-1, len(self.offsets))
        values *= self.multipliers
        values += self.offsets
        values >>= self.shifts
        values += output.zero_point
        values.clip(np.int64(output.low), np.int64(output.high), out=values)
        out[...] = values.reshape(out.shape)
