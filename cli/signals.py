"""How a command ends when it is told to: with no traceback, and no half-written file."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

_BY_SIGNAL = 128  # A shell reports this plus the signal's number.


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """SIGTERM and SIGHUP raise SystemExit, so that what is being written is removed."""
    with ExitStack() as handlers:
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                handlers.enter_context(_replacing(getattr(signal, name), signal.SIG_DFL, _exit))
        yield


@contextmanager
def default_sigint() -> Iterator[None]:
    """Let Ctrl-C end the process during imports, which turn it into other errors."""
    with _replacing(signal.SIGINT, signal.default_int_handler, signal.SIG_DFL):
        yield


def _exit(number: int, _: object) -> NoReturn:
    raise SystemExit(_BY_SIGNAL + number)


@contextmanager
def _replacing(number: int, usual: Any, handler: Callable[..., Any] | int) -> Iterator[None]:
    """A signal that someone else handles or ignores, as nohup does, is left to them."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(number) != usual:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, usual)
