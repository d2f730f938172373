"""The names of a classifier's classes, from a file or from the zip appended to the model."""

import ast
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from motelite._text import decode_text
from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.files import read_text
from motelite.interpreter.tools.inputs.json_values import parse_json
from motelite.interpreter.tools.inputs.tables import separator_of, split_rows
from motelite.schema import metadata
from motelite.schema.errors import InputError, located
from motelite.schema.limits import DEFAULT_LIMITS, Limits

_HEADER = re.compile(r"(class|label|category|name)(e?s)?([ _]?names?)?:?", re.IGNORECASE)
_NUMBERED = re.compile(r"(\d{1,9})(?::\s*|[.)]?\s+)(.+)")
_INDEX = re.compile(r"\d{1,9}(?:\.0)?")
_NAME_TITLES = ("display_name", "display name", "name", "class_name", "label", "class")
_MAX_TITLE_LINES = 5
_LITERAL = re.compile(r"(?:^|=)\s{0,80}+([\[{(]\s*+(?:[\"']|\d++\s*+:))", re.MULTILINE)
_LONGEST_LITERAL = 4 << 20
_LIST_KEYS = ("id2label", "label2id", "labels", "names", "classes", "class_names", "class_indices")


def read_labels(
    path: str | os.PathLike[str], count: int | None, limits: Limits = DEFAULT_LIMITS
) -> list[str]:
    """The names of `count` classes, or of any number. One that the file leaves out is named "".

    If there is no such file, `path` may be the names themselves, separated by commas.
    """
    if isinstance(path, str) and "," in path and not os.path.exists(path):
        return _from_data([name.strip() for name in path.split(",")], count)
    with located(path):
        return _parse(os.fspath(path), read_text(Path(path), limits), count)


def embedded_labels(network: Network, position: int, count: int | None) -> list[str] | None:
    """The labels that the model's own zip has for an output with `count` classes."""
    files = metadata.attached_files(network.model, network.settings.limits)
    if names := metadata.ultralytics_fields(network.model, network.settings.limits).get("names"):
        with suppress(InputError):
            return _from_data(names, count)
    is_main = network.entry.subgraph == 0
    declared = metadata.output_label_file(network.model, position) if is_main else None
    for name, content in files.items():
        if name == declared or (declared is None and "label" in name.lower()):
            # A detector's file names the values of an output, not its places, so it does not fit.
            with suppress(InputError):
                return _parse(name, decode_text(content), count)
    return None


def _parse(name: str, text: str, count: int | None) -> list[str]:
    text = text.replace("\xa0", " ")
    content = _literal_in(text)
    if content is None and name.lower().endswith(".json"):
        content = parse_json(text)  # It says what is wrong with the JSON.
    if content is not None:
        return [label.strip() for label in _from_data(content, count)]
    lines = [line for line in text.splitlines() if not line.startswith("```")]
    separator = separator_of(lines)
    rows = [row.cells for row in split_rows(lines, separator or "\t")]
    if numbered := _numbered(rows, count):
        return _by_index(numbered, count)
    if separator and count != 1 and len(rows) == 1 and count in (None, len(rows[0])):
        return rows[0]
    return _by_line(lines, separator, count)


def _by_line(lines: Sequence[str], separator: str | None, count: int | None) -> list[str]:
    names = [_unquoted(line.strip().strip(f" {separator or ''}")) for line in lines]
    filled = [name for name in names if name]
    headers = [at for at, name in enumerate(filled[:_MAX_TITLE_LINES]) if _HEADER.fullmatch(name)]
    below_header = filled[headers[-1] + 1 :] if headers else filled
    uncommented = [name for name in below_header if not name.startswith("#")]
    for reading in (below_header, uncommented):
        if len(reading) == (count or len(uncommented)):
            return reading
    if len(filled) == count and headers != [0]:  # A class happens to be called "name".
        return filled
    cause = ""
    if len(below_header) > (count or 0):
        cause = f"; if {below_header[0]!r} is a title or not a class, remove that line"
    raise InputError(f"it has {len(below_header)} labels, but the model has {count} classes{cause}")


def _unquoted(name: str) -> str:
    is_quoted = len(name) > 1 and name[0] == name[-1] == '"'
    return name[1:-1].replace('""', '"').strip() if is_quoted else name


def _numbered(rows: Sequence[list[str]], count: int | None) -> list[tuple[int, str]] | None:
    """Rows such as "0,cat", "cat,0" or "0 cat", if all are so below any title."""
    pairs = [_index_and_name(row) for row in _without_other_columns(rows)]
    titles = next((at for at, pair in enumerate(pairs) if pair), len(pairs))
    found = [pair for pair in pairs[titles:] if pair]
    if not found or len(found) < len(pairs) - titles or titles > min(len(found), _MAX_TITLE_LINES):
        return None
    # Names such as "30 km/h" start with a number too.
    is_plain_list = len(rows) == count and (titles > 0 or min(found)[0] > 1)
    return None if is_plain_list else found


def _without_other_columns(rows: Sequence[list[str]]) -> Sequence[list[str]]:
    """If a header says which column has the names, only numbers are kept beside it."""
    for titles in ([cell.casefold() for cell in row] for row in rows[:_MAX_TITLE_LINES]):
        is_header = len(titles) > 2 and not any(map(_INDEX.fullmatch, titles))
        for name in (titles.index(each) for each in _NAME_TITLES if is_header and each in titles):
            return [[*filter(_INDEX.fullmatch, row)][:1] + row[name : name + 1] for row in rows]
    return rows


def _index_and_name(row: list[str]) -> tuple[int, str] | None:
    cells = [cell for cell in row if cell]
    if len(cells) > 1 and _INDEX.fullmatch(cells[0]):
        return int(float(cells[0])), ", ".join(cells[1:])
    if len(cells) > 1 and _INDEX.fullmatch(cells[-1]):
        return int(float(cells[-1])), ", ".join(cells[:-1])
    match = _NUMBERED.fullmatch(", ".join(cells))
    return (int(match[1]), match[2]) if match else None


def _by_index(pairs: Sequence[tuple[int, str]], count: int | None) -> list[str]:
    names = dict(pairs)
    if len(names) < len(pairs):
        raise InputError("it gives one class number twice")
    count = count or max(names) + 1
    first = 1 if sorted(names) == list(range(1, count + 1)) else 0
    if max(names, default=0) - first >= count:
        raise InputError(f"it names class {max(names)}, but the model has {count} classes")
    return [names.get(first + index, "") for index in range(count)]


def _literal_in(text: str) -> object:
    """The list or dict that the text holds, in Python, JSON or C, with or without `name =`."""
    with suppress(InputError):
        if isinstance(content := parse_json(text), list | dict):
            return content
    start = _LITERAL.search(text) if len(text) <= _LONGEST_LITERAL else None
    if start is None:
        return None
    source = text[start.start(1) : max(map(text.rfind, "]})")) + 1]
    try:
        with warnings.catch_warnings(action="ignore"):  # Odd escapes would warn.
            tree = ast.parse(source, mode="eval").body
        # What Python takes for a set is an array in C, and its order matters.
        content = ast.literal_eval(ast.List(tree.elts) if isinstance(tree, ast.Set) else tree)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        raise InputError("it starts like a Python list or dict, but is not a plain one") from None
    if isinstance(tree, ast.Dict) and len(tree.keys) > len(content):
        raise InputError("it has a key more than once")
    return content


def _from_data(content: object, count: int | None) -> list[str]:
    if isinstance(content, Mapping):  # A Hugging Face config.json nests them.
        inner = (content.get(key) for key in _LIST_KEYS)
        content = next((each for each in inner if isinstance(each, list | Mapping)), content)
    if isinstance(content, list | tuple) and all(isinstance(name, str) for name in content):
        if count not in (None, len(content)):
            raise InputError(f"it has {len(content)} labels, but the model has {count} classes")
        return list(content)
    if isinstance(content, Mapping) and content:
        # Keras's class index has a WordNet number before each name.
        names = [each[-1] if each and isinstance(each, list) else each for each in content.values()]
        pairs = list(zip(content, names, strict=True))
        for order in (pairs, [(index, name) for name, index in pairs]):
            if all(_INDEX.fullmatch(str(index)) and isinstance(name, str) for index, name in order):
                return _by_index([(int(float(index)), name) for index, name in order], count)
    raise InputError("it must be a list of names, or an object that pairs numbers with names")
