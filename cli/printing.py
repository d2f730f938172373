"""Results go to stdout, and all else to stderr. Whatever comes from a file is shown as text."""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from motelite.interpreter.tools.writing.tables import Grid, visible

_JSON_VERSION = 1
_Item = TypeVar("_Item")
_quiet = False
_warnings: list[str] = []


@contextmanager
def reporting(quiet: bool) -> Iterator[None]:
    """While a command runs, each `warnings.warn` is printed as one line and kept for --json."""
    global _quiet
    _quiet = quiet
    try:
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = _show_warning
            yield
    finally:
        _quiet = False
        _warnings.clear()


def _show_warning(message: object, *_: object, **__: object) -> None:
    # A model that is loaded twice gives the same warnings twice.
    if (text := one_line(message)) not in _warnings:
        _warnings.append(text)
        print_error(f"warning: {text}")


def one_line(message: object) -> str:
    return " ".join(line.strip() for line in str(message).split("\n"))


def print_line(text: object = "") -> None:
    print(visible(text))


def print_note(text: object) -> None:
    """Say on stderr what was done, unless --quiet was given."""
    if not _quiet:
        print_error(text)


def print_error(text: object) -> None:
    print(visible(text), file=sys.stderr)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], left: Collection[str] = ()
) -> None:
    print(Grid(headers, list(rows), left))


def print_json(fields: Mapping[str, object]) -> None:
    """Print one object, with its format's version and the command's warnings. Call this last."""
    from motelite.interpreter.tools.writing.strict_json import to_json  # It imports NumPy.

    print(to_json({"version": _JSON_VERSION, **fields, "warnings": _warnings}))


def progress(items: Collection[_Item], description: str) -> Iterator[_Item]:
    with progress_bar(description) as update:
        for done, item in enumerate(items):
            update(done, len(items))
            yield item


@contextmanager
def progress_bar(description: str, *, timed: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Show a bar if stderr is a terminal, and give a function to call with (done, total).

    For work that is `timed`, the bar is drawn in that call, and not by a thread of its own.
    """
    if _quiet or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # By default rich would send the results that are printed meanwhile to stderr.
    with Progress(
        console=Console(stderr=True), transient=True, auto_refresh=not timed, redirect_stdout=False
    ) as bar:
        job = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(job, completed=done, total=total, refresh=timed)
