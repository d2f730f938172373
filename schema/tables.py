"""Flatbuffer tables read with every offset checked, and with a cap on the work.

The generated `tflite` classes trust their bytes and lack the newest fields, so the structure of a
file is read through these instead. A field is named by its slot: its place in the schema's table.
"""

import struct
from typing import Any

import numpy as np

from motelite.schema.errors import ModelError
from motelite.schema.tensor import Array

OFFSET_BYTES = 4
_NUMBERS = {code: struct.Struct("<" + code) for code in "?bBHiIQf"}
_TABLE_COST = 32  # A listed table takes at least 8 bytes, so _REREADS always pays for this.
_SLOTS_READ = 32  # No table that we read has this many.
_REREADS = 4
_SPARE_BYTES = 1 << 20


class Flatbuffer:
    """The bytes of one flatbuffer, and how much more may be decoded from them."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._budget = _REREADS * len(content) + _SPARE_BYTES

    def spend(self, size: int) -> None:
        """Count decoded bytes. Many offsets may lead to one part, so size alone bounds nothing."""
        self._budget -= size
        if self._budget < 0:
            raise ModelError("the file refers to the same parts far more often than a model would")

    def require(self, start: int, size: int) -> None:
        if start < 0 or start + size > len(self.content):
            raise ModelError(
                f"the file is cut short or damaged: it has {len(self.content):,} bytes "
                f"but refers to {size:,} at offset {start:,}"
            )

    def number(self, start: int, code: str) -> Any:
        layout = _NUMBERS[code]
        self.require(start, layout.size)
        return layout.unpack_from(self.content, start)[0]

    def follow(self, position: int) -> int:
        """Where the offset stored at `position` leads."""
        return position + int(self.number(position, "I"))

    def root(self) -> "Table":
        return Table(self, self.follow(0))


class Table:
    """One table. An absent field reads as its default, or as empty."""

    def __init__(self, file: Flatbuffer, position: int) -> None:
        self.file = file
        self.position = position
        vtable = position - file.number(position, "i")
        self.slot_count: int = max(file.number(vtable, "H") // 2 - 2, 0)
        self._vtable = vtable
        self._offsets = self._first_offsets(min(self.slot_count, _SLOTS_READ))

    def _first_offsets(self, count: int) -> tuple[int, ...]:
        self.file.require(self._vtable + 4, 2 * count)
        return struct.unpack_from(f"<{count}H", self.file.content, self._vtable + 4)

    def find(self, slot: int) -> int:
        """Where a field is stored, or 0 if it is absent."""
        offset = self._offsets[slot] if slot < len(self._offsets) else 0
        return self.position + offset if offset else 0

    def refuse_unknown_fields(self, known: int, what: str) -> None:
        """A field past the `known` slots is from a newer schema, and may change any result."""
        if self.slot_count <= known:
            return
        self.file.spend(2 * self.slot_count)
        offsets = self._first_offsets(self.slot_count)
        for slot in range(known, self.slot_count):
            if offsets[slot]:
                raise ModelError(f"{what} has a field in slot {slot} that is too new for motelite")

    def scalar(self, slot: int, code: str, default: int = 0) -> Any:
        position = self.find(slot)
        return self.file.number(position, code) if position else default

    def table(self, slot: int) -> "Table | None":
        position = self.find(slot)
        return Table(self.file, self.file.follow(position)) if position else None

    def extent(self, slot: int, item_bytes: int) -> tuple[int, int]:
        """Where a vector's items start, and how many there are."""
        position = self.find(slot)
        if not position:
            return 0, 0
        header = self.file.follow(position)
        start, count = header + OFFSET_BYTES, self.file.number(header, "I")
        self.file.require(start, count * item_bytes)
        return start, count

    def table_count(self, slot: int) -> int:
        return self.extent(slot, OFFSET_BYTES)[1]

    def tables(self, slot: int) -> list["Table"]:
        start, count = self.extent(slot, OFFSET_BYTES)
        self.file.spend(count * _TABLE_COST)  # This comes before the list is built.
        entries = range(start, start + count * OFFSET_BYTES, OFFSET_BYTES)
        return [Table(self.file, self.file.follow(entry)) for entry in entries]

    def integers(self, slot: int) -> tuple[int, ...]:
        return tuple(self.array(slot, "i").tolist())

    def array(self, slot: int, code: str) -> Array:
        dtype = np.dtype("<" + code)
        start, count = self.extent(slot, dtype.itemsize)
        self.file.spend(count * dtype.itemsize)
        return np.frombuffer(self.file.content, dtype, count, start)

    def text(self, slot: int) -> str:
        return self.array(slot, "B").tobytes().decode(errors="replace")

    def file_offset(self, slot: int) -> int:
        """An offset from the start of the file, or 0 if there is none."""
        offset: int = self.scalar(slot, "Q")
        self.file.require(offset, 0)
        return offset if offset > 1 else 0  # Writers put 1 there as a placeholder.

    def payload(self, slot: int, offset_slot: int) -> memoryview:
        """Bytes held in a vector, or after the flatbuffer at an offset and size in two slots."""
        if start := self.file_offset(offset_slot):
            size = self.scalar(offset_slot + 1, "Q")
            self.file.require(start, size)
        else:
            start, size = self.extent(slot, 1)
        return memoryview(self.file.content)[start : start + size]
