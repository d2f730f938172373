"""Users' JSON files, with refusals that say what is wrong."""

import csv
import io
import json
from collections import Counter
from typing import Any

import numpy as np

from motelite.schema.errors import InputError
from motelite.schema.tensor import Array


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON: {error}") from None


def json_numbers(value: object) -> Array:
    try:
        array = np.array(value)
    except ValueError:
        raise InputError("its lists are of unequal lengths, or nested too deeply") from None
    if array.dtype.kind in "biuf":
        return array
    for item in np.array(value, object).ravel():
        if not isinstance(item, int | float):
            raise InputError(f"it has {json.dumps(item)[:40]} where a plain number should be")
    raise InputError("it has a whole number that is too large")


def edge_impulse_csv(content: object) -> str | None:
    """A sample in Edge Impulse's data acquisition format as a CSV table. None for other JSON."""
    payload = content.get("payload") if isinstance(content, dict) else None
    if not isinstance(payload, dict) or "values" not in payload:
        return None
    try:
        titles = [" ".join(sensor["name"].split()) for sensor in payload["sensors"]]
        interval = float(payload["interval_ms"])
        readings = json_numbers(payload["values"])
        rows = readings.reshape(len(readings), len(titles)).tolist()
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise InputError(
            "its payload needs `interval_ms`, named `sensors`, and `values` with a number for each"
        ) from None
    text = io.StringIO()
    timed = ([(at + 1) * interval, *row] for at, row in enumerate(rows))
    csv.writer(text).writerows([["time_ms", *titles], *timed])
    return text.getvalue()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"it has the key {key!r} more than once")
    return dict(pairs)
