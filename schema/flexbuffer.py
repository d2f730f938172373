"""The FlexBuffer map in which a custom op keeps its options."""

import struct
from typing import Any

from flatbuffers import flexbuffers

from motelite.schema.tables import Flatbuffer

_MAX_DEPTH = 16
_MAX_BYTES = 1 << 16  # Options are small. Larger data is a compiled program or the like.
_ITEM_COST = 16  # Decoding an item takes about as long as this many bytes of a model.
# `flexbuffers` checks nothing, so these are how it fails on bytes that are something else.
_DECODING_ERRORS = (ValueError, TypeError, LookupError, OverflowError, AssertionError, struct.error)


def read_flexbuffer_map(data: bytes, file: Flatbuffer) -> dict[str, Any]:
    """The map in `data`, a part of `file`. An op may have its own format: then it is empty."""
    if len(data) > _MAX_BYTES:
        return {}
    spent = 0

    def spend(cost: int) -> None:
        nonlocal spent
        if spent + cost > _ITEM_COST * len(data):
            raise ValueError("the FlexBuffer has more items than bytes")
        spent += cost

    def decode_items(vector: Any, depth: int) -> tuple[Any, ...]:
        spend(_ITEM_COST * len(vector))
        return tuple(decode(vector[index], depth - 1) for index in range(len(vector)))

    def decode(item: Any, depth: int) -> Any:
        """This is the library's `Value`, but it ends even if offsets loop or share their parts."""
        if depth == 0:
            raise ValueError("the FlexBuffer is nested too deeply")
        if item.IsMap:
            keys = decode_items(item.AsMap.Keys, depth)
            return dict(zip(keys, decode_items(item.AsMap.Values, depth), strict=True))
        if item.IsVector or item.IsTypedVector:
            return decode_items(item.AsVector if item.IsVector else item.AsTypedVector, depth)
        if isinstance(value := item.Value, str | bytes):
            spend(len(value))
        return tuple(value) if isinstance(value, list) else value

    try:
        root = flexbuffers.GetRoot(data)
        options: dict[str, Any] = decode(root, _MAX_DEPTH) if root.IsMap else {}
    except _DECODING_ERRORS:
        options = {}
    file.spend(spent)
    return options
