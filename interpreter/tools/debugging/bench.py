"""How long a network takes: as a whole, and op by op."""

from array import array
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np

from motelite.interpreter.context import ExecutionContext
from motelite.interpreter.graph import Step
from motelite.interpreter.network import Network
from motelite.interpreter.task import Task
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import RestSkippedError

PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_MIN_RUNS = 3
_WORK_IN_A_CALL, _MAX_REPEATS = 10**8, 200


@dataclass(frozen=True)
class Latency:
    """The time of whole calls of `Network.run`, in seconds."""

    first_run_seconds: float  # It may still plan or compile, so the other figures leave it out.
    runs: int
    latency_seconds: dict[str, float]  # It has each of PERCENTILES.
    runs_per_second: float


@dataclass(frozen=True)
class OpTime:
    """An op's part of the median latency, with that of any subgraphs that it calls."""

    index: int
    name: str
    seconds: float
    share: float
    macs: int
    routine: str | None
    why_not_native: str | None


def time_runs(network: Network, inputs: Arrays, seconds: float) -> Latency:
    """Run for about `seconds`. State carries over from one run to the next."""
    start = perf_counter()
    network.run(*inputs)
    first_run = perf_counter() - start
    times = _times(partial(network.run, *inputs), seconds)
    levels = np.percentile(times, list(PERCENTILES.values())).tolist()
    percentiles = dict(zip(PERCENTILES, levels, strict=True))
    return Latency(first_run, len(times), percentiles, len(times) / sum(times))


def time_ops(network: Network, inputs: Arrays, seconds: float, latency: float) -> list[OpTime]:
    """Each op's part of `latency`. What they leave of it is the cost of the call from Python.

    Each op is repeated by itself, so that no timer's overhead counts. Its data is then in the
    cache, so the times are scaled up to that of all the ops in a row.
    """
    context = ExecutionContext(network.plans, threads=network.settings.threads)
    context.run(network.entry.subgraph, inputs)
    runner = context.entry(network.entry.subgraph, tuple(each.shape for each in inputs))
    runner.set_inputs(inputs)
    whole = min(float(np.median(_times(runner.run, seconds / 2))), latency)
    times, tasks, count = {}, {}, sum(len(each.plan.tasks) for each in runner.segments())
    for segment in runner.segments():
        for task, inputs, outputs in segment.executor.schedule:
            step, repeats = task.steps[-1], 1
            tasks[step] = task
            if task.is_folded:
                continue
            run: Callable[[], None] = partial(segment.executor.execute, task, inputs, outputs)
            if segment.native:
                if step.op.name == "CALL_ONCE" or not step.op.subgraphs:
                    repeats = min(max(_WORK_IN_A_CALL // (step.work + 1), 1), _MAX_REPEATS)
                run = segment.native.repeating(task, inputs, outputs, repeats)
            with suppress(RestSkippedError), np.errstate(all="ignore"):
                context.budget.restart()
                times[step] = float(np.median(_times(run, seconds / 2 / count))) / repeats
    total = sum(times.values()) or 1.0
    steps = (step for each in runner.segments() for step in each.plan.graph.steps)
    return [_op_time(step, tasks.get(step), times.get(step, 0) / total, whole) for step in steps]


def instruction_set(network: Network) -> str | None:
    """The instruction set that code was compiled for, if any subgraph has some."""
    groups = network.plans.from_loading.groups.values()
    plans = (plan for plans in groups for plan in plans.values())
    backends = (plan.backend for plan in plans if any(task.routine for task in plan.tasks))
    return next((backend.name for backend in backends if not isinstance(backend, str)), None)


def _times(run: Callable[[], object], seconds: float) -> "array[float]":
    """The time of each call, in about `seconds` of calls."""
    deadline, times = perf_counter() + seconds, array("d")
    while (start := perf_counter()) < deadline or len(times) < _MIN_RUNS:
        run()
        times.append(perf_counter() - start)
    return times


def _op_time(step: Step, task: Task | None, share: float, whole: float) -> OpTime:
    macs = step.kernel.lowered.macs if step.kernel.lowered and not step.folded else 0
    routine, why = (task.routine, task.why_not_native) if task else ("", "another op does its work")
    return OpTime(
        step.index, step.op.name, share * whole, share, macs, routine or None, why or None
    )
