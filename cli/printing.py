"""Results on stdout, notes on stderr. Whatever comes from a file is shown as plain text."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence

from motelite.interpreter.tools.writing.tables import Grid, visible

_JSON_VERSION = 1


def print_line(text: object = "") -> None:
    print(visible(text))


def print_note(text: object) -> None:
    """One line of progress, warning or error."""
    print(visible(text), file=sys.stderr)


def print_warning(text: object) -> None:
    print_note(f"warning: {text}")


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], left: Collection[str] = ()
) -> None:
    print(Grid(headers, list(rows), left))


def print_json(fields: Mapping[str, object]) -> None:
    """One object, headed by the version of its layout."""
    from motelite.interpreter.tools.writing.strict_json import to_json

    print(to_json({"version": _JSON_VERSION, **fields}))
