"""Makes a Graph from a model, as TFLM's AllocateTensors calls Prepare on each op.

For each op in turn, the loader copies its Kernel, sets the op's options on the copy, and calls
`configure` with the specs of its inputs. The specs that come back are the inputs of later ops,
so this is also shape inference. An op whose inputs are all constants is folded into a constant.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from motelite.interpreter.graph import DynamicShape, Graph, Step, op_location
from motelite.interpreter.settings import Settings
from motelite.kernels.common.budget import Budget, copy_allowance, kept_bytes, work_of
from motelite.kernels.common.checks import NeedsValueError, require
from motelite.kernels.common.cost import CONFIGURE_COST, OPERAND_COST, VALUE_COST
from motelite.kernels.kernel import ControlKernel, Kernel, ModelContext, Node, check_size
from motelite.kernels.runtimes import arithmetic_named
from motelite.kernels.runtimes.declared import DeclaredOp, densified_in
from motelite.schema.errors import LimitError, ModelError, OpError, located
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

    def configure(
        self, given: Mapping[int, TensorSpec], context: ModelContext, budget: Budget, start: int = 0
    ) -> Graph:
        """Configure the ops from `start` on. `given` has the tensors that exist before them."""
        tensors = {tensor: check_size(spec, budget.limits) for tensor, spec in given.items()}
        steps, dynamic = self._configure_ops(tensors, context, budget, start)
        if dynamic:
            outputs = tuple(t for t in tensors if self._last_reader.get(t, -1) >= dynamic.resume_at)
        else:
            outputs = self._subgraph.outputs
            # Each run returns copies of these.
            budget.reserve(sum(self._spec(tensor, tensors).nbytes for tensor in outputs))
        budget.reserve(sum(spec.nbytes for spec in tensors.values() if spec.is_variable))
        graph = Graph(self._model, self._number, tensors, (*given,), outputs, (*steps,), dynamic)
        budget.limits.check("work", graph.work, "the work of one run")
        return graph

    def _configure_ops(
        self, tensors: dict[int, TensorSpec], context: ModelContext, budget: Budget, start: int
    ) -> tuple[list[Step], DynamicShape | None]:
        """Add each op's outputs to `tensors`, and stop at the first shape that depends on data."""
        steps: list[Step] = []
        may_be_skipped = False
        for index, op in enumerate(self._subgraph.operators[start:], start):
            inputs = tuple(self._spec(tensor, tensors) for tensor in op.inputs)
            location = op_location(self._model, self._number, index)
            declared = DeclaredOp(op, self._subgraph.tensors, self._densified)
            node = _node(declared, inputs, self._settings, location, context, self._allowance)
            try:
                with located(*location):
                    step = _configure_op(index, op, node, self._settings, budget)
            except NeedsValueError as error:
                if error.spec not in inputs:
                    raise
                return steps, DynamicShape(index, op.inputs[inputs.index(error.spec)])
            steps.append(step)
            tensors.update(zip(op.outputs, step.outputs, strict=True))
            self._has_state |= bool(step.kernel.state)
            self._never_configured.discard(index)
            if not step.shapes_known:
                return steps, DynamicShape(index + 1)
            if may_be_skipped:  # CIRCULAR_BUFFER may skip this op, so its outputs must persist.
                for tensor in self._outputs.intersection(op.outputs):
                    spec = tensors[tensor]
                    tensors[tensor] = replace(spec, is_variable=spec.value is None)
            may_be_skipped |= step.kernel.may_skip_rest
        return steps, None

    def has_state(self) -> bool:
        """Whether this subgraph is stateful, not counting the subgraphs that it calls."""
        budget = Budget(self._settings.limits)
        # A kernel declares its state in `configure`, which a dynamic shape may have put off.
        with suppress(LimitError):
            for index in () if self._has_state else list(self._never_configured):
                op, tensors = self._subgraph.operators[index], self._subgraph.tensors
                with suppress(OpError):
                    step = configure_alone(op, tensors, self._settings, budget)
                    self._has_state |= bool(step and step.kernel.state)
        self._never_configured.clear()
        return self._has_state

    def _spec(self, tensor: int, tensors: dict[int, TensorSpec]) -> TensorSpec:
        if tensor == OMITTED:
            return ABSENT
        if tensor not in tensors:
            spec = self._subgraph.tensors[tensor]
            if spec.value is None and not spec.is_variable:
                raise ModelError(f"{self._model.source}: nothing writes tensor {tensor}, {spec}")
            tensors[tensor] = check_size(spec, self._settings.limits) if spec.is_variable else spec
        return tensors[tensor]


@np.errstate(all="ignore")
def _configure_op(index: int, op: Operator, node: Node, settings: Settings, budget: Budget) -> Step:
    prototype = settings.kernel_for(op.name)
    assert prototype is not None, "require_supported comes first"
    is_control = isinstance(prototype, ControlKernel)
    require(op.subgraphs or not is_control, "is a custom op, so it cannot call a subgraph")
    budget.spend(CONFIGURE_COST + OPERAND_COST * len(op.inputs + op.outputs))

    kernel = prototype.with_options(op.options, op.custom_data)
    outputs = _checked_outputs(node, kernel.configure(node))
    if not is_control and _is_constant(kernel, node):
        outputs = _fold(kernel, node, outputs, budget)
    folded = bool(outputs) and all(spec.value is not None for spec in outputs) and not is_control

    # The file may be hostile, so all that the op keeps or will do counts against the limits.
    kept = kept_bytes(kernel, outputs if folded else node.inputs, node.copy_allowance)
    budget.reserve(kept + sum(node.check_size(state.spec).nbytes for state in kernel.state))
    budget.spend(VALUE_COST * kept)
    work = 0 if folded else work_of(kernel, node.inputs + outputs)
    node.limits.check("work", work, "its work")
    return Step(index, op, kernel, node.inputs, outputs, folded, work)


def _node(
    declared: DeclaredOp,
    inputs: tuple[TensorSpec, ...],
    settings: Settings,
    location: Sequence[str] = (),
    context: ModelContext | None = None,
    copy_allowance: float = float("inf"),
) -> Node:
    """What the op's kernel is told. With no `location` it is a dry run, with no warnings."""

    def warn(text: str) -> None:
        if location:
            warnings.warn(": ".join((*location, text)), stacklevel=1)

    op, arithmetic = declared.op, arithmetic_named(settings.arithmetic)
    for text in arithmetic.warnings_for(declared):
        warn(text)
    if location and arithmetic.copies_bugs:
        from motelite.kernels.runtimes.known_bugs import known_bugs

        for bug in known_bugs(arithmetic.for_op(declared).known_bugs, declared):
            warn(bug)
    return Node(
        inputs=inputs,
        outputs=tuple(declared.tensors[tensor] for tensor in op.outputs),
        arithmetic=arithmetic.for_op(declared),
        intermediates=tuple(declared.tensors[tensor] for tensor in op.intermediates),
        version=op.version,
        limits=settings.limits,
        context=context,
        warn=warn,
        copy_allowance=copy_allowance,
    )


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


def _is_constant(kernel: Kernel, node: Node) -> bool:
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


def configure_alone(
    op: Operator, tensors: Sequence[TensorSpec], settings: Settings, budget: Budget
) -> Step | None:
    """Configure one op for its declared operands, or return None if it needs more than those."""
    inputs = tuple(ABSENT if tensor == OMITTED else tensors[tensor] for tensor in op.inputs)
    types = {spec.type for spec in (*inputs, *(tensors[tensor] for tensor in op.outputs))}
    if settings.kernel_for(op.name) and not op.subgraphs and types <= DTYPES.keys() - {"resource"}:
        with suppress(NeedsValueError):
            node = _node(DeclaredOp(op, tensors), inputs, settings)
            return _configure_op(0, op, node, settings, budget)
    return None
