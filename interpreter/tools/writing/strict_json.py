"""JSON that any parser accepts, from values that `json.dumps` would refuse or write as NaN."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass

import numpy as np


def to_json(value: object, indent: int | None = None) -> str:
    """NaN and infinities become "nan", "inf" and "-inf", bytes hex, and a complex number a pair."""
    return json.dumps(_serializable(value), indent=indent, allow_nan=False)


def _serializable(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biu" else _serializable(value.tolist())
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {str(key): _serializable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_serializable(item) for item in value]
    if isinstance(value, complex):
        return _serializable([value.real, value.imag])
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
