"""Tables for a terminal and for a notebook. Whatever comes from a file stays plain text."""

import html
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

    def as_html(self, *paragraphs: str) -> str:
        """The table, with `paragraphs` below it."""
        sides = ["left" if header in self.left else "right" for header in self.headers]

        def row(tag: str, cells: Sequence[object]) -> str:
            pairs = zip(sides, map(_escaped, cells), strict=True)
            inner = (f'<{tag} style="text-align: {side}">{cell}</{tag}>' for side, cell in pairs)
            return f"<tr>{''.join(inner)}</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        below = "".join(f"<p>{_escaped(each)}</p>" for each in paragraphs)
        # The classes keep a notebook from reading a name with dollar signs as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table>{row('th', self.headers)}{body}</table>{below}</div>"
        )


def _escaped(text: object) -> str:
    return html.escape(visible(text))
