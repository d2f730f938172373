"""How long a network takes: as a whole, and op by op."""

import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from motelite.interpreter.context import ExecutionContext
from motelite.interpreter.graph import Step
from motelite.interpreter.network import Network
from motelite.interpreter.task import Task
from motelite.kernels.common.params import Arrays

PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_MIN_RUNS = 3


@dataclass(frozen=True)
class Latency:
    """The time of whole calls of `Network.run`, in seconds."""

    first_run: float  # It may still plan or compile, so the other figures leave it out.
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
    context, subgraph = ExecutionContext(network.plans), network.entry.subgraph
    working, idling = _Stopwatch(), _Stopwatch()
    context.run(subgraph, inputs, lambda *_: None)  # This compiles, so it is not timed.
    context.observer = working.lap
    runner = context.entry(subgraph, tuple(each.shape for each in inputs), traced=True)
    idle = runner.native.without_work(idling.lap) if runner.native else lambda: None
    for _ in _rounds(seconds):
        working.restart()
        runner.run()
        idling.restart()
        idle()

    tasks = [task for each in runner.segments() for task in each.plan.tasks]
    times = [
        0.0 if step.folded else max(working.median(step) - idling.median(step), 0.0)
        for step in (task.steps[0] for task in tasks)
    ]
    total = sum(times) or 1.0
    return [_op_time(task, time, time / total) for task, time in zip(tasks, times, strict=True)]


def instruction_set(network: Network) -> str | None:
    """The instruction set that code was compiled for, if any subgraph has some."""
    groups = network.plans.from_loading.groups.values()
    plans = (plan for plans in groups for plan in plans.values())
    backends = (plan.backend for plan in plans if any(task.routine for task in plan.tasks))
    return next((backend.name for backend in backends if not isinstance(backend, str)), None)


def _rounds(seconds: float) -> Iterator[int]:
    deadline, count = perf_counter() + seconds, 0
    while count < _MIN_RUNS or perf_counter() < deadline:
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


def _op_time(task: Task, seconds: float, share: float) -> OpTime:
    step = task.steps[0]
    macs = step.kernel.lowered.macs if step.kernel.lowered and not step.folded else 0
    routine = task.routine or None
    return OpTime(
        step.index, step.op.name, seconds, share, macs, routine, task.why_not_native or None
    )
