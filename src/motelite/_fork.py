"""Makes a fork safe while other threads use motelite.

A child has only the thread that forked, so it could wait forever for a lock that another held.
"""

import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

# In a child, each of these RLocks is released if a thread that no longer exists holds it.
RELEASED_IN_CHILD: weakref.WeakSet[Any] = weakref.WeakSet()
_changed = threading.Condition()
_busy: list[int] = []  # A thread's id is here once for each `delays_fork` that it is in.
_forking: list[int] = []


@contextmanager
def delays_fork() -> Iterator[None]:
    """A fork waits for this block. Importing and compiling cannot be left half done."""
    thread = threading.get_ident()
    with _changed:
        # A waiting fork goes first. The timeout is in case a busy thread is waiting for this one.
        _changed.wait_for(lambda: thread in _busy or not _forking, timeout=1)
        _busy.append(thread)
    try:
        yield
    finally:
        with _changed:
            _busy.remove(thread)
            _changed.notify_all()


def _before() -> None:
    _changed.acquire()
    _forking.append(thread := threading.get_ident())
    _changed.wait_for(lambda: set(_busy) <= {thread})


def _after() -> None:
    _forking.remove(threading.get_ident())
    _changed.notify_all()
    _changed.release()


def _in_child() -> None:
    _after()
    _forking.clear()
    locks = list(RELEASED_IN_CHILD)
    if sys.version_info < (3, 12):  # Until then, each cached_property has a lock.
        modules = (each for name, each in list(sys.modules.items()) if name.startswith("motelite."))
        classes = {x for module in modules for x in vars(module).values() if isinstance(x, type)}
        members = (member for each in classes for member in vars(each).values())
        locks += [vars(each)["lock"] for each in members if isinstance(each, cached_property)]
    for lock in locks:
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_in_child)
