"""Runs the command that the arguments name, and turns what goes wrong into a line and a status."""

import argparse
import atexit
import errno
import functools
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import motelite
from motelite._lazy import load_module
from motelite.cli.commands import COMMANDS
from motelite.cli.printing import print_note, print_warning
from motelite.cli.signals import ending_at_once, unwinding_when_ended
from motelite.schema.errors import MoteliteError

_STANDARD_OUTPUTS = (1, 2)
_BAD_INPUT = 2
_PIPE_CLOSED = 141  # what a shell reports for a program that SIGPIPE has ended


def dispatch(argv: Sequence[str] | None) -> int:
    atexit.register(gc.freeze)  # collecting what is about to vanish is a tenth of a short run
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with unwinding_when_ended():
            return _run_and_report(sys.argv[1:] if argv is None else argv)
    except OSError:  # nobody is reading; Python flushes as it exits, which must not fail again
        for descriptor in _STANDARD_OUTPUTS:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return _PIPE_CLOSED


def _run_and_report(argv: Sequence[str]) -> int:
    try:
        try:
            with _plain_warnings():
                return _run_command(argv)
        finally:
            print(end="", flush=True)
    except (MoteliteError, OSError) as error:
        if _is_closed_pipe(error):
            raise
        print_note(f"motelite: {_reason(error)}")
        return _BAD_INPUT


def _run_command(argv: Sequence[str]) -> int:
    name = _main_parser().parse_args(argv[:1]).command
    with ending_at_once():
        command = load_module(f"{__package__}.commands.{name}")
    parser = _CommandParser(prog=f"motelite {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    if "" in argv:  # as a shell variable that is not set leaves behind
        parser.error("an argument is empty")
    status: int = command.run(parser.parse_intermixed_args(argv[1:]))
    return status


class _CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, which a long list of options would bury."""
        print_note(f"{self.prog}: {message}; see {self.prog} --help")
        self.exit(_BAD_INPUT)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Python's warnings as one line each, and only once, though a model may be loaded again."""
    show_once = functools.cache(print_warning)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: show_once(_one_line(message))
        yield


def _main_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<9}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="motelite",
        usage="motelite COMMAND MODEL ...  (try: motelite run digits_int8)",
        description=f"commands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "command", choices=COMMANDS, metavar="COMMAND", help="each has a --help of its own"
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version")
    return parser


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"motelite {motelite.__version__}")
        parser.exit()


def _is_closed_pipe(error: Exception) -> bool:
    if not isinstance(error, OSError) or error.filename:
        return False
    # Windows reports one as a bad argument.
    return error.errno == errno.EPIPE or (sys.platform == "win32" and error.errno == errno.EINVAL)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
        return f"cannot write to standard output: {error.strerror}"  # files name themselves
    return _one_line(error)


def _one_line(message: object) -> str:
    return " ".join(line.strip() for line in str(message).split("\n"))
