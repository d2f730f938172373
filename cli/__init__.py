"""The `motelite` command: arguments and printing. The work is done in `interpreter.tools`."""

from collections.abc import Sequence

_INTERRUPTED = 130  # A shell reports this for a program that SIGINT has ended.


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        from motelite.cli.dispatch import dispatch  # Ctrl-C during the import is caught too.

        return dispatch(argv)
    except KeyboardInterrupt:
        return _INTERRUPTED
