"""Constants that TFLM stores as short indices into a palette, which TFLM calls a look-up table.

Files name such tensors in their metadata, or else put a TFLM_DECODE op before each reader.
"""

import math
from collections.abc import Sequence

import numpy as np

from motelite.schema.constants import PACKED_BITS, Constants
from motelite.schema.errors import ModelError
from motelite.schema.slots import SubgraphSlot
from motelite.schema.tables import Flatbuffer, Table
from motelite.schema.tensor import DTYPES, Array, Shape, TensorSpec
from motelite.schema.validation import check_index

_MAX_BITS = 7

# These are the slots of the metadata's own schema, table by table.
_VERSION, _SUBGRAPHS = 0, 1
_TENSORS = 0
_TENSOR, _BUFFER, _BITS = 0, 1, 2


def read_palettes(metadata: bytes, subgraphs: Sequence[Table]) -> dict[tuple[int, int], Table]:
    """The table that describes each compressed tensor, by subgraph and tensor."""
    root = Flatbuffer(metadata).root()
    if (version := root.scalar(_VERSION, "I", default=1)) > 1:
        raise ModelError(f"its version {version} is too new")
    root.refuse_unknown_fields(_SUBGRAPHS + 1, "its table")
    palettes = {}
    for number, subgraph in enumerate(root.tables(_SUBGRAPHS)):
        subgraph.refuse_unknown_fields(_TENSORS + 1, "a subgraph's table")
        for entry in subgraph.tables(_TENSORS):
            entry.refuse_unknown_fields(_BITS + 1, "a tensor's table")
            tensor = entry.scalar(_TENSOR, "i")
            check_index(number, len(subgraphs), "subgraph")
            check_index(tensor, subgraphs[number].table_count(SubgraphSlot.TENSORS), "tensor")
            palettes[number, tensor] = entry
    return palettes


def decompress(
    spec: TensorSpec, data: memoryview, entry: Table, constants: Constants
) -> tuple[Array, int]:
    """The values, and the width of their indices. Each channel with a scale has a palette."""
    if spec.type not in DTYPES or spec.type in PACKED_BITS:
        raise ModelError(f"compressed {spec.type} tensors are not supported")
    constants.count_expansion(spec.shape, spec.type)
    buffer, bits, by = entry.scalar(_BUFFER, "I"), entry.scalar(_BITS, "B"), spec.quantization
    channels, axis = (by.scales.size, by.axis) if by else (1, 0)
    entries = len(constants.data(buffer)) // spec.dtype.itemsize // channels
    palettes = constants.value(buffer, spec.type, (channels, entries))
    value = expand(np.frombuffer(data, np.uint8), bits, palettes, spec.shape, axis)
    value.flags.writeable = False
    return value, bits


def expand(packed: Array, bits: int, palettes: Array, shape: Shape, axis: int) -> Array:
    """The values for indices that are packed into bytes, highest bit first.

    `palettes` has a row for each channel along `axis`, or one row for the whole tensor.
    """
    count, (channels, entries) = math.prod(shape), palettes.shape
    if not 1 <= bits <= _MAX_BITS:
        raise ModelError(f"its indices have {bits} bits, but must have 1 to {_MAX_BITS}")
    if 8 * packed.size < count * bits:
        raise ModelError(f"{packed.size:,} bytes cannot hold {count:,} indices of {bits} bits")
    if channels != 1 and shape[axis:][:1] != (channels,):
        raise ModelError(f"its {channels} palettes do not match its axis {axis}")
    digits = np.unpackbits(packed, count=count * bits).reshape(count, bits)
    indices = np.packbits(digits, axis=1).reshape(shape) >> (8 - bits)
    if count and indices.max() >= entries:
        raise ModelError(f"its index {indices.max()} is outside a palette of {entries} values")
    along = [-1 if each == axis % len(shape) else 1 for each in range(len(shape))]
    return np.asarray(palettes[np.arange(channels).reshape(along), indices])
