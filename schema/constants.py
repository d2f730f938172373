"""The bytes of a model's buffers as read-only arrays."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from motelite.schema.errors import LimitError, ModelError
from motelite.schema.limits import Limits
from motelite.schema.slots import BufferSlot
from motelite.schema.tables import Table
from motelite.schema.tensor import DTYPES, Array, Shape
from motelite.schema.validation import check_index

PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}


class Constants:
    """Views of the file where that is possible. Copies count towards `tensor_bytes`."""

    def __init__(self, buffers: Sequence[Table], limits: Limits) -> None:
        self._buffers = buffers
        self.limits = limits
        self._copied_bytes = 0
        self._decoded: dict[tuple[int, str, int], Array] = {}

    def data(self, buffer: int) -> memoryview:
        if buffer == 0:  # It means "no data", whatever the file has there.
            return memoryview(b"")
        check_index(buffer, len(self._buffers), "buffer")
        return self._buffers[buffer].payload(BufferSlot.DATA, BufferSlot.OFFSET)

    def value(
        self, buffer: int, type_name: str, shape: Shape, sparsity: Mapping[str, Any] | None = None
    ) -> Array:
        try:
            if sparsity is None:
                return self._elements(buffer, type_name, math.prod(shape)).reshape(shape)
            from motelite.schema.sparsity import densify, stored_count

            stored = self._elements(buffer, type_name, stored_count(sparsity, shape))
            self.count_expansion(shape, type_name)
            return densify(stored, sparsity, shape)
        except MemoryError:
            raise LimitError(f"there is not enough memory to expand it to {list(shape)}") from None

    def count_expansion(self, shape: Shape, type_name: str) -> None:
        """Check the limits before a sparse or compressed constant is expanded."""
        self._count_copy(math.prod(shape) * DTYPES[type_name].itemsize)
        self.limits.check("tensor_values", math.prod(shape), "its number of values")

    def _count_copy(self, size: int) -> None:
        self._copied_bytes += size
        self.limits.check("tensor_bytes", self._copied_bytes, "the size of expanded constants")

    def _elements(self, buffer: int, type_name: str, count: int) -> Array:
        key = (buffer, type_name, count)
        if key not in self._decoded:
            self._decoded[key] = self._decode(self.data(buffer), type_name, count)
            self._decoded[key].flags.writeable = False
        return self._decoded[key]

    def _decode(self, data: memoryview, type_name: str, count: int) -> Array:
        dtype = DTYPES[type_name]
        bits = PACKED_BITS.get(type_name, 8 * dtype.itemsize)
        needed = (count * bits + 7) // 8
        if len(data) < needed:  # The runtimes allow padding after the values.
            raise ModelError(
                f"its buffer has {len(data):,} bytes, "
                f"but {count:,} {type_name} values take {needed:,}"
            )
        stored_as = np.uint8 if type_name == "bool" else dtype.newbyteorder("<")
        stored = np.frombuffer(data[:needed], stored_as)
        if type_name not in PACKED_BITS and stored.dtype == dtype and stored.flags.aligned:
            return stored.view(dtype)
        self._count_copy(count * dtype.itemsize)
        if bits >= 8:  # Converting also turns every non-zero byte of a bool tensor into 1.
            return stored.astype(dtype)
        # The lowest field comes first. Moving each to the top and back extends its sign.
        fields: Array = stored[:, None] << np.arange(8 - bits, -1, -bits, dtype=stored.dtype)
        fields >>= 8 - bits
        return fields.ravel()[:count]
