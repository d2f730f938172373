"""Runs the command that the arguments name, and turns what goes wrong into a line and a status."""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

import motelite
from motelite._lazy import load_module
from motelite.cli.commands import COMMANDS
from motelite.cli.printing import one_line, print_error, reporting
from motelite.cli.signals import default_sigint, exit_on_sigterm
from motelite.schema.errors import MoteliteError

_STANDARD_OUTPUTS = (1, 2)
_BAD_INPUT = 2
_PIPE_CLOSED = 141  # A shell reports this for a program that SIGPIPE has ended.


def dispatch(argv: Sequence[str] | None) -> int:
    atexit.register(gc.freeze)  # The last garbage collection would take a tenth of a short run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with exit_on_sigterm():
            return _run_and_report(sys.argv[1:] if argv is None else argv)
    except OSError:  # The pipe is closed. Python flushes as it exits, which must not fail again.
        for descriptor in _STANDARD_OUTPUTS:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return _PIPE_CLOSED


def _run_and_report(argv: Sequence[str]) -> int:
    try:
        try:
            return _run_command(argv)
        finally:
            print(end="", flush=True)
    except (MoteliteError, OSError) as error:
        if _is_closed_pipe(error):
            raise
        print_error(f"motelite: {_reason(error)}")
        return _BAD_INPUT


def _run_command(argv: Sequence[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        return _run_without_command(argv)
    name, *words = argv
    parser = _Parser(prog=f"motelite {name}")
    with default_sigint():
        command = _define_command(parser, name)
    if "" in words:  # An unset shell variable leaves one behind.
        parser.error("an argument is empty")
    if "-1..1" in words[1:]:  # argparse would take this range for a flag.
        at = words.index("-1..1", 1)
        words[at - 1 : at + 1] = [f"{words[at - 1]}=-1..1"]
    args = parser.parse_intermixed_args(words)
    with reporting(args.quiet):
        status: int = command.run(args)
    return status


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A flag that matched by its prefix would change its meaning when another flag is added.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **options)

    def error(self, message: str) -> NoReturn:
        """Print one line, without the usage that would bury it."""
        print_error(f"{self.prog}: {message}; see {self.prog} --help")
        self.exit(_BAD_INPUT)


def _define_command(parser: argparse.ArgumentParser, name: str) -> ModuleType:
    summary, example = COMMANDS[name]
    parser.description = f"{summary}.\n\nexample:\n  motelite {name} {example}"
    command: ModuleType = load_module(f"{__package__}.commands.{name}")
    command.add_arguments(parser)
    parser.add_argument(
        "-q", "--quiet", action="store_true", help="print only results, warnings and errors"
    )
    return command


def _run_without_command(argv: Sequence[str]) -> int:
    listing = "\n".join(f"  {name:<9}{summary}" for name, (summary, _) in COMMANDS.items())
    parser = _Parser(
        prog="motelite",
        usage="motelite COMMAND MODEL ...",
        description=f"commands:\n{listing}\n\nexample:\n  motelite run digits_int8",
    )
    parser.add_argument(
        "command",
        nargs="?",
        choices=COMMANDS,
        metavar="COMMAND",
        help="each has a --help of its own",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    parser.add_argument(
        "--completion",
        choices=("bash", "zsh", "tcsh"),
        help="print a script that completes commands and flags in this shell",
    )
    args = parser.parse_args(argv[:2])
    if not (args.version or args.completion):
        parser.print_help(sys.stderr)
        return _BAD_INPUT
    print(f"motelite {motelite.__version__}" if args.version else _completion(args.completion))
    return 0


def _completion(shell: str) -> str:
    import shtab

    parser = _Parser(prog="motelite")
    commands = parser.add_subparsers()
    for name, (summary, _) in COMMANDS.items():
        _define_command(command := commands.add_parser(name, help=summary), name)
        for action in command._actions:
            if action.nargs != 0 and not action.choices:
                vars(action)["complete"] = shtab.FILE
    return shtab.complete(parser, shell)


def _is_closed_pipe(error: Exception) -> bool:
    if not isinstance(error, OSError) or error.filename:
        return False
    # Windows reports one as a bad argument.
    return error.errno == errno.EPIPE or (sys.platform == "win32" and error.errno == errno.EINVAL)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
        return f"cannot write to standard output: {error.strerror}"  # A file would be named.
    return one_line(error)
