"""How long a network takes: as a whole, and op by op."""

import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from motelite.interpreter.frame import Frame
from motelite.interpreter.graph import Step
from motelite.interpreter.network import (
    Network,
    entry_of,
    program_of,
)
from motelite.interpreter.plan import Task
from motelite.interpreter.session import Session, frames_from
from motelite.kernels import native
from motelite.kernels.primitives import Arrays

PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_LEAST_RUNS = 3


@dataclass(frozen=True)
class Latency:
    """Of whole calls of `Network.run`, in seconds."""

    first_run: float  # left out of the other figures, since it may still plan or compile
    runs: int
    percentiles: dict[str, float]
    runs_per_second: float


@dataclass(frozen=True)
class OpTime:
    """The median time of an op on one thread, with that of any subgraphs that it calls."""

    index: int
    name: str
    seconds: float
    share: float
    macs: int
    routine: str | None
    why_not_native: str | None


def time_runs(network: Network, inputs: Arrays, seconds: float) -> Latency:
    """Run for about `seconds`. State carries over from one run to the next."""

    def one_run() -> float:
        start = perf_counter()
        network.run(*inputs)
        return perf_counter() - start

    first_run = one_run()
    times = array("d", (one_run() for _ in _rounds(seconds)))
    levels = np.percentile(times, list(PERCENTILES.values())).tolist()
    percentiles = dict(zip(PERCENTILES, levels, strict=True))
    return Latency(first_run, len(times), percentiles, len(times) / sum(times))


def time_ops(network: Network, inputs: Arrays, seconds: float) -> list[OpTime]:
    """Run one op at a time for about `seconds`, in memory and state of its own.

    Calling a native op by itself costs more than many ops take, and a real run does not pay that.
    So the same calls are also timed with no work in them, and that time is taken off.
    """
    session, subgraph = Session(program_of(network)), entry_of(network).subgraph
    session.run_on(subgraph, inputs)
    frame = session.frame(subgraph, tuple(each.shape for each in inputs))
    idle_frame = _without_work(frame, session)
    working, idling = _Stopwatch(), _Stopwatch()
    for _ in _rounds(seconds):
        working.restart()
        session.run(frame, working.lap)
        idling.restart()
        idle_frame.execute_observed(session, idling.lap)

    tasks = [task for each in frames_from(frame) for task in each.plan.tasks]
    times = [
        0.0 if step.folded else max(working.median(step) - idling.median(step), 0.0)
        for step in (task.step for task in tasks)
    ]
    total = sum(times) or 1.0
    return [_op_time(task, time, time / total) for task, time in zip(tasks, times, strict=True)]


def instruction_set(network: Network) -> str | None:
    """The one that code was compiled for, if any subgraph has some."""
    program = program_of(network)
    if not any(plan.library for plans in program.plans.values() for plan in plans.values()):
        return None
    return native.host_target(program.settings.instruction_set).name


def _rounds(seconds: float) -> Iterator[int]:
    deadline, count = perf_counter() + seconds, 0
    while count < _LEAST_RUNS or perf_counter() < deadline:
        yield count
        count += 1


class _Stopwatch:
    """Collects the time from the end of one op to the end of the next."""

    def __init__(self) -> None:
        self._laps: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self.restart()

    def restart(self) -> None:
        self._start = perf_counter()

    def lap(self, step: Step, *_: Arrays) -> None:
        elapsed = perf_counter() - self._start
        self._laps[step.index].append(elapsed)
        self.restart()

    def median(self, step: Step) -> float:
        return statistics.median(self._laps.get(step.index, [0.0]))


def _without_work(frame: Frame, session: Session) -> Frame:
    """The frame's native steps, each of which returns at once."""
    tasks = [
        replace(task, job=replace(task.job, calls=())) for task in frame.plan.tasks if task.job
    ]
    return Frame(replace(frame.plan, tasks=tuple(tasks)), session.state, threads=1)


def _op_time(task: Task, seconds: float, share: float) -> OpTime:
    step = task.step
    macs = step.kernel.primitive.macs if step.kernel.primitive and not step.folded else 0
    routine = task.job.routine if task.job else None
    return OpTime(
        step.index, step.op.name, seconds, share, macs, routine, task.why_not_native or None
    )
