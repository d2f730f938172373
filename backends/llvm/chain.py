"""Calls bound to memory, which run one after another in native code with the GIL released."""

import ctypes
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from motelite.backends.llvm.driver import LINE_WORDS, OVER, SHARES, Follow, Lead, TableRow
from motelite.backends.llvm.routine import Argument, Call, Compiled, Slot
from motelite.backends.llvm.threads import Teamwork, start_helpers, usable_threads
from motelite.kernels.common.params import Arrays
from motelite.schema.tensor import Array

_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_LEAST_CYCLES_FOR_THREADS = 1_500_000  # in calls that can be split; waking a thread takes 50 us
_LEAST_CYCLES_IN_WINDOW = 4000
_WINDOWS_FOR_THREAD = 4  # so that a slow thread does not keep the others waiting
_ALWAYS = np.ones(1, np.uint8)


class BoundCall(NamedTuple):
    call: Call
    function: int
    addresses: Array  # of its arguments
    owners: object  # of the code, and of the memory at those addresses


class Jump(NamedTuple):
    """Passes over the next `by` links, or goes back, if the flag's byte is or is not zero."""

    by: int
    flag: Array = _ALWAYS
    if_set: bool = True


class Detour(NamedTuple):
    """Goes back to Python for `action` if the flag's byte is not zero, and then carries on."""

    action: Callable[[], None]
    flag: Array = _ALWAYS


Link = BoundCall | Jump | Detour


def bind(call: Call, compiled: Compiled, operands: Mapping[str, Arrays] | None = None) -> BoundCall:
    """`operands` has the arrays that the call's slots stand for, by their space."""

    def place(argument: Argument) -> tuple[Array, int]:
        if isinstance(argument, Slot) and operands:
            return operands[argument.space][argument.position], argument.offset
        return np.asarray(argument), 0

    places = list(map(place, call.arguments))
    addresses = np.array([_address(array) + offset for array, offset in places], np.uint64)
    function, owner = compiled[call.code]
    return BoundCall(call, function, addresses, (owner, places))


class Chain:
    """Without compiled code, the links must all be detours that are always taken."""

    def __init__(self, links: Sequence[Link], compiled: Compiled, threads: int = 1) -> None:
        self.links, self._compiled, self._threads = links, compiled, 1
        self._count, self._sent_to = len(links), ctypes.c_int64(len(links))
        actions = [link.action for link in links if isinstance(link, Detour)]
        self._run_alone: Callable[[], None] = functools.partial(_run_in_python, actions)
        self._has_more_to_do = False
        if len(actions) == len(links):
            return
        if threads > 1:
            self._worth_sharing = _worth_sharing(links, threads)
            self._threads = usable_threads(threads) if any(self._worth_sharing) else 1
        self._teamwork = Teamwork()
        self._table = np.array(list(itertools.starmap(self._row, enumerate(links))), np.uint64)
        self._length = ctypes.c_int64(len(links))
        self._lead, self._follow = (_SIGNATURE(compiled[code][0]) for code in (Lead(), Follow()))
        self._arguments = self._arguments_with(_ALWAYS)
        # ctypes takes 0.1 us for each argument, and the smallest models take no longer.
        lead_alone = ctypes.CFUNCTYPE(None)(compiled[Lead(alone=True)][0])
        self._run_alone = functools.partial(lead_alone, ctypes.c_void_p(_address(self._arguments)))
        self._has_more_to_do = bool(actions) or self._threads > 1

    @property
    def quickest_run(self) -> Callable[[], None]:
        """Does what `run` does, for as long as the caller keeps the chain."""
        return self.run if self._has_more_to_do else self._run_alone

    def run(self) -> None:
        if self._threads == 1:
            self._run_alone()
            if self._sent_to.value != self._count:
                self._take_detours()
            return
        start = perf_counter()
        self._go_from(0)
        self._take_detours()
        self._teamwork.note(perf_counter() - start)

    def _row(self, number: int, link: Link) -> TableRow:
        following = number + 1
        if isinstance(link, BoundCall):
            work = (link.call.tiles, _windows(link.call, self._threads))
            ends = (_address(_ALWAYS), following, following)
            return TableRow(link.function, _address(link.addresses), *work, *ends)
        if isinstance(link, Detour):  # past the end, by as much as tells which link it was
            return TableRow(0, 0, 0, 0, _address(link.flag), following, len(self.links) + following)
        ways = (following, following + link.by)
        return TableRow(0, 0, 0, 0, _address(link.flag), *(ways if link.if_set else ways[::-1]))

    def _take_detours(self) -> None:
        with np.errstate(all="ignore"):
            while following := self._sent_to.value - self._count:
                detour = self.links[following - 1]
                assert isinstance(detour, Detour)
                detour.action()
                if following == self._count:
                    return
                self._go_from(following)

    def _go_from(self, number: int) -> None:
        if self._threads == 1 or not (self._teamwork.is_on and self._worth_sharing[number]):
            self._lead(_address(self._arguments), number, 1)
            return
        # Fresh words: a helper that wakes after the run finds it over, and touches nothing else.
        shared = np.zeros((SHARES + self._threads, LINE_WORDS), np.int64)
        arguments, numbers = self._arguments_with(shared), itertools.count(1)

        def follow(shared: Array = shared) -> None:
            self._follow(_address(arguments), next(numbers), self._threads)

        try:
            start_helpers(self._threads - 1, follow)
            self._lead(_address(arguments), number, self._threads)
        finally:
            shared[OVER] = 1

    def _arguments_with(self, shared: Array) -> Array:
        words = map(ctypes.addressof, (self._length, self._sent_to))
        return np.array([_address(self._table), *words, _address(shared)], np.uint64)


def _run_in_python(actions: Sequence[Callable[[], None]]) -> None:
    with np.errstate(all="ignore"):
        for action in actions:
            action()


def _worth_sharing(links: Sequence[Link], threads: int) -> list[bool]:
    """For each link: whether helpers would repay their waking before Python is next needed."""
    cycles, worth = 0, []
    for link in reversed(links):
        if isinstance(link, Detour) and link.flag is _ALWAYS:
            cycles = 0
        elif isinstance(link, BoundCall) and _windows(link.call, threads) > 1:
            cycles += link.call.cycles
        worth.append(cycles >= _LEAST_CYCLES_FOR_THREADS)
    return worth[::-1]


def _windows(call: Call, threads: int) -> int:
    """As many for each thread, so that each has the same part of every call."""
    each = min(call.cycles // (threads * _LEAST_CYCLES_IN_WINDOW), _WINDOWS_FOR_THREAD)
    return max(min(each * threads, call.tiles), 1) if threads > 1 else 1


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])
