"""Results on stdout, notes on stderr. Whatever comes from a file is shown as plain text."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence

_JSON_VERSION = 1


def visible(text: object) -> str:
    """`text` on one line, with control characters spelled out so that no terminal obeys them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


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
    """Columns are aligned right, except those named in `left`. No cell is ever cut short."""
    from rich.cells import cell_len  # rich's own tables take seconds for thousands of rows

    lines = [list(map(visible, row)) for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for header, cell, width in zip(headers, line, widths, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if header in left else padding + cell)
        print("  ".join(cells).rstrip())


def print_json(fields: Mapping[str, object]) -> None:
    """One object, headed by the version of its layout."""
    from motelite.interpreter.tools.writing.strict_json import to_json

    print(to_json({"version": _JSON_VERSION, **fields}))
