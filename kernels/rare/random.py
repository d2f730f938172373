"""RANDOM_UNIFORM, RANDOM_STANDARD_NORMAL, MULTINOMIAL and STABLEHLO_RNG_BIT_GENERATOR.

They use the counter-based generators Philox 4x32-10 and Threefry 2x32-20 (Salmon et al., 2011).
"""

import numpy as np

from motelite.kernels.common.checks import (
    integer_of,
    require,
    require_rank,
    require_same_type,
    require_type,
)
from motelite.kernels.common.cost import STEP_COST, VALUE_COST
from motelite.kernels.common.data_movement import extents_of
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node, State
from motelite.kernels.quantization.fixed_point import wrap_int32
from motelite.schema.tensor import Array, TensorSpec

_WORDS_PER_BLOCK = 4
_PHILOX_ROUNDS = 10
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_THREEFRY_ROUNDS = 20
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = 0x1BD11BDA
_WORD = 2**32 - 1
_MIN_UNIFORM = np.float32(1e-7)  # This keeps a logarithm finite.
_BLOCKS_RESERVED_PER_SAMPLE = 512  # MULTINOMIAL reserves them, but uses few.


def _philox(key: int, stream: int, counters: Array) -> Array:
    """A row of four 32-bit words, held in uint64, for each counter in a stream."""
    words = [counters & _WORD, counters >> 32]
    words += [np.full_like(counters, half & _WORD) for half in (stream, stream >> 32)]
    for number in range(_PHILOX_ROUNDS):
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


def _threefry(key: int, counters: Array) -> Array:
    """A row of two 32-bit words for each counter."""
    high, low = divmod(key, 2**32)
    keys = np.array([low, high, low ^ high ^ _PARITY], np.uint32)
    first, second = counters.astype(np.uint32), (counters >> 32).astype(np.uint32)
    for number in range(_THREEFRY_ROUNDS + 1):
        injection, since = divmod(number, 4)
        if not since:
            first = first + keys[injection % 3]
            second = second + keys[(injection + 1) % 3] + injection
        if number < _THREEFRY_ROUNDS:
            bits, first = _ROTATIONS[number % 8], first + second
            second = (second << np.uint32(bits) | second >> np.uint32(32 - bits)) ^ first
    return np.stack([first, second], axis=1)


def _uniform(bits: Array, precision: type[np.floating]) -> Array:
    """A number in [0, 1) whose mantissa is the low bits."""
    steps = 2 ** np.finfo(precision).nmant
    return np.asarray((bits % steps).astype(precision) / steps)


def _blocks_for(words: int) -> int:
    return -(-words // _WORDS_PER_BLOCK)


class _Random(Kernel):
    """The counter is kept between runs. Unlike in LiteRT, seeds of 0 are repeatable too."""

    seed: int = 0
    seed2: int = 0

    types = ("float32",)
    state = (State(TensorSpec("uint64", (1,))),)  # This is the counter.

    def pairs(self, counter: Array, count: int) -> tuple[Array, Array]:
        """The first and second words of at least `count` pairs."""
        counters = counter + np.arange(_blocks_for(2 * count), dtype=np.uint64)
        key, stream = wrap_int32([self.seed, self.seed2]).tolist()  # LiteRT keeps only 32 bits.
        first, second = _philox(key, stream, counters).reshape(-1, 2).T
        return first, second


class RandomFloats(_Random):
    def __init__(self, normal: bool) -> None:
        self._normal = normal

    def configure(self, node: Node) -> list[TensorSpec]:
        (shape,) = node.operands(1)
        self.check_types(node.output)
        output = node.output.with_shape(extents_of(node, shape))
        node.check_size(TensorSpec("uint64", output.shape))
        return [output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, counter = outputs
        words = self.pairs(counter, -(-result.size // 2))
        first, second = (_uniform(each, np.float32) for each in words)
        if self._normal:  # This is the Box-Muller transform.
            radius = np.sqrt(-2 * np.log(np.maximum(first, _MIN_UNIFORM)))
            angle = 2 * np.pi * second
            first, second = radius * np.sin(angle), radius * np.cos(angle)
        result.reshape(-1)[...] = np.stack([first, second], axis=1).ravel()[: result.size]
        counter += _blocks_for(result.size)


class Multinomial(_Random):
    """Draws classes for each row of logits. One whose logit is not finite is never drawn."""

    def configure(self, node: Node) -> list[TensorSpec]:
        logits, samples = node.operands(2)
        self.check_types(logits)
        require_rank(logits, 2)
        require(logits.shape[1], f"{logits} has no classes")
        require_type(node.output, "int32", "int64")
        output = node.output.with_shape((logits.shape[0], integer_of(samples)))
        node.check_size(TensorSpec("uint64", (*output.shape, 2)))
        self.work = STEP_COST * logits.shape[0]
        return [output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, counter = outputs
        rows, samples = result.shape
        finite = np.isfinite(inputs[0])
        logits = np.where(finite, inputs[0].astype(np.float64), -np.inf)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        totals = np.where(finite, weights, 0).cumsum(axis=1)
        high, low = self.pairs(counter, result.size)
        draws = _uniform(high << 32 | low, np.float64)[: result.size].reshape(result.shape)
        for row in range(rows):
            result[row] = totals[row].searchsorted(draws[row] * totals[row, -1], side="right")
        counter += rows * _blocks_for(samples) * _WORDS_PER_BLOCK * _BLOCKS_RESERVED_PER_SAMPLE


class RngBitGenerator(Kernel):
    """From a state (key, counter, and perhaps a stream) to the next state, and random integers."""

    algorithm: str = "DEFAULT"

    types = ("int32", "int64", "uint32", "uint64")

    def configure(self, node: Node) -> list[TensorSpec]:
        (state,), (next_state, bits) = node.operands(1), node.results(2)
        require_type(state, "uint64")
        require_same_type(state, next_state)
        self.check_types(bits)
        shapes = [(2,)] if self.algorithm == "THREEFRY" else [(2,), (3,)]
        require(state.shape in shapes, f"{state} is not a state of the algorithm {self.algorithm}")
        self.work = _THREEFRY_ROUNDS * (STEP_COST + VALUE_COST * bits.size)
        return [next_state.with_shape(state.shape), bits]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (state,), (next_state, bits) = inputs, outputs
        key = int(state[0])
        stream = int(state[2]) if len(state) > 2 else key
        words, is_threefry = bits.reshape(-1).view(np.uint32), self.algorithm == "THREEFRY"
        count = -(-words.size // (2 if is_threefry else 4))
        counters = state[1] + np.arange(count + 1, dtype=np.uint64)
        blocks = _threefry(key, counters) if is_threefry else _philox(key, stream, counters)
        words[...] = blocks.ravel()[: words.size]
        next_state[...] = state
        next_state[1] = counters[-1]


KERNELS = {
    "STABLEHLO_RNG_BIT_GENERATOR": RngBitGenerator(),
    "MULTINOMIAL": Multinomial(),
    "RANDOM_STANDARD_NORMAL": RandomFloats(normal=True),
    "RANDOM_UNIFORM": RandomFloats(normal=False),
}
