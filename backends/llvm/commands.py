"""A command list: calls bound to memory, which run in native code with the GIL released."""

import ctypes
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from motelite.backends.llvm.driver import LINE_WORDS, OVER, QUEUES, Follow, Lead, TableRow
from motelite.backends.llvm.routine import Argument, Call, Compiled, Slot
from motelite.backends.llvm.threads import Teamwork, start_workers, usable_threads
from motelite.kernels.common.params import Arrays
from motelite.schema.tensor import Array

_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_MIN_CYCLES_FOR_THREADS = 1_500_000  # Waking a thread takes 50 us.
_MIN_CYCLES_IN_WINDOW = 4000
_WINDOWS_FOR_THREAD = 4  # With several, a slow thread does not keep the others waiting.
_ALWAYS = np.ones(1, np.uint8)


class BoundCall(NamedTuple):
    call: Call
    function: int
    addresses: Array
    owners: object  # They keep the code and its arguments' memory alive.


class Jump(NamedTuple):
    """Skips the next `by` commands, or goes back, if the flag's byte is or is not zero."""

    by: int
    flag: Array = _ALWAYS
    if_set: bool = True


class HostCallback(NamedTuple):
    """Goes back to Python for `action` if the flag's byte is not zero, and then carries on."""

    action: Callable[[], None]
    flag: Array = _ALWAYS


Command = BoundCall | Jump | HostCallback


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


class CommandList:
    """Builds the table that driver.py follows, and serves its host callbacks."""

    def __init__(self, commands: Sequence[Command], compiled: Compiled, threads: int = 1) -> None:
        commands = commands or [Jump(0)]  # The driver always runs its first row.
        self.commands, self._compiled, self._threads = commands, compiled, 1
        self._count, self._sent_to = len(commands), ctypes.c_int64(len(commands))
        if threads > 1:
            self._worth_sharing = _worth_sharing(commands, threads)
            self._threads = usable_threads(threads) if any(self._worth_sharing) else 1
        self._teamwork = Teamwork()
        self._table = np.array(list(itertools.starmap(self._row, enumerate(commands))), np.uint64)
        self._length = ctypes.c_int64(len(commands))
        self._lead, self._follow = (_SIGNATURE(compiled[code][0]) for code in (Lead(), Follow()))
        self._arguments = self._arguments_with(_ALWAYS)
        # ctypes takes 0.1 us for each argument, and the smallest models take no longer.
        lead_alone = ctypes.CFUNCTYPE(None)(compiled[Lead(alone=True)][0])
        self._run_alone = functools.partial(lead_alone, ctypes.c_void_p(_address(self._arguments)))

    @property
    def fastest_run(self) -> Callable[[], None]:
        """Does what `run` does, for as long as the caller keeps this list."""
        needs_python = self._threads > 1 or any(isinstance(x, HostCallback) for x in self.commands)
        return self.run if needs_python else self._run_alone

    def run(self) -> None:
        if self._threads == 1:
            self._run_alone()
            if self._sent_to.value != self._count:
                self._run_callbacks()
            return
        start = perf_counter()
        self._go_from(0)
        self._run_callbacks()
        self._teamwork.note(perf_counter() - start)

    def _row(self, number: int, command: Command) -> TableRow:
        following = number + 1
        if isinstance(command, BoundCall):
            work = (command.call.tiles, _windows(command.call, self._threads))
            ends = (_address(_ALWAYS), following, following)
            return TableRow(command.function, _address(command.addresses), *work, *ends)
        if isinstance(command, HostCallback):
            # The distance past the end tells which callback it was.
            if_clear, if_set = following, self._count + following
        elif command.if_set:
            if_clear, if_set = following, following + command.by
        else:
            if_clear, if_set = following + command.by, following
        return TableRow(0, 0, 0, 0, _address(command.flag), if_clear, if_set)

    def _run_callbacks(self) -> None:
        with np.errstate(all="ignore"):
            while following := self._sent_to.value - self._count:
                callback = self.commands[following - 1]
                assert isinstance(callback, HostCallback)
                callback.action()
                if following == self._count:
                    return
                self._go_from(following)

    def _go_from(self, number: int) -> None:
        if self._threads == 1 or not (self._teamwork.is_on and self._worth_sharing[number]):
            self._lead(_address(self._arguments), number, 1)
            return
        # These words are new for each run, so a worker that wakes late only finds that it is over.
        shared = np.zeros((QUEUES + self._threads, LINE_WORDS), np.int64)
        arguments, numbers = self._arguments_with(shared), itertools.count(1)

        def follow(shared: Array = shared) -> None:
            self._follow(_address(arguments), next(numbers), self._threads)

        try:
            start_workers(self._threads - 1, follow)
            self._lead(_address(arguments), number, self._threads)
        finally:
            shared[OVER] = 1

    def _arguments_with(self, shared: Array) -> Array:
        words = map(ctypes.addressof, (self._length, self._sent_to))
        return np.array([_address(self._table), *words, _address(shared)], np.uint64)


def _worth_sharing(commands: Sequence[Command], threads: int) -> list[bool]:
    """For each command: whether workers would repay their waking before Python is next needed."""
    cycles, worth = 0, []
    for command in reversed(commands):
        if isinstance(command, HostCallback) and command.flag is _ALWAYS:
            cycles = 0
        elif isinstance(command, BoundCall) and _windows(command.call, threads) > 1:
            cycles += command.call.cycles
        worth.append(cycles >= _MIN_CYCLES_FOR_THREADS)
    return worth[::-1]


def _windows(call: Call, threads: int) -> int:
    """As many for each thread, so that each has the same part of every call."""
    each = min(call.cycles // (threads * _MIN_CYCLES_IN_WINDOW), _WINDOWS_FOR_THREAD)
    return max(min(each * threads, call.tiles), 1) if threads > 1 else 1


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])
