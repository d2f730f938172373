"""Native code that follows a table of calls, so that a whole model is one call from Python.

Threads use work stealing. The thread that runs the model leads: it splits a large call's tiles
into windows, and deals these out as one queue for each thread. A thread always gets the same part,
so that it reads what it wrote itself. It takes windows from the front of its own queue, and then
steals from the back of the others'. So the leader waits only for windows that have been begun.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Call, Code
from motelite.backends.llvm.targets import Target
from motelite.schema.tensor import Array


class TableRow(NamedTuple):
    """One line of the table. Each field has 64 bits."""

    function: int
    arguments: int
    tiles: int  # With none, nothing is called.
    windows: int  # The threads take the tiles in this many parts.
    flag: int  # The byte at this address says which row is next.
    if_clear: int
    if_set: int


_ROW_WORDS = len(TableRow._fields)
_FUNCTION, _ARGUMENTS, _TILES, _WINDOWS, _FLAG, _IF_CLEAR, _IF_SET = range(_ROW_WORDS)

# The words that threads share each have a cache line: whether the run is over, how many windows
# are done, and then the queues. A queue is a row's number, an end window and a first window.
LINE_WORDS = 16
OVER, _DONE, QUEUES = range(3)
_END_BIT, _ROW_BIT = 16, 32


@frozen()
class Lead(Code):
    """Goes from row `start` until it is sent past the last, with `stop` threads.

    Arguments: the table, its length, a word for where it was sent, and the shared words.
    """

    alone: bool = False  # It starts at row 0, so a caller need not pass `start` and `stop`.

    def emit(self, function: Function, target: Target) -> None:
        table, count, sent_to, shared = function.arguments("int64", "int64", "int64", "int64")
        first = function.start.like(0) if self.alone else function.start
        threads = first.like(1) if self.alone else function.stop
        number, again = [first], list[Value]()
        for _ in function.repeat(again, number):
            row = table + number[0] * _ROW_WORDS
            parts = row[_WINDOWS].where(threads.compare(">", 1), row[_WINDOWS].at_most(1))
            for _ in function.when(parts.compare("==", 1)):
                _call(row, parts.like(0), row[_TILES])
            for _ in () if self.alone else function.when(parts.compare(">", 1)):
                self._deal(table, number[0], shared, target)
            is_set = row.load_pointer(_FLAG)[0].compare("!=", 0)
            number[0] = row[_IF_SET].where(is_set, row[_IF_CLEAR])
            again.append(number[0].compare("<", count[0]))
        sent_to.store(number[0])

    def _deal(self, table: Pointer, number: Value, shared: Pointer, target: Target) -> None:
        function, threads = table.function, table.function.stop
        windows, done = (table + number * _ROW_WORDS)[_WINDOWS], shared + _DONE * LINE_WORDS
        _store(done, number.like(0))
        for turn in function.loop(0, threads):
            thread = threads - turn - 1  # Its own is last, or others would steal from it.
            first, end = (windows * edge // threads for edge in (thread, thread + 1))
            _store(_queue_of(thread, shared), (number << _ROW_BIT) + (end << _END_BIT) + first)
        _take_windows(table, shared, number.like(0))
        waiting = list[Value]()
        for _ in function.repeat(waiting):
            waiting.append(_load(done).compare("<", windows))
            for _ in function.when(waiting[0]):
                target.pause(function)


@frozen()
class Follow(Code):
    """Helps as thread `start` of `stop`, until the run is over. Its arguments are Lead's."""

    def emit(self, function: Function, target: Target) -> None:
        table, _, _, shared = function.arguments("int64", "int64", "int64", "int64")
        again = list[Value]()
        for _ in function.repeat(again):
            first, end = _windows_in(_load(_queue_of(function.start, shared)))
            for _ in function.when(first.compare("<", end)):
                _take_windows(table, shared, function.start)
            target.pause(function)
            again.append(_load(shared + OVER * LINE_WORDS).compare("==", 0))


@frozen()
class MoveBytes(Code):
    """Arguments: a source, a destination, and four words.

    They are the size, how far each of the two moves on after a call, and the calls so far.
    """

    def emit(self, function: Function, target: Target) -> None:
        source, destination, words = function.arguments("uint8", "uint8", "int64")
        size, calls, width = words[0], words[3], 4 * target.lanes
        source, destination = source + calls * words[1], destination + calls * words[2]
        (words + 3).store(calls + 1)
        tail = size - size % width
        for at in function.loop(0, tail, width):
            (destination + at).store((source + at).load(width))
        for at in function.loop(tail, size):
            (destination + at).store(source[at])


@frozen()
class CountDown(Code):
    """Takes an amount from a counter for each tile, and flags whether any has gone below zero.

    Arguments: the counters, the amounts, and the flag.
    """

    def emit(self, function: Function, target: Target) -> None:
        counters, amounts, flag = function.arguments("int64", "int64", "uint8")
        lowest = [function.constant(0, "int64")]
        for tile in function.loop(function.start, function.stop, carrying=lowest):
            (counters + tile).store(left := counters[tile] - amounts[tile])
            lowest[0] = lowest[0].at_most(left)
        flag.store(lowest[0].compare("<", 0).to("uint8"))


DRIVER = (Lead(), Lead(alone=True), Follow(), MoveBytes(), CountDown())


def move_bytes(source: Array, target: Array) -> Call:
    """If one of the two is a batch of the other, then each call takes its next sample."""
    size = min(source.nbytes, target.nbytes)
    steps = (size if array.nbytes > size else 0 for array in (source, target))
    return Call(MoveBytes(), [source, target, np.array([size, *steps, 0], np.int64)], 1, 0)


def count_down(counters: Array, amounts: Sequence[int], flag: Array) -> Call:
    return Call(CountDown(), [counters, np.array(amounts, np.int64), flag], len(amounts), 0)


def _take_windows(table: Pointer, shared: Pointer, thread: Value) -> None:
    function, threads = table.function, table.function.stop
    for turn in function.loop(0, threads):
        queue, is_own = _queue_of((thread + turn) % threads, shared), turn.compare("==", 0)
        more = list[Value]()
        for _ in function.repeat(more):
            word = _load(queue)
            first, end = _windows_in(word)
            more.append(first.compare("<", end))
            for _ in function.when(more[0]):
                rest = (word + 1).where(is_own, word - (1 << _END_BIT))
                for _ in function.when(_exchange(queue, word, rest)):
                    row = table + (word >> _ROW_BIT) * _ROW_WORDS
                    window = first.where(is_own, end - 1)
                    _call(row, *(row[_TILES] * at // row[_WINDOWS] for at in (window, window + 1)))
                    done = shared + _DONE * LINE_WORDS
                    function.name(f"atomicrmw add {done}, i64 1 acq_rel")


def _queue_of(thread: Value, shared: Pointer) -> Pointer:
    return shared + (thread + QUEUES) * LINE_WORDS


def _windows_in(queue: Value) -> tuple[Value, Value]:
    return queue % (1 << _END_BIT), (queue >> _END_BIT) % (1 << _END_BIT)


def _call(row: Pointer, start: Value, stop: Value) -> None:
    routine, arguments = row.load_pointer(_FUNCTION), row.load_pointer(_ARGUMENTS)
    row.function.emit(f"call void {routine.text}({arguments}, {start}, {stop})")


def _load(word: Pointer) -> Value:
    return word.function.compute(f"load atomic i64, {word} acquire, align 8", "int64", 0)


def _store(word: Pointer, value: Value) -> None:
    word.function.emit(f"store atomic {value}, {word} release, align 8")


def _exchange(word: Pointer, old: Value, new: Value) -> Value:
    """Whether the word still held `old`, and so now holds `new`."""
    outcome = word.function.name(f"cmpxchg {word}, {old}, {new} acq_rel acquire")
    return word.function.compute(f"extractvalue {{i64, i1}} {outcome}, 1", "bool", 0)
