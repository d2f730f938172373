"""The GEMM of a hybrid FULLY_CONNECTED whose int4 weights are quantized blockwise.

The weights stay packed, four to a 16-bit word, because memory bandwidth is the limit. Each block is
accumulated in integers, then scaled and added to a float total.
"""

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Call, Code, Slot, aligned_array, packed
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.accumulators import slabs
from motelite.kernels.common.hybrid import WeightBlocks

_IN_WORD = 4
_TOP = 12  # A weight is multiplied in the top bits of its word, which keeps its sign.
_MAX_BLOCK_SIZE = 2**31 // (255 * 2**15)  # A block's sum fits in 32 bits.
_MAX_VECTORS = 4


@frozen()
class BlockwiseGemm(Code):
    """Arguments: int16 rows, weights, scales, and the float32 sums. A tile is a group of channels.

    Weights are [groups, words of a channel, lanes], and scales are [groups, blocks, lanes].
    """

    rows: int
    channels: int
    blocks: int
    block_size: int
    vectors: int  # A group of channels fills this many registers.

    def emit(self, function: Function, target: Target) -> None:
        x, weights, scales, output = function.arguments("int16", "int16", "float32", "float32")
        lanes, terms = target.lanes, self.blocks * self.block_size
        width, zero = self.vectors * lanes, function.constant(0, "float32", lanes)
        for group in function.loop(function.start, function.stop):
            for row in function.loop(0, self.rows):
                totals = [zero] * self.vectors
                for block in function.loop(0, self.blocks, carrying=totals):
                    number = group * self.blocks + block
                    words = weights + number * (self.block_size // _IN_WORD * width)
                    inputs = x + row * terms + block * self.block_size
                    for vector, total in enumerate(self._block_sums(inputs, words, target)):
                        scale = (scales + number * width + vector * lanes).load(lanes)
                        real = (total >> _TOP).to("float32")
                        totals[vector] = real.intrinsic("fmuladd", scale, totals[vector])
                for vector, total in enumerate(totals):
                    start = (group * width + vector * lanes).at_most(self.channels - lanes)
                    (output + row * self.channels + start).store(total)

    def _block_sums(self, x: Pointer, words: Pointer, target: Target) -> list[Value]:
        function, dot, lanes = x.function, target.word_dot, target.lanes
        sums = [function.constant(0, "int32", lanes)] * self.vectors
        for term in function.loop(0, self.block_size, _IN_WORD * dot.terms, carrying=sums):
            first = words + term * (self.vectors * lanes // _IN_WORD)
            size = lanes * dot.terms
            loaded = [(first + vector * size).load(size) for vector in range(self.vectors)]
            for step in range(_IN_WORD):
                at = (x + term + step * dot.terms).of("int32" if dot.terms == 2 else "int16")
                values = at.load().splat(lanes).view("int16")
                for vector, each in enumerate(loaded):
                    factor = (each << 4 * step) & (15 << _TOP)
                    sums[vector] = target.dot(dot, sums[vector], values, factor)
        return sums


def can_pack(weights: WeightBlocks, target: Target) -> bool:
    channels, _, size = weights.values.shape
    whole = size % (_IN_WORD * target.word_dot.terms) == 0 and size <= _MAX_BLOCK_SIZE
    in_four_bits = weights.values.min() >= -8 and weights.values.max() <= 7
    return whole and channels >= target.lanes and bool(in_four_bits)


def block_call(weights: WeightBlocks, rows: int, x: Slot, sums: Slot, target: Target) -> Call:
    channels, blocks, size = weights.values.shape
    lanes, terms = target.lanes, target.word_dot.terms
    vectors = min(_MAX_VECTORS, -(-channels // lanes))
    # The last vector overlaps the one before, so that it stays in bounds.
    starts = np.arange(0, -(-channels // (vectors * lanes)) * vectors * lanes, lanes)
    chosen = np.add.outer(np.minimum(starts, channels - lanes), np.arange(lanes))
    chosen = chosen.reshape(-1, vectors * lanes)
    by_step = weights.values.view(np.uint8).reshape(channels, -1, _IN_WORD, terms)
    words = aligned_array((len(chosen), by_step.shape[1], vectors * lanes, terms), "uint16")
    for part in slabs(words):
        nibbles = (by_step[chosen[part]] & 15).swapaxes(1, 2)
        for step in range(_IN_WORD):
            words[part] |= nibbles[..., step, :].astype(np.uint16) << _TOP - 4 * step
    constants = (words, packed(weights.scales[chosen].swapaxes(1, 2), "float32"))
    code = BlockwiseGemm(rows, channels, blocks, size, vectors)
    return Call(code, [x, *constants, sums], len(chosen), rows * weights.values.size // (2 * lanes))
