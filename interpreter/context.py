"""What surrounds the executor: new input shapes, dynamic shapes, subgraph calls and limits."""

import weakref
from collections.abc import Hashable, Iterator

from motelite.interpreter.executor import Executor, Observer
from motelite.interpreter.graph import DynamicShape
from motelite.interpreter.plan import Plan
from motelite.interpreter.plan_cache import PlanCache, Planning, ShapeCache
from motelite.interpreter.state import StateStore
from motelite.kernels.common.budget import Budget
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import MoteliteError, OpError, RestSkippedError, located
from motelite.schema.tensor import Array, Shape, TensorSpec


class ExecutionContext:
    """One thread's memory for a model, and the budget of its run. Threads may share the state."""

    def __init__(self, plans: PlanCache, state: StateStore | None = None, threads: int = 1) -> None:
        self.plans, self.state, self.threads = plans, state or StateStore(plans.model), threads
        self.budget = Budget(plans.settings.limits, "this run")
        self.observer: Observer | None = None
        self.tilings: dict[Hashable, tuple[Shape, ...] | None] = {}  # batch.py keeps these.
        # Its runners hold this, as a reference cycle would keep their arenas alive for longer.
        self.proxy: ExecutionContext = weakref.proxy(self)
        self._runners = ShapeCache["SubgraphRunner"](plans.settings.limits.tensor_bytes)

    def entry(
        self, subgraph: int, shapes: tuple[Shape, ...], traced: bool = False
    ) -> "SubgraphRunner":
        """The runner of a subgraph that the user calls."""
        runner = self._runners.get((subgraph, traced), shapes)
        if runner is None or (runner.deferred and runner.deferred.is_due):
            self.budget.restart()
            with located(self.plans.model.source):
                runner = SubgraphRunner(self.plans.for_entry(subgraph, shapes), self, True, traced)
            self._runners.add((subgraph, traced), shapes, runner, runner.plan.total_bytes)
        return runner

    def callee(self, subgraph: int, inputs: Arrays) -> "SubgraphRunner":
        """The runner of a subgraph that a control flow op calls."""
        declared = self.plans.declared_inputs(subgraph)
        key = tuple(map(_plan_key, declared, inputs))
        runner = self._runners.get(subgraph, key)
        if runner is None or (runner.deferred and runner.deferred.is_due):
            held, specs = self.budget.bytes, list(map(_spec_at_run_time, declared, inputs))
            runner = SubgraphRunner(Planning(self.plans, self.budget).plan(subgraph, specs), self)
            self.budget.bytes = held
            self._runners.add(subgraph, key, runner, runner.plan.total_bytes)
        return runner

    def run(self, subgraph: int, inputs: Arrays, observer: Observer | None = None) -> list[Array]:
        """Run on arrays of the right types, and return new ones."""
        runner = self.entry(subgraph, tuple([each.shape for each in inputs]), observer is not None)
        runner.set_inputs(inputs)
        self.observer = observer
        try:
            runner.run()
        finally:
            self.observer = None
        return runner.copy_outputs()

    def call(self, subgraph: int, inputs: Arrays, counted: bool = True) -> Arrays:
        """Run a subgraph for a control flow op."""
        self.budget.spend(iterations=counted)
        runner, held = self.callee(subgraph, inputs), self.budget.bytes
        runner.set_inputs(inputs)
        runner.run()
        self.budget.bytes = held
        return runner.copy_outputs()


class SubgraphRunner:
    """A Plan with memory of its own. If the Plan is compiled, native code replaces the run loop."""

    def __init__(
        self, plan: Plan, context: ExecutionContext, is_entry: bool = False, traced: bool = False
    ) -> None:
        if plan.deferred and plan.deferred.is_due:
            plan = plan.deferred.plan()
        self.deferred = plan.deferred
        self.plan = plan = plan.without_passes if traced else plan
        self._is_entry, self._traced, graph = is_entry, traced, plan.graph
        self._budget, self._state = context.budget, context.state
        self._context = context = context.proxy
        observer = (lambda *seen: context.observer and context.observer(*seen)) if traced else None
        self.executor = Executor(plan, context.state, context, observer)
        self.tensors, self.native, self.run_tasks = self.executor.tensors, None, self.executor.run
        if plan.compiled:
            from motelite.interpreter.native import NativeExecutor

            self.native = NativeExecutor(self.executor, context)
            self.run_tasks = self.native.run
        self._inputs = [
            (position, self.tensors[tensor])
            for position, tensor in enumerate(graph.inputs)
            if graph.tensors[tensor].value is None
        ]
        self._next: SubgraphRunner | None = None  # It runs the ops after a dynamic shape.
        self._next_key: object = None
        self._has_state = context.plans.has_state(graph.subgraph)
        # Loading has already checked the work of a static graph that calls no other.
        calls_others = any(step.op.subgraphs for step in graph.steps)
        self._counts_work = calls_others or graph.dynamic_shape is not None or not is_entry
        # With nothing to count, lock or catch, `run_tasks` is a whole run.
        all_native = bool(self.native) and all(
            task.routine or task.is_folded for task in plan.tasks
        )
        self.is_one_native_call = all_native and not (
            self._has_state or self._counts_work or traced
        )

    def set_inputs(self, inputs: Arrays) -> None:
        for position, target in self._inputs:
            target[...] = inputs[position]

    def copy_outputs(self) -> list[Array]:
        last = self
        while last._next:
            last = last._next
        return [last.tensors[tensor].copy() for tensor in last.plan.graph.outputs]

    def segments(self) -> Iterator["SubgraphRunner"]:
        """This runner, and those that continued after each dynamic shape in the last run."""
        runner: SubgraphRunner | None = self
        while runner is not None:
            yield runner
            runner = runner._next

    def run(self) -> None:
        if self.is_one_native_call:
            self.run_tasks()
            return
        runner, budget = self, self._budget
        if self.deferred:
            self.deferred.is_due = True
        if self._is_entry and self._counts_work:
            budget.restart()
        if self._has_state:
            self._state.acquire()
        try:
            while True:
                graph = runner.plan.graph
                if self._counts_work:
                    budget.bytes += runner.plan.total_bytes
                    budget.spend(graph.work)
                runner.run_tasks()
                if graph.dynamic_shape is None:
                    break
                runner = runner._resume(graph.dynamic_shape)
        except RestSkippedError as error:
            if graph.dynamic_shape or not self._is_entry:
                raise OpError(
                    f"{error}; that works only outside control flow, and if no later shape "
                    "depends on data"
                ) from None
        except (MoteliteError, MemoryError):
            with located(graph.model.source):
                raise
        finally:
            if self._has_state:
                self._state.release()

    def _resume(self, dynamic: DynamicShape) -> "SubgraphRunner":
        """Plan the remaining ops, unless the shapes are those of the last run."""
        graph, budget, wanted = self.plan.graph, self._budget, dynamic.needs_value
        specs = [graph.tensors[tensor] for tensor in graph.outputs]
        arrays = [self.tensors[tensor] for tensor in graph.outputs]
        value = None if wanted is None else self.tensors[wanted].tobytes()
        key = (value, *map(_plan_key, specs, arrays))
        if self._next is None or self._next_key != key:
            given = {
                tensor: _spec_at_run_time(spec, array, with_value=tensor == wanted)
                for tensor, spec, array in zip(graph.outputs, specs, arrays, strict=True)
            }
            self._next, self._next_key, held = None, key, budget.bytes
            planning = Planning(self._context.plans, budget)
            plan = planning.plan_from(graph.subgraph, given, dynamic.resume_at)
            self._next = SubgraphRunner(plan, self._context, traced=self._traced)
            budget.bytes = held
        self._next.set_inputs(arrays)
        return self._next


def _plan_key(spec: TensorSpec, array: Array) -> Hashable:
    return (array.shape, array.tobytes()) if spec.type == "resource" else array.shape


def _spec_at_run_time(spec: TensorSpec, array: Array, with_value: bool = False) -> TensorSpec:
    if with_value or spec.type == "resource":
        return spec.with_value(array)
    return spec if spec.value is array else spec.with_shape(array.shape)
