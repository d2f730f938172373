"""Results go to stdout, and all else to stderr. Whatever comes from a file is shown as text."""

import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from motelite.interpreter.tools.writing.tables import Grid, visible

if TYPE_CHECKING:
    from rich.progress import Progress

_JSON_VERSION = 1
_Item = TypeVar("_Item")


@dataclass
class _Command:
    quiet: bool = False
    warnings: list[str] = field(default_factory=list)


_command = _Command()


@contextmanager
def reporting(quiet: bool) -> Iterator[None]:
    """While a command runs, each `warnings.warn` is printed as one line and kept for --json."""
    global _command
    _command = _Command(quiet)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = _show_warning
            yield
    finally:
        _command = _Command()


def _show_warning(message: object, *_: object, **__: object) -> None:
    # A model that is loaded twice gives the same warnings twice.
    if (text := one_line(message)) not in _command.warnings:
        _command.warnings.append(text)
        print_error(f"warning: {text}")


def one_line(message: object) -> str:
    return " ".join(line.strip() for line in str(message).split("\n"))


def print_line(text: object = "") -> None:
    print(visible(text))


def print_note(text: object) -> None:
    """Say on stderr what was done, unless --quiet was given."""
    if not _command.quiet:
        print_error(text)


def print_error(text: object) -> None:
    print(visible(text), file=sys.stderr)


def print_warning(text: object) -> None:
    warnings.warn(str(text), stacklevel=2)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], left: Collection[str] = ()
) -> None:
    print(Grid(headers, list(rows), left))


def print_json(fields: Mapping[str, object]) -> None:
    """Print one object, with its format's version and the command's warnings. Call this last."""
    from motelite.interpreter.tools.writing.strict_json import to_json

    print(to_json({"version": _JSON_VERSION, **fields, "warnings": _command.warnings}))


def progress(
    iterable: Iterable[_Item], description: str, total: float | None = None, *, timed: bool = False
) -> Iterator[_Item]:
    """The same items, with a progress bar if stderr is a terminal and --quiet was not given.

    For work that is `timed`, the bar is drawn between items, and not by a thread of its own.
    """
    if _command.quiet or not sys.stderr.isatty():
        yield from iterable
        return
    with _progress_bar(auto_refresh=not timed) as bar:
        yield from bar.track(iterable, total, description=visible(description))


@contextmanager
def busy(description: str) -> Iterator[None]:
    """Show a moving bar during a job whose length is not known, where `progress` would."""
    if _command.quiet or not sys.stderr.isatty():
        yield
        return
    with _progress_bar(auto_refresh=True) as bar:
        bar.add_task(visible(description), total=None)
        yield


def _progress_bar(auto_refresh: bool) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    _, *columns = Progress.get_default_columns()
    return Progress(
        TextColumn("{task.description}", markup=False),
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=auto_refresh,
        redirect_stdout=False,  # rich would send the results that are printed meanwhile to stderr.
    )
