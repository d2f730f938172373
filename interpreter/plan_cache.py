"""Makes a model's Plans on demand, for each subgraph and its input shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from motelite.interpreter.loader import Loader
from motelite.interpreter.plan import Plan, choose_target, make_plan
from motelite.interpreter.recent import Recent
from motelite.interpreter.settings import Settings
from motelite.interpreter.support import reachable_subgraphs, require_supported
from motelite.interpreter.variables import Variables
from motelite.kernels.common.budget import Budget
from motelite.kernels.common.checks import require, require_same_type
from motelite.kernels.common.cost import COMPILE
from motelite.kernels.node import Callee
from motelite.schema.errors import OpError, located
from motelite.schema.model import Model
from motelite.schema.tensor import Shape, TensorSpec


class PlanCache:
    """Threads may share it: at worst two make the same Plan."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.variables = Variables()
        self.loaders = [Loader(model, number, settings) for number in range(len(model.subgraphs))]
        self.from_loading = Recent[Plan](settings.limits.tensor_bytes)
        # Kept apart, so that a loop's many shapes never push out a Plan that is compiled.
        self.from_runs = Recent[Plan](settings.limits.tensor_bytes)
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
        recent = plans.from_runs if self._during_run else plans.from_loading
        if plan := plans.from_loading.get(subgraph, key) or recent.get(subgraph, key):
            return plan
        declared = plans.model.subgraphs[subgraph]
        self._budget.count_operators(len(declared.operators))
        given = {
            tensor: declared.tensors[tensor].standing_for(spec)
            for tensor, spec in zip(declared.inputs, inputs, strict=True)
        }
        plan = self.plan_from(subgraph, given, 0)
        return recent.add(subgraph, key, plan, plan.total_bytes)

    def plan_from(self, subgraph: int, given: Mapping[int, TensorSpec], start: int) -> Plan:
        """The Plan for the ops from `start` on."""
        budget, settings = self._budget, self._plans.settings
        others = budget.bytes - self._callee_bytes
        graph = self._plans.loaders[subgraph].configure(given, self, budget, start)
        target = "its shapes depend on data" if self._during_run else choose_target(graph, settings)
        plan = make_plan(graph, settings, target)
        budget.reserve(plan.arena_bytes)
        budget.spend(COMPILE * len(plan.compiled))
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
        if graph.pause:
            declared = subgraphs[subgraph]
            return Callee([declared.tensors[tensor] for tensor in declared.outputs], False)
        return Callee([graph.tensors[tensor] for tensor in graph.outputs])
