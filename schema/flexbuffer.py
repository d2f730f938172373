"""A custom op's options, from the FlexBuffer map that most converters write."""

import struct
from typing import Any

from flatbuffers import flexbuffers

from motelite.schema.tables import Flatbuffer

_MAX_DEPTH = 16
_MAX_BYTES = 1 << 16  # options are small; larger data is a compiled program or the like
_ITEM_COST = 16  # decoding an item takes about as long as this many bytes of a model
# `flexbuffers` checks nothing, so these are how it fails on bytes that are something else.
_DECODING_ERRORS = (ValueError, TypeError, LookupError, OverflowError, AssertionError, struct.error)


def read_flexbuffer_map(data: bytes, file: Flatbuffer) -> dict[str, Any]:
    """The map in `data`, a part of `file`. An op may have its own format: then it is empty."""
    if len(data) > _MAX_BYTES:
        return {}
    decoder = _Decoder(budget=_ITEM_COST * len(data))
    try:
        root = flexbuffers.GetRoot(data)
        options: dict[str, Any] = decoder.decode(root, _MAX_DEPTH) if root.IsMap else {}
    except _DECODING_ERRORS:
        options = {}
    file.spend(decoder.spent)
    return options


class _Decoder:
    """Like the library's `Value`, but it ends even if offsets form a loop or share their parts."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self.spent = 0

    def decode(self, reference: Any, depth: int) -> Any:
        if depth == 0:
            raise ValueError("the FlexBuffer is nested too deeply")
        if reference.IsMap:
            entries = reference.AsMap
            keys, values = self._items(entries.Keys, depth), self._items(entries.Values, depth)
            return dict(zip(keys, values, strict=True))
        if reference.IsVector:
            return self._items(reference.AsVector, depth)
        if reference.IsTypedVector:
            return self._items(reference.AsTypedVector, depth)
        value = reference.Value
        if isinstance(value, str | bytes):
            self._spend(len(value))
        return tuple(value) if isinstance(value, list) else value

    def _items(self, vector: Any, depth: int) -> tuple[Any, ...]:
        self._spend(_ITEM_COST * len(vector))
        return tuple(self.decode(vector[index], depth - 1) for index in range(len(vector)))

    def _spend(self, cost: int) -> None:
        if self.spent + cost > self._budget:
            raise ValueError("the FlexBuffer has more items than bytes")
        self.spent += cost
