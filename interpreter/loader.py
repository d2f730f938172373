"""Model to Graph: configures each op's kernel in turn, and folds what is constant."""

import math
import warnings
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from motelite.interpreter.graph import Graph, Pause, Step, op_place
from motelite.interpreter.settings import Settings
from motelite.kernels.common.budget import Budget, check_size, copy_allowance, kept_bytes, work_of
from motelite.kernels.common.checks import NeedsValueError, require
from motelite.kernels.common.control import ControlKernel
from motelite.kernels.common.cost import CONFIGURE, OPERAND, VALUE
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import ModelContext, Node
from motelite.kernels.runtimes import arithmetic_named
from motelite.kernels.runtimes.declared import DeclaredOp, densified_in
from motelite.kernels.runtimes.known_bugs import corrections
from motelite.schema.errors import LimitError, ModelError, MoteliteError, OpError, located
from motelite.schema.model import OMITTED, Model, Operator
from motelite.schema.tensor import ABSENT, DTYPES, TensorSpec


class Loader:
    """Configures one subgraph, for any number of input shapes."""

    def __init__(self, model: Model, subgraph: int, settings: Settings) -> None:
        self._model, self._number, self._settings = model, subgraph, settings
        self._subgraph = model.subgraphs[subgraph]
        self._outputs = frozenset(self._subgraph.outputs)
        operators = self._subgraph.operators
        self._last_reader = {
            tensor: index for index, op in enumerate(operators) for tensor in op.inputs
        }
        self._last_reader |= dict.fromkeys(self._subgraph.outputs, len(operators))
        self._allowance = copy_allowance(model)
        self._densified = densified_in(self._subgraph)
        self._never_configured = set(range(len(operators)))
        self._has_state = any(
            spec.is_variable or spec.type == "resource" for spec in self._subgraph.tensors
        )

    def has_state(self) -> bool:
        """Whether a run leaves anything for the next, the subgraphs that it calls aside."""
        budget = Budget(self._settings.limits)
        # A kernel tells of its own state when it is configured, which open dimensions put off.
        with suppress(LimitError):
            for index in () if self._has_state else list(self._never_configured):
                op, tensors = self._subgraph.operators[index], self._subgraph.tensors
                with suppress(OpError):
                    step = configure_alone(op, tensors, self._settings, budget)
                    self._has_state |= bool(step and step.kernel.state)
        self._never_configured.clear()
        return self._has_state

    def configure(
        self, given: Mapping[int, TensorSpec], around: ModelContext, budget: Budget, start: int = 0
    ) -> Graph:
        """Configure the ops from `start` on, for the tensors that exist by then."""
        tensors = {tensor: check_size(spec, budget.limits) for tensor, spec in given.items()}
        with np.errstate(all="ignore"):
            steps, pause = self._configure_steps(tensors, around, budget, start)
        if pause:
            reader = self._last_reader
            outputs = tuple(
                tensor for tensor in tensors if reader.get(tensor, -1) >= pause.resume_at
            )
        else:
            outputs = self._subgraph.outputs
            # Each run hands back copies of these.
            budget.reserve(sum(self._spec(tensor, tensors).nbytes for tensor in outputs))
        budget.reserve(sum(spec.nbytes for spec in tensors.values() if spec.is_variable))
        graph = Graph(self._model, self._number, tensors, (*given,), outputs, (*steps,), pause)
        budget.limits.check("work", graph.work, "the work of one run")
        return graph

    def _configure_steps(
        self, tensors: dict[int, TensorSpec], around: ModelContext, budget: Budget, start: int
    ) -> tuple[list[Step], Pause | None]:
        steps: list[Step] = []
        may_be_skipped = False
        for index in range(start, len(self._subgraph.operators)):
            op, place = self._subgraph.operators[index], op_place(self._model, self._number, index)
            inputs = tuple(self._spec(tensor, tensors) for tensor in op.inputs)
            declared = self._subgraph.tensors
            node = _node(
                op,
                inputs,
                declared,
                self._settings,
                around,
                place,
                self._densified,
                self._allowance,
            )
            try:
                step = _step(index, op, node, self._settings, budget)
            except MoteliteError as error:
                if isinstance(error, NeedsValueError) and error.spec in inputs:
                    return steps, Pause(index, op.inputs[inputs.index(error.spec)])
                with located(*place):
                    raise
            steps.append(step)
            self._has_state |= bool(step.kernel.state)
            self._never_configured.discard(index)
            tensors.update(zip(op.outputs, step.outputs, strict=True))
            if not step.shapes_known:
                return steps, Pause(index + 1)
            # A run that skips this op must still give its last results, so they become state.
            for tensor in self._outputs.intersection(op.outputs) if may_be_skipped else ():
                spec = tensors[tensor]
                tensors[tensor] = replace(spec, is_variable=spec.value is None)
            may_be_skipped |= step.kernel.may_skip_rest
        return steps, None

    def _spec(self, tensor: int, tensors: dict[int, TensorSpec]) -> TensorSpec:
        if tensor == OMITTED:
            return ABSENT
        if tensor not in tensors:
            spec = self._subgraph.tensors[tensor]
            if spec.value is None and not spec.is_variable:
                raise ModelError(f"{self._model.source}: nothing writes tensor {tensor}, {spec}")
            tensors[tensor] = check_size(spec, self._settings.limits) if spec.is_variable else spec
        return tensors[tensor]


def configure_alone(
    op: Operator, tensors: Sequence[TensorSpec], settings: Settings, budget: Budget
) -> Step | None:
    """An op for its operands as the file declares them, or None if it needs more than those.

    Nothing is going to run, so it gives no warnings. A refusal does not name the op.
    """
    inputs = tuple(ABSENT if tensor == OMITTED else tensors[tensor] for tensor in op.inputs)
    types = {spec.type for spec in (*inputs, *(tensors[tensor] for tensor in op.outputs))}
    if settings.kernel_for(op.name) and not op.subgraphs and types <= DTYPES.keys() - {"resource"}:
        with suppress(NeedsValueError), np.errstate(all="ignore"):
            return _step(0, op, _node(op, inputs, tensors, settings), settings, budget)
    return None


def _node(
    op: Operator,
    inputs: tuple[TensorSpec, ...],
    declared: Sequence[TensorSpec],
    settings: Settings,
    around: ModelContext | None = None,
    place: Sequence[str] = (),
    densified: Container[int] = (),
    allowance: float = math.inf,
) -> Node:
    as_declared = DeclaredOp(op, declared, densified)
    arithmetic = arithmetic_named(settings.arithmetic)
    for doubt in arithmetic.doubts_of(as_declared):
        _warn(place, doubt)
    for correction in corrections(arithmetic.for_op(as_declared).corrects, as_declared):
        _warn(place, correction)
    return Node(
        inputs=inputs,
        outputs=tuple(declared[tensor] for tensor in op.outputs),
        arithmetic=arithmetic.for_op(as_declared),
        intermediates=tuple(declared[tensor] for tensor in op.intermediates),
        version=op.version,
        limits=settings.limits,
        context=around,
        warn=partial(_warn, place),
        copy_allowance=allowance,
    )


def _warn(place: Sequence[str], text: str) -> None:
    if place:
        warnings.warn(": ".join((*place, text)), stacklevel=1)


def _step(index: int, op: Operator, node: Node, settings: Settings, budget: Budget) -> Step:
    prototype = settings.kernel_for(op.name)
    assert prototype is not None, "require_supported comes first"
    is_control = isinstance(prototype, ControlKernel)
    require(op.subgraphs or not is_control, "is a custom op, so it cannot call a subgraph")
    kernel = prototype.with_options(op.options, op.custom_data)
    budget.spend(CONFIGURE + OPERAND * len(op.inputs + op.outputs))
    outputs = _checked_outputs(node, kernel.configure(node))
    if not is_control and _is_pure(kernel, node):
        outputs = _fold(kernel, node, outputs, budget)
    folded = bool(outputs) and all(spec.value is not None for spec in outputs) and not is_control
    kept = kept_bytes(kernel, outputs if folded else node.inputs, node.copy_allowance)
    budget.reserve(kept + sum(node.check_size(state.spec).nbytes for state in kernel.state))
    budget.spend(VALUE * kept)
    work = 0 if folded else work_of(kernel, node.inputs + outputs)
    node.limits.check("work", work, "its work")
    return Step(index, op, kernel, node.inputs, outputs, folded, work)


def _checked_outputs(node: Node, outputs: Sequence[TensorSpec]) -> tuple[TensorSpec, ...]:
    checked = []
    for declared, spec in zip(node.results(len(outputs)), outputs, strict=True):
        require(spec.type == declared.type, f"gives {spec.type}, but its output is {declared}")
        node.check_size(spec)
        if declared.is_variable:
            require(
                spec.shape == declared.shape, f"cannot change the shape of the variable {declared}"
            )
            require(spec.value is None, f"cannot make the variable {declared} a constant")
        # A kernel may hand back an input's spec, but the tensor keeps its own name and scales.
        checked.append(replace(declared, shape=tuple(map(int, spec.shape)), value=spec.value))
    return tuple(checked)


def _is_pure(kernel: Kernel, node: Node) -> bool:
    """Whether the op gives the same outputs in every run, and does nothing else."""
    return (
        bool(node.inputs and node.outputs)
        and all(spec.value is not None for spec in node.inputs)
        and not any(spec.is_variable for spec in node.inputs + node.outputs)
        and not kernel.state
    )


def _fold(
    kernel: Kernel, node: Node, outputs: Sequence[TensorSpec], budget: Budget
) -> tuple[TensorSpec, ...]:
    needed = sum(node.check_size(spec).nbytes for spec in (*outputs, *kernel.all_scratch))
    node.limits.check("tensor_bytes", needed, "the memory to fold it, in bytes,")
    budget.spend(work_of(kernel, (*node.inputs, *outputs)))
    values = kernel.evaluate(
        [spec.value for spec in node.inputs if spec.value is not None], outputs
    )
    return tuple(spec.with_value(value) for spec, value in zip(outputs, values, strict=True))
