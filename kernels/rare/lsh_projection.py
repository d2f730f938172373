"""LSH_PROJECTION: locality-sensitive hashing, by FarmHash's 64-bit fingerprint."""

import numpy as np

from motelite.kernels.common.checks import require, require_rank, require_type
from motelite.kernels.common.cost import STEP_COST, VALUE_COST
from motelite.kernels.common.data_movement import WHOLE_BYTE_TYPES
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import Array, TensorSpec

_SEED_BYTES = 4
_MAX_KEY_BYTES = 32  # FarmHash has other formulas for longer keys.
_K1, _K2 = 0xB492B66FBE98F273, 0x9AE16A3B2F90404F


def _rotated(words: Array, bits: int) -> Array:
    return np.asarray(words >> bits | words << (64 - bits))


def _fingerprints(keys: Array) -> Array:
    """Of rows of 4 to 32 bytes, as int64."""
    length = keys.shape[1]
    factor = _K2 + 2 * length

    def word(start: int, size: int = 8) -> Array:
        return keys[:, start:][:, :size].copy().view(f"<u{size}")[:, 0].astype(np.uint64)

    if length < 8:
        u, v = (word(0, 4) << 3) + length, word(-4, 4)
    elif length <= 16:
        head, tail = word(0) + _K2, word(-8)
        u, v = _rotated(tail, 37) * factor + head, (_rotated(head, 25) + tail) * factor
    else:
        head, second, tail = word(0) * _K1, word(8), word(-8) * factor
        u = _rotated(head + second, 43) + _rotated(tail, 30) + word(-16) * _K2
        v = head + _rotated(second + _K2, 18) + tail
    for _ in range(2):
        u = (u ^ v) * factor
        u ^= u >> 47
    return np.asarray(u * factor).view(np.int64)


class LshProjection(Kernel):
    """One bit for each seed: whether the weighted fingerprints of (seed, row) sum to above 0.

    SPARSE packs each row of seeds' bits into one number, and puts the row's index above them.
    """

    type: str = "UNKNOWN"

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        seeds, rows, weights = node.operands(2, 1)
        require(self.type != "UNKNOWN", "its type must be SPARSE or DENSE")
        require_type(seeds, "float32")
        require_rank(seeds, 2)
        require(seeds.shape[1] <= 32, f"{seeds} has more than 32 seeds in a row")
        self.check_types(rows)
        require(rows.rank and rows.size, f"{rows} has no rows")
        limit = _MAX_KEY_BYTES - _SEED_BYTES
        require(rows.nbytes <= limit * rows.shape[0], f"{rows} has rows of more than {limit} bytes")
        if not weights.is_absent:
            require_type(weights, "float32")
            require(weights.shape == rows.shape[:1], f"{weights} needs one value for each row")
        require_type(node.output, "int32")
        self.work = seeds.size * 10 * (STEP_COST + VALUE_COST * rows.shape[0])
        return [node.output.with_shape([seeds.size if self.type == "DENSE" else seeds.shape[0]])]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        seeds, rows, *more = inputs
        weights = more[0] if more and more[0].size else 1
        keys = np.pad(rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (_SEED_BYTES, 0)))
        bits = np.empty(seeds.shape, np.int64)
        for number, seed in enumerate(seeds.reshape(-1, 1).view(np.uint8)):
            keys[:, :_SEED_BYTES] = seed
            bits.flat[number] = np.cumsum(_fingerprints(keys).astype(np.float64) * weights)[-1] > 0
        count, width = seeds.shape
        # A shift by 32 is a shift by 0 on x86.
        packed = bits @ (1 << np.arange(width)[::-1]) + (np.arange(count) << width % 32)
        outputs[0][...] = bits.ravel() if self.type == "DENSE" else packed


KERNELS = {"LSH_PROJECTION": LshProjection()}
