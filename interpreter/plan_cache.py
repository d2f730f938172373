"""Makes a model's Plans on demand, for each subgraph and its input shapes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Generic, TypeVar

from motelite._fork import delays_fork
from motelite.interpreter.graph import Graph
from motelite.interpreter.loader import Loader
from motelite.interpreter.plan import Deferred, Plan, make_plan
from motelite.interpreter.settings import Settings
from motelite.interpreter.support import reachable_subgraphs, require_supported
from motelite.interpreter.variables import Variables
from motelite.kernels.common.budget import Budget
from motelite.kernels.common.checks import require, require_same_type
from motelite.kernels.common.cost import COMPILE_COST
from motelite.kernels.kernel import Callee
from motelite.schema.errors import MissingExtraError, OpError, located
from motelite.schema.model import Model
from motelite.schema.tensor import Shape, TensorSpec

Cached = TypeVar("Cached")
SHAPES_KEPT = 8
# These rough costs, in seconds, only decide whether `auto` compiles for a few runs.
_COMPILER_START, _COMPILE_STEP, _NUMPY_WORK = 0.1, 0.025, 1e-10
_MAX_DEFERRED_FILE_BYTES = 8 << 20  # NumPy's copy of the weights outlasts the compile.


class ShapeCache(Generic[Cached]):
    """Holds the newest few entries of each subgraph, and is emptied when they pass a size."""

    def __init__(self, max_bytes: int) -> None:
        self.groups: dict[Hashable, dict[Hashable, Cached]] = {}
        self._max_bytes, self._added_bytes = max_bytes, 0

    def get(self, group: Hashable, key: Hashable) -> Cached | None:
        members = self.groups.get(group)
        return members.get(key) if members else None

    def add(self, group: Hashable, key: Hashable, value: Cached, size: int) -> Cached:
        self._added_bytes += size
        if self._added_bytes > self._max_bytes:
            self.groups, self._added_bytes = {}, size
        members = self.groups.setdefault(group, {})
        members[key] = value
        for oldest in list(members)[:-SHAPES_KEPT]:
            members.pop(oldest, None)  # Another thread may have evicted it already.
        return value


class PlanCache:
    """Threads may share it: at worst two make the same Plan."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.variables = Variables()
        self.loaders = [Loader(model, number, settings) for number in range(len(model.subgraphs))]
        self.from_loading = ShapeCache[Plan](settings.limits.tensor_bytes)
        # These are kept apart, so that a loop's many shapes never push out a Plan that is compiled.
        self.from_runs = ShapeCache[Plan](settings.limits.tensor_bytes)
        self.require_supported = cache(lambda entry: require_supported(model, entry, settings))
        self._reachable = cache(lambda subgraph: reachable_subgraphs(model, subgraph))

    def has_state(self, subgraph: int) -> bool:
        """Whether a run of the subgraph carries anything over to the next."""
        return any(self.loaders[number].has_state() for number in self._reachable(subgraph))

    def declared_inputs(self, subgraph: int) -> list[TensorSpec]:
        graph = self.model.subgraphs[subgraph]
        return [graph.tensors[tensor] for tensor in graph.inputs]

    def for_entry(self, subgraph: int, shapes: Sequence[Shape]) -> Plan:
        """The Plan for a subgraph that the user runs, with inputs of these shapes."""
        self.require_supported(subgraph)
        pairs = list(zip(self.declared_inputs(subgraph), shapes, strict=True))
        inputs = [spec.with_shape(shape) for spec, shape in pairs]
        try:
            with located(self.model.source):
                return Planning(self).plan(subgraph, inputs)
        except OpError as error:
            resized = ((spec, shape) for spec, shape in pairs if spec.shape != shape)
            notes = (f"; input {spec} was resized to {list(shape)}" for spec, shape in resized)
            raise OpError(f"{error}{''.join(notes)}") from None


class Planning:
    """One request for a Plan, with those of the subgraphs that it calls. Limits span them all.

    A run that finds it needs one brings its own budget, and gets a Plan that is all NumPy.
    """

    def __init__(self, plans: PlanCache, budget_of_run: Budget | None = None) -> None:
        self._plans, self._during_run = plans, budget_of_run is not None
        self._budget = budget_of_run or Budget(plans.settings.limits)
        self._callee_bytes = 0
        self.variable_handle, self.variable = plans.variables.handle, plans.variables.spec

    def plan(self, subgraph: int, inputs: Sequence[TensorSpec]) -> Plan:
        plans, key = self._plans, tuple((spec.shape, spec.handle) for spec in inputs)
        cached = plans.from_runs if self._during_run else plans.from_loading
        if plan := plans.from_loading.get(subgraph, key) or cached.get(subgraph, key):
            return plan
        declared = plans.model.subgraphs[subgraph]
        self._budget.count_operators(len(declared.operators))
        given = {
            tensor: declared.tensors[tensor].standing_for(spec)
            for tensor, spec in zip(declared.inputs, inputs, strict=True)
        }
        plan = self.plan_from(subgraph, given, 0)
        return cached.add(subgraph, key, plan, plan.total_bytes)

    @delays_fork()
    def plan_from(self, subgraph: int, given: Mapping[int, TensorSpec], start: int) -> Plan:
        """The Plan for the ops from `start` on."""
        budget, settings = self._budget, self._plans.settings
        others = budget.bytes - self._callee_bytes
        graph = self._plans.loaders[subgraph].configure(given, self, budget, start)
        if self._during_run:
            plan = make_plan(graph, settings, "its shapes depend on data")
        elif _may_defer(graph, settings):
            deferred = Deferred(lambda: replace(_best_plan(graph, settings), total_bytes=own_bytes))
            plan = replace(make_plan(graph, settings, "it has yet to run twice"), deferred=deferred)
        else:
            plan = _best_plan(graph, settings)
        budget.reserve(plan.arena_bytes)
        budget.spend(COMPILE_COST * len(plan.compiled))
        own_bytes = budget.bytes - self._callee_bytes - others
        self._callee_bytes += own_bytes
        return replace(plan, total_bytes=own_bytes)

    def configure_call(self, subgraph: int, inputs: Sequence[TensorSpec]) -> Callee:
        subgraphs = self._plans.model.subgraphs
        require(0 < subgraph < len(subgraphs), f"cannot call subgraph {subgraph}")
        parameters = self._plans.declared_inputs(subgraph)
        require(
            len(parameters) == len(inputs),
            f"passes {len(inputs)} inputs to subgraph {subgraph}, which takes {len(parameters)}",
        )
        for parameter, spec in zip(parameters, inputs, strict=True):
            require_same_type(parameter, spec)
        graph = self.plan(subgraph, inputs).graph
        if graph.dynamic_shape:
            declared = subgraphs[subgraph]
            return Callee([declared.tensors[tensor] for tensor in declared.outputs], False)
        return Callee([graph.tensors[tensor] for tensor in graph.outputs])


def require_backend(settings: Settings) -> None:
    """Refuse a request for native code that this process cannot meet."""
    if settings.backend == "native" and (why := _why_not_native()):
        if not find_spec("llvmlite"):
            raise MissingExtraError.of("jit", "the native backend needs llvmlite")
        raise MissingExtraError(f"the native backend cannot run: {why}. Use the numpy backend")


def _why_not_native() -> str | None:
    if not find_spec("llvmlite"):
        return "llvmlite is not installed"
    from motelite.interpreter.native import why_unavailable

    return why_unavailable()


def _repays_compiling(graph: Graph, runs: int) -> bool:
    steps = [step for step in graph.steps if step.kernel.lowered and not step.folded]
    saved = runs * _NUMPY_WORK * sum(step.work for step in steps)
    return saved >= _COMPILER_START + _COMPILE_STEP * len(steps)


def _may_defer(graph: Graph, settings: Settings) -> bool:
    """Float ops differ between the backends, and outputs must not depend on the runs before."""
    has_hints = settings.expected_runs is not None or settings.instruction_set is not None
    is_open = settings.backend == "auto" and not has_hints
    computed = (step for step in graph.steps if not step.folded and step.op.name != "DEQUANTIZE")
    is_exact = all(spec.dtype.kind not in "fc" for step in computed for spec in step.outputs)
    is_small = len(graph.model.content) <= _MAX_DEFERRED_FILE_BYTES
    return is_open and is_exact and is_small and not _repays_compiling(graph, 1)


@delays_fork()
def _best_plan(graph: Graph, settings: Settings) -> Plan:
    runs = settings.expected_runs if settings.backend == "auto" else None
    if settings.backend == "numpy":
        return make_plan(graph, settings, "the backend is numpy")
    if runs is not None and not _repays_compiling(graph, runs):
        return make_plan(graph, settings, "compiling would take longer than the runs")
    if why := _why_not_native():
        return make_plan(graph, settings, why)
    from motelite.interpreter.native import NativeBackend

    return make_plan(graph, settings, NativeBackend(settings.instruction_set))
