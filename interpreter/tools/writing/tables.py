"""Tables for a terminal. Whatever comes from a file stays plain text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


def visible(text: object) -> str:
    """`text` on one line, with control characters spelled out so that no terminal obeys them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


@dataclass(frozen=True)
class Grid:
    """Columns are aligned right, except those named in `left`. No cell is ever cut short."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: Collection[str] = ()

    def __str__(self) -> str:
        from rich.cells import cell_len  # rich's own tables take seconds for thousands of rows.

        lines = [list(map(visible, row)) for row in (self.headers, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(header: str, cell: str, width: int) -> str:
            padding = " " * (width - cell_len(cell))
            return cell + padding if header in self.left else padding + cell

        return "\n".join(
            "  ".join(map(padded, self.headers, line, widths)).rstrip() for line in lines
        )
