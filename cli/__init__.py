"""The `motelite` command: arguments and printing. The work is done in `interpreter.tools`."""

from collections.abc import Sequence

_INTERRUPTED = 130  # what a shell reports for a program that SIGINT has ended


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        from motelite.cli.dispatch import dispatch  # here, so that Ctrl-C is caught

        return dispatch(argv)
    except KeyboardInterrupt:
        return _INTERRUPTED
