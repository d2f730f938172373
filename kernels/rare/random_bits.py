"""STABLEHLO_RNG_BIT_GENERATOR, with Philox or Threefry 2x32-20 (Salmon et al., 2011)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import require, require_same_type, require_type
from motelite.kernels.common.cost import STEP, VALUE
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.rare.random import philox
from motelite.schema.tensor import Array, TensorSpec

_ROUNDS = 20
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def _threefry(key: int, positions: Array) -> Array:
    """A row of two 32-bit words for each position."""
    high, low = divmod(key, 2**32)
    keys = np.array([low, high, low ^ high ^ _PARITY], np.uint32)
    first, second = positions.astype(np.uint32), (positions >> 32).astype(np.uint32)
    for number in range(_ROUNDS + 1):
        injection, since = divmod(number, 4)
        if not since:
            first = first + keys[injection % 3]
            second = second + keys[(injection + 1) % 3] + injection
        if number < _ROUNDS:
            turn, first = _ROTATIONS[number % 8], first + second
            second = (second << np.uint32(turn) | second >> np.uint32(32 - turn)) ^ first
    return np.stack([first, second], axis=1)


@dataclass
class RandomBits(Kernel):
    """From a state (key, position, and perhaps a stream) to the next state, and random integers."""

    algorithm: str = "DEFAULT"

    types = ("int32", "int64", "uint32", "uint64")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (state,), (next_state, bits) = node.operands(1), node.results(2)
        require_type(state, "uint64")
        require_same_type(state, next_state)
        require_type(bits, *self.types)
        shapes = [(2,)] if self.algorithm == "THREEFRY" else [(2,), (3,)]
        require(state.shape in shapes, f"{state} is no state of the algorithm {self.algorithm}")
        self.work = _ROUNDS * (STEP + VALUE * bits.size)
        return [next_state.with_shape(state.shape), bits]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (state,), (next_state, bits) = inputs, outputs
        key = int(state[0])
        stream = int(state[2]) if len(state) > 2 else key
        words, is_threefry = bits.reshape(-1).view(np.uint32), self.algorithm == "THREEFRY"
        count = -(-words.size // (2 if is_threefry else 4))
        positions = state[1] + np.arange(count + 1, dtype=np.uint64)
        blocks = _threefry(key, positions) if is_threefry else philox(key, stream, positions)
        words[...] = blocks.ravel()[: words.size]
        next_state[...] = state
        next_state[1] = positions[-1]


KERNELS = {"STABLEHLO_RNG_BIT_GENERATOR": RandomBits()}
