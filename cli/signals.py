"""How a command ends when it is told to: with no traceback, and no half-written file."""

import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NoReturn

_BY_SIGNAL = 128  # A shell reports this plus the signal's number.


def exit_on_sigterm() -> AbstractContextManager[None]:
    """SIGTERM and SIGHUP raise SystemExit, so that what is being written is removed."""
    return _replacing(("SIGTERM", "SIGHUP"), signal.SIG_DFL, _exit)


def default_sigint() -> AbstractContextManager[None]:
    """Let Ctrl-C end the process during imports, which turn it into other errors."""
    return _replacing(("SIGINT",), signal.default_int_handler, signal.SIG_DFL)


def _exit(number: int, _: object) -> NoReturn:
    raise SystemExit(_BY_SIGNAL + number)


@contextmanager
def _replacing(names: Collection[str], usual: Any, handler: Any) -> Iterator[None]:
    """A signal that someone else handles or ignores, as nohup does, is left to them."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as restore:
        for number in signal.Signals:
            if is_main and number.name in names and signal.getsignal(number) == usual:
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
