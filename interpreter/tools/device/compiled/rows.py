"""Runs chains of layers row by row, so that the tensors between them need only a few rows of RAM.

Each op of a chain computes its rows in order, and each row once. A tensor that only the chain reads
is a ring buffer, which holds just the rows that some window has yet to pass.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from motelite.backends.c.routine import Call, Site
from motelite.backends.c.table import choose
from motelite.interpreter.planner import Block, live_bytes
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.convolution import Convolution, Depthwise
from motelite.kernels.common.copy import Copy, View
from motelite.kernels.pool import PoolParams
from motelite.schema.tensor import TensorSpec

_MAX_OPS = 48
_MIN_ROW_VALUES = 64  # A shorter row does not repay the call.
_MIN_ODD_WIDTH = 11  # A convolution goes by pairs of pixels, so an odd row costs one more.
_ELEMENTWISE_HEADERS = ("mote_binary.h", "mote_unary.h", "mote_elementwise.h")


class Reach(NamedTuple):
    """Output row r reads `rows` rows of an input, from r * stride - padding on."""

    stride: int = 1
    padding: int = 0
    rows: int = 1


class RowOp(NamedTuple):
    """A task that can run by rows. The inputs that have no `reaches` are read whole."""

    task: Task
    reaches: Mapping[int, Reach]
    is_windowed: bool = False  # If so, its kernel finds the input's rows itself.

    def calls(self, rings: Mapping[Buffer, int]) -> tuple[list[Call], Site]:
        task, params = self.task, self.task.params
        inputs, outputs = ([each.spec for each in side] for side in (task.inputs, task.outputs))
        assert params
        if self.is_windowed:
            ring_rows = rings.get(task.inputs[0], 0)
            return choose(params, Site(inputs, outputs, is_aligned(task), ring_rows))
        inputs = [with_rows(x, 1) if n in self.reaches else x for n, x in enumerate(inputs)]
        if isinstance(params, Copy):
            moves = (
                replace(
                    move,
                    read=_row(move.read, inputs[move.source]),
                    write=_row(move.write, *outputs),
                )
                for move in params.moves
            )
            params = replace(params, moves=tuple(moves))
        calls, site = choose(params, Site(inputs, [with_rows(outputs[0], 1)]))
        for position, reach in self.reaches.items():
            if (height := task.inputs[position].spec.shape[1]) < outputs[0].shape[1]:
                calls[-1].condition = f"(uint32_t)(row - {reach.padding}) < {height}"
        return calls, site


@dataclass(frozen=True)
class Chain:
    ops: Sequence[RowOp]
    schedule: Sequence[int]  # Each entry is an op, which then computes its next row.
    rings: Mapping[Buffer, int]  # Each holds this many rows.


def is_aligned(task: Task) -> bool:
    return (
        bool(task.inputs) and task.inputs[0].spec.value is None and task.inputs[0].offset % 4 == 0
    )


def with_rows(spec: TensorSpec, rows: int) -> TensorSpec:
    return spec.with_shape((1, rows, *spec.shape[2:]))


def _row(view: View, spec: TensorSpec) -> View:
    return View((1, 1, *view.shape[2:]), view.strides, view.offset % with_rows(spec, 1).size)


def row_op(task: Task, calls: Sequence[Call]) -> RowOp | None:
    params, shapes = task.params, [each.spec.shape for each in task.inputs]
    if len(task.outputs) != 1 or len(shape := task.outputs[0].spec.shape) != 4:
        return None
    if shape[0] > 1 or shape[1] < 2 or shape[2] * shape[3] < _MIN_ROW_VALUES:
        return None
    if not all(each.in_arena or each.spec.value is not None for each in task.inputs + task.outputs):
        return None
    if isinstance(params, Convolution | Depthwise | PoolParams):
        window, width = params.window, shape[2]
        is_image = (window.input, window.output) == (shapes[0][1:3], shape[1:3])
        reach = Reach(
            window.stride[0], window.before[0], (window.filter[0] - 1) * window.dilation[0] + 1
        )
        is_cheap = width % 2 == 0 or width >= _MIN_ODD_WIDTH
        return RowOp(task, {0: reach}, is_windowed=True) if is_image and is_cheap else None
    if type(params) is Copy and len(params.moves) == 1 and params.fill is not None:  # It is a PAD.
        move, strides = params.moves[0], View.of(shape).strides
        is_whole = move.source < len(shapes) and move.read == View.of(shapes[move.source])
        if is_whole and move.write.strides == strides:
            return RowOp(task, {move.source: Reach(padding=move.write.offset // strides[1])})
    is_elementwise = len(calls) == 1 and calls[0].header in _ELEMENTWISE_HEADERS
    if is_elementwise and all(each == shape or (1, 1, 1, *each)[-3] == 1 for each in shapes):
        return RowOp(task, {n: Reach() for n, each in enumerate(shapes) if each == shape})
    return None


def chain_of(ops: Sequence[RowOp], inner: set[Buffer]) -> Chain:
    """Each row is computed as late as it can be. The `inner` tensors become ring buffers."""
    outputs = [op.task.outputs[0] for op in ops]
    writers, heights = {x: n for n, x in enumerate(outputs)}, [x.spec.shape[1] for x in outputs]
    readers: list[list[tuple[int, Reach]]] = [[] for _ in ops]
    sources: list[list[tuple[int, Reach]]] = [[] for _ in ops]
    for number, op in enumerate(ops):
        for position, reach in op.reaches.items():
            if (writer := writers.get(op.task.inputs[position])) is not None:
                readers[writer].append((number, reach))
                sources[number].append((writer, reach))
    done, held, schedule = [0] * len(ops), [1] * len(ops), []

    def compute(number: int, rows: int) -> None:
        while (row := done[number]) < min(rows, heights[number]):
            for writer, reach in sources[number]:
                compute(writer, row * reach.stride - reach.padding + reach.rows)
            for reader, reach in readers[number]:
                if done[reader] < heights[reader]:
                    oldest = max(done[reader] * reach.stride - reach.padding, 0)
                    held[number] = max(held[number], row + 1 - oldest)
            schedule.append(number)
            done[number] += 1

    # The ops that nothing here reads advance together. Then come any rows that a stride skipped.
    for step in range(1, max(heights) + 1):
        for number in (n for n in range(len(ops)) if not readers[n]):
            compute(number, heights[number] * step // max(heights))
    for number in reversed(range(len(ops))):
        compute(number, heights[number])
    return Chain(ops, schedule, {x: held[writers[x]] for x in outputs if x in inner})


def choose_chains(
    tasks: Sequence[Task],
    ops: Sequence[RowOp | None],
    min_gaps: Sequence[Mapping[int, int]],
    blocks: Mapping[Buffer, Block],
) -> dict[int, Chain]:
    """The chains, by their first task, that give the lowest peak with the fewest ops in them.

    `blocks` are the buffers' lifetimes with no chains, in which task n runs at time n + 1.
    """
    live = live_bytes(list(blocks.values()))[1:] + [0] * len(tasks)  # Some ops use no arena.
    last = {buffer: block.last - 1 for buffer, block in blocks.items()}
    aliased = {each.within for task in tasks for each in task.inputs + task.outputs}

    def chain(start: int, stop: int) -> Chain:
        members = [op for op in ops[start:stop] if op]
        written = {op.task.outputs[0] for op in members} - aliased
        return chain_of(members, {x for x in written if x in last and last[x] < stop})

    # For each `stop`, these are the ways to end there: a start, and the bytes alive meanwhile.
    options = [[(time, live[time])] for time in range(len(tasks))]
    for start, task in enumerate(tasks):
        for position, gap in min_gaps[start].items():  # Alone, it may overwrite an input.
            if last.get(source := task.inputs[position]) == start:
                overlap = min(task.outputs[0].spec.nbytes, source.spec.nbytes - gap)
                options[start].append((start, live[start] - overlap))
        stops = list(_chain_stops(ops, start))
        rings = chain(start, stops[-1]).rings if len(stops) > 1 else {}
        size, scratch = live[start] - _scratch_bytes(tasks[start]), _scratch_bytes(tasks[start])
        for time in stops[:-1]:
            scratch = max(scratch, _scratch_bytes(tasks[time]))
            size += tasks[time].outputs[0].spec.nbytes
            for each in (x for x in set(tasks[time].inputs) if x in rings and last[x] == time):
                size -= each.spec.nbytes - with_rows(each.spec, rings[each]).nbytes
            options[time].append((start, size + scratch))
    peaks = [0]
    for ways in options:
        peaks.append(min(max(peaks[start], size) for start, size in ways))
    plans: list[tuple[float, list[tuple[int, int]]]] = [(0, [])]
    for stop, ways in enumerate(options, 1):
        fitting = [
            (plans[start][0] + stop - start, [*plans[start][1], (start, stop)])
            if stop - start > 1
            else plans[start]
            for start, size in ways
            if size <= peaks[-1]
        ]
        plans.append(min(fitting, default=(float("inf"), [])))
    return {start: chain(start, stop) for start, stop in plans[-1][1]}


def _chain_stops(ops: Sequence[RowOp | None], start: int) -> Iterator[int]:
    """Where a chain may end. Its ops must read each other's outputs by rows, and by no alias."""
    written: dict[Buffer, Buffer] = {}
    for stop, op in enumerate(ops[start : start + _MAX_OPS], start + 1):
        if op is None:
            return
        for position, each in enumerate(op.task.inputs):
            source = written.get(each.within or each)
            if source and (source is not each or position not in op.reaches):
                return
        (output,) = op.task.outputs
        written[output.within or output] = output
        yield stop


def _scratch_bytes(task: Task) -> int:
    return sum(each.spec.nbytes for each in task.scratch)
