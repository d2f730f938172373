"""Results that show themselves briefly at a prompt, and as tables in a notebook."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from motelite.interpreter.tools.writing.pages import as_html
from motelite.interpreter.tools.writing.tables import Grid

Class = TypeVar("Class", bound=type)
Row = TypeVar("Row")

_MAX_ITEMS = 6
_LONGEST_TEXT = 120
_MAX_ROWS = 500


def brief(rows: Callable[[Any], Collection[Any]] | None = None) -> Callable[[Class], Class]:
    """For a dataclass: a repr that only names what is large, and a table of its `rows`."""

    def decorate(cls: Any) -> Any:
        cls.__repr__ = _brief_repr
        if rows:
            cls._repr_html_ = lambda self: _table(rows(self), repr(self))
        return cls

    return decorate


class Rows(list[Row]):
    """A list of dataclasses."""

    def __repr__(self) -> str:
        shown = [repr(each) for each in self[:_MAX_ITEMS]]
        if more := len(self) - len(shown):
            shown.append(f"... and {more:,} more")
        return "[" + ",\n ".join(shown) + "]"

    def _repr_html_(self) -> str:
        return _table(self)


def _brief_repr(record: Any) -> str:
    shown = (f"{name}={_text(value, repr)}" for name, value in _fields(record).items())
    return f"{type(record).__name__}({', '.join(shown)})"


def _table(records: Collection[Any], *below: str) -> str:
    rows = [_fields(each) for each in list(records)[:_MAX_ROWS]]
    headers = list(rows[0]) if rows else []
    cells = [["" if each is None else _text(each, str) for each in row.values()] for row in rows]
    if more := len(records) - len(rows):
        below = (f"... and {more:,} more", *below)
    return as_html(Grid(headers, cells, left=headers), *below)


def _fields(record: Any) -> dict[str, Any]:
    if is_dataclass(record):
        return {each.name: getattr(record, each.name) for each in fields(record) if each.repr}
    return dict(record._asdict())


def _text(value: Any, to_text: Callable[[Any], str]) -> str:
    """`to_text` is `repr` or `str`, and is used for strings and numbers."""
    if isinstance(value, np.ndarray):
        return f"<{value.dtype}{list(value.shape)}>"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str | int | None):
        text = to_text(value)
        half = _LONGEST_TEXT // 2
        return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}...{text[-half:]}"
    if isinstance(value, Collection):
        return _items(value, to_text)
    if "__str__" in vars(type(value)):
        text = _text(str(value), str)
        return text if to_text is str else f"<{text}>"
    text = _brief_repr(value) if is_dataclass(value) and _is_flat(value) else ""
    return text if 0 < len(text) <= _LONGEST_TEXT else f"<{type(value).__name__}>"


def _items(values: Collection[Any], to_text: Callable[[Any], str]) -> str:
    if len(values) <= _MAX_ITEMS:
        if isinstance(values, Mapping):
            text = ", ".join(f"{to_text(key)}: {_text(values[key], to_text)}" for key in values)
        else:
            text = ", ".join(_text(each, to_text) for each in values)
        if len(text) <= _LONGEST_TEXT:
            return f"{{{text}}}" if isinstance(values, Mapping) else f"[{text}]"
    return "<1 item>" if len(values) == 1 else f"<{len(values):,} items>"


def _is_flat(record: Any) -> bool:
    """Whether it holds no other records, which may lead on to a whole model."""
    return not any(map(is_dataclass, _fields(record).values()))
