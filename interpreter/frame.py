"""A Plan with memory of its own, and how it runs."""

import weakref
from collections.abc import Hashable, Iterator

from motelite.backends.llvm.chain import Chain
from motelite.interpreter.binding import Binder, Observer
from motelite.interpreter.graph import Pause
from motelite.interpreter.plan import Plan
from motelite.interpreter.plan_cache import PlanCache, Planning
from motelite.interpreter.recent import Recent
from motelite.interpreter.state import StateStore
from motelite.kernels.common.budget import Budget
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import MoteliteError, OpError, RestSkippedError, located
from motelite.schema.tensor import Array, Shape, TensorSpec


class FrameCache:
    """The frames of one thread, and the budget of its run. Threads may share their state."""

    def __init__(self, plans: PlanCache, state: StateStore | None = None, threads: int = 1) -> None:
        self.plans, self.state, self.threads = plans, state or StateStore(plans.model), threads
        self.budget = Budget(plans.settings.limits, "this run")
        self.observer: Observer = _look_away
        # For its frames, or they would keep each other's memory until Python looks for cycles.
        self.weakly: FrameCache = weakref.proxy(self)
        self._recent = Recent["Frame"](plans.settings.limits.tensor_bytes)

    def entry(self, subgraph: int, shapes: tuple[Shape, ...], traced: bool = False) -> "Frame":
        """The frame of a subgraph that the user runs. Write the inputs to its arrays."""
        frame = self._recent.get((subgraph, traced), shapes)
        if frame is None:
            self.budget.restart()
            with located(self.plans.model.source):
                frame = Frame(self.plans.for_entry(subgraph, shapes), self, True, traced)
            self._recent.add((subgraph, traced), shapes, frame, frame.plan.total_bytes)
        return frame

    def callee(self, subgraph: int, inputs: Arrays) -> "Frame":
        declared = self.plans.declared_inputs(subgraph)
        key = tuple(map(_plan_key, declared, inputs))
        frame = self._recent.get(subgraph, key)
        if frame is None:
            held, specs = self.budget.bytes, list(map(_spec_at_run_time, declared, inputs))
            frame = Frame(Planning(self.plans, self.budget).plan(subgraph, specs), self)
            self.budget.bytes = held
            self._recent.add(subgraph, key, frame, frame.plan.total_bytes)
        return frame

    def run(self, subgraph: int, inputs: Arrays, observer: Observer | None = None) -> list[Array]:
        """Run on arrays of the right types, and return new ones."""
        frame = self.entry(subgraph, tuple([each.shape for each in inputs]), observer is not None)
        frame.feed(inputs)
        self.observer = observer or _look_away
        try:
            frame.run()
        finally:
            self.observer = _look_away
        return frame.results()

    def call(self, subgraph: int, inputs: Arrays, counted: bool = True) -> Arrays:
        """Run a subgraph for a control kernel."""
        self.budget.spend(iterations=counted)
        frame, held = self.callee(subgraph, inputs), self.budget.bytes
        frame.feed(inputs)
        frame.run()
        self.budget.bytes = held
        return frame.results()


class Frame:
    """Binds every task to its arrays once, so that a run only has to follow one chain."""

    def __init__(
        self, plan: Plan, cache: FrameCache, is_entry: bool = False, traced: bool = False
    ) -> None:
        self.plan = plan = plan.without_passes if traced else plan
        self._is_entry, self._traced = is_entry, traced
        self._cache, self._budget, self._state = cache.weakly, cache.budget, cache.state
        binder = Binder(plan, self._cache, traced)
        self.arena, self.arrays = binder.arena, binder.arrays
        graph = plan.graph
        self._fed = [
            (position, self.arrays[tensor])
            for position, tensor in enumerate(graph.inputs)
            if graph.tensors[tensor].value is None
        ]
        self._rest: Frame | None = None  # after a pause: the frame that ran the other ops
        self._rest_key: object = None
        self.has_state = cache.plans.has_state(graph.subgraph)
        self.chain = Chain(binder.links(), plan.compiled, cache.threads)
        # Loading has checked the work of a graph that neither calls others nor pauses.
        calls_others = any(step.op.subgraphs for step in graph.steps)
        self._counts_work = calls_others or graph.pause is not None or not is_entry
        # It has nothing to count, claim or catch, which would be much of a small model's time.
        all_native = all(task.routine or task.is_idle for task in plan.tasks)
        self.is_plain = all_native and not (self.has_state or self._counts_work or traced)

    def feed(self, inputs: Arrays) -> None:
        for position, target in self._fed:
            target[...] = inputs[position]

    def results(self) -> list[Array]:
        last = self
        while last._rest:
            last = last._rest
        return [last.arrays[tensor].copy() for tensor in last.plan.graph.outputs]

    def and_rest(self) -> Iterator["Frame"]:
        """This frame, and those that continued it in the last run."""
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame._rest

    def run(self) -> None:
        if self.is_plain:
            self.chain.run()
            return
        frame, budget, state = self, self._budget, self._state
        if self._is_entry and self._counts_work:
            budget.restart()
        if self.has_state:
            state.claim()
        try:
            while True:
                graph = frame.plan.graph
                if self._counts_work:
                    budget.bytes += frame.plan.total_bytes
                    budget.spend(graph.work)
                frame.chain.run()
                if graph.pause is None:
                    break
                frame = frame._resume(graph.pause)
        except RestSkippedError as error:
            if graph.pause or not self._is_entry:
                raise OpError(
                    f"{error}; that works only outside control flow, and if no later shape "
                    "depends on data"
                ) from None
        except (MoteliteError, MemoryError):
            with located(graph.model.source):
                raise
        finally:
            if self.has_state:
                state.release()

    def _resume(self, pause: Pause) -> "Frame":
        """The frame for the ops after a pause. The last one serves again if nothing changed."""
        graph, budget = self.plan.graph, self._budget
        specs = [graph.tensors[tensor] for tensor in graph.outputs]
        arrays = [self.arrays[tensor] for tensor in graph.outputs]
        needed = None if pause.needs_value is None else self.arrays[pause.needs_value].tobytes()
        key = (needed, *map(_plan_key, specs, arrays))
        if self._rest is None or self._rest_key != key:
            given = {
                tensor: _spec_at_run_time(spec, array, with_value=tensor == pause.needs_value)
                for tensor, spec, array in zip(graph.outputs, specs, arrays, strict=True)
            }
            self._rest, self._rest_key, held = None, key, budget.bytes
            planning = Planning(self._cache.plans, budget)
            plan = planning.plan_from(graph.subgraph, given, pause.resume_at)
            self._rest, budget.bytes = Frame(plan, self._cache, traced=self._traced), held
        self._rest.feed(arrays)
        return self._rest


def _look_away(*_: object) -> None:
    """The observer while nothing is traced."""


def _plan_key(spec: TensorSpec, array: Array) -> Hashable:
    return (array.shape, array.tobytes()) if spec.type == "resource" else array.shape


def _spec_at_run_time(spec: TensorSpec, array: Array, with_value: bool = False) -> TensorSpec:
    if with_value or spec.type == "resource":
        return spec.with_value(array)
    return spec if spec.value is array else spec.with_shape(array.shape)
