"""The thread pool for a run or a batch. The work finishes even if no worker ever starts."""

import contextlib
import functools
import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from motelite._fork import delays_fork

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_RUNS_BETWEEN_PROBES, _MIN_BACKOFF, _MAX_BACKOFF = 200, 2, 200


def usable_threads(wanted: int) -> int:
    """Waiting threads spin, so there are never more of them than CPUs."""
    if hasattr(os, "sched_getaffinity"):
        return min(wanted, len(os.sched_getaffinity(0)))
    return min(wanted, os.cpu_count() or 1)


class Teamwork:
    """Says whether the next run should have workers, from how long earlier runs took.

    On a busy machine a worker is often interrupted in the middle of its window, and all must wait
    for it. Then runs use one thread, and try workers again after an exponential backoff.
    """

    def __init__(self) -> None:
        self.is_on = True
        self._alone, self._saved = math.inf, 0.0  # Both are in seconds.
        self._runs_left, self._backoff = _MIN_BACKOFF, _MIN_BACKOFF

    def note(self, seconds: float) -> None:
        """Take in the time of a run that did as `is_on` said."""
        self._runs_left -= 1
        if not self.is_on:
            # Workers must beat a run that was not interrupted, of the latest few dozen.
            self._alone = min(seconds, 1.02 * self._alone)
            self._saved = self._alone / 2  # This allows for cold caches.
            if not self._runs_left:
                self.is_on, self._runs_left = True, _RUNS_BETWEEN_PROBES
            return
        # One slow run among many fast ones is forgiven.
        self._saved = min(self._saved + self._alone - seconds, 4 * self._alone)
        if self._saved < 0 or not self._runs_left:
            longer = min(3 * self._backoff, _MAX_BACKOFF)
            self._backoff = longer if self._saved < 0 else _MIN_BACKOFF
            self.is_on, self._runs_left = False, self._backoff


def start_workers(count: int, work: Callable[[], None]) -> "list[Future[None]]":
    started = []
    with contextlib.suppress(RuntimeError):  # No thread starts once Python is exiting.
        for _ in range(count):
            started.append(_pool().submit(work))
    return started


@functools.cache
@delays_fork()
def _pool() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count(), "motelite")


if hasattr(os, "register_at_fork"):  # Threads do not survive a fork.
    os.register_at_fork(after_in_child=_pool.cache_clear)
