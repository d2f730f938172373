"""Random numbers, from the counter-based generator Philox 4x32-10 (Salmon et al., 2011)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import integer_of, require, require_rank, require_type
from motelite.kernels.common.cost import STEP
from motelite.kernels.common.data_movement import extents_of
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, State
from motelite.kernels.node import Node
from motelite.kernels.quantization.fixed_point import wrap_int32
from motelite.schema.tensor import Array, TensorSpec

_WORDS_PER_BLOCK = 4
_ROUNDS = 10
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_WORD = 2**32 - 1
_SMALLEST_UNIFORM = np.float32(1e-7)  # keeps a logarithm finite
_BLOCKS_RESERVED_PER_SAMPLE = 512  # by MULTINOMIAL, which uses few of them


def philox(key: int, stream: int, positions: Array) -> Array:
    """A row of four 32-bit words, held in uint64, for each position in a stream."""
    words = [positions & _WORD, positions >> 32]
    words += [np.full_like(positions, half & _WORD) for half in (stream, stream >> 32)]
    for number in range(_ROUNDS):
        low_key = (key + number * _KEY_STEPS[0]) & _WORD
        high_key = ((key >> 32) + number * _KEY_STEPS[1]) & _WORD
        first, second = words[0] * _MULTIPLIERS[0], words[2] * _MULTIPLIERS[1]
        words = [
            (second >> 32) ^ words[1] ^ low_key,
            second & _WORD,
            (first >> 32) ^ words[3] ^ high_key,
            first & _WORD,
        ]
    return np.stack(words, axis=1)


def _fraction(bits: Array, precision: type[np.floating]) -> Array:
    """The low bits as the mantissa of a number from 0 up to 1."""
    steps = 2 ** np.finfo(precision).nmant
    return np.asarray((bits % steps).astype(precision) / steps)


def _blocks_for(words: int) -> int:
    return -(-words // _WORDS_PER_BLOCK)


@dataclass
class _Random(Kernel):
    """Each run goes on where the last one stopped. Seeds of 0 are seeds like any other."""

    seed: int = 0
    seed2: int = 0

    types = ("float32",)
    state = (State(TensorSpec("uint64", (1,))),)  # the position in the stream

    def pairs(self, position: Array, count: int) -> tuple[Array, Array]:
        """The first and second words of at least `count` pairs."""
        positions = position + np.arange(_blocks_for(2 * count), dtype=np.uint64)
        key, stream = wrap_int32([self.seed, self.seed2]).tolist()  # LiteRT keeps only 32 bits
        first, second = philox(key, stream, positions).reshape(-1, 2).T
        return first, second


class RandomUniform(_Random):
    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (shape,) = node.operands(1)
        require_type(node.output, *self.types)
        output = node.output.with_shape(extents_of(node, shape))
        node.check_size(TensorSpec("uint64", output.shape))
        return [output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, position = outputs
        words = self.pairs(position, -(-result.size // 2))
        values = self.distribute(*(_fraction(each, np.float32) for each in words))
        result.reshape(-1)[...] = np.stack(values, axis=1).ravel()[: result.size]
        position += _blocks_for(result.size)

    def distribute(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Pairs of the op's values, from pairs of uniform ones."""
        return first, second


class RandomStandardNormal(RandomUniform):
    def distribute(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The Box-Muller transform."""
        radius = np.sqrt(-2 * np.log(np.maximum(first, _SMALLEST_UNIFORM)))
        angle = 2 * np.pi * second
        return radius * np.sin(angle), radius * np.cos(angle)


class Multinomial(_Random):
    """Draws classes for each row of logits. One whose logit is not finite is never drawn."""

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        logits, samples = node.operands(2)
        require_type(logits, *self.types)
        require_rank(logits, 2)
        require(logits.shape[1], f"{logits} has no classes")
        require_type(node.output, "int32", "int64")
        output = node.output.with_shape((logits.shape[0], integer_of(samples)))
        node.check_size(TensorSpec("uint64", (*output.shape, 2)))
        self.work = STEP * logits.shape[0]
        return [output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, position = outputs
        rows, samples = result.shape
        finite = np.isfinite(inputs[0])
        logits = np.where(finite, inputs[0].astype(np.float64), -np.inf)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        totals = np.where(finite, weights, 0).cumsum(axis=1)
        high, low = self.pairs(position, result.size)
        draws = _fraction(high << 32 | low, np.float64)[: result.size].reshape(result.shape)
        for row in range(rows):
            result[row] = totals[row].searchsorted(draws[row] * totals[row, -1], side="right")
        position += rows * _blocks_for(samples) * _WORDS_PER_BLOCK * _BLOCKS_RESERVED_PER_SAMPLE


KERNELS = {
    "MULTINOMIAL": Multinomial(),
    "RANDOM_STANDARD_NORMAL": RandomStandardNormal(),
    "RANDOM_UNIFORM": RandomUniform(),
}
