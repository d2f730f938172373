"""What a model holds, whether or not it can run here."""

import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from motelite.interpreter.graph import op_label
from motelite.interpreter.network import Network, Source, find_model
from motelite.interpreter.plan_cache import PlanCache
from motelite.interpreter.settings import Settings
from motelite.interpreter.tools.device.micro_model import (
    MicroModel,
    MicroOp,
    as_tflm_reads,
    resource_variables,
)
from motelite.interpreter.tools.writing.notebook import brief
from motelite.kernels.kernel import Kernel
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.errors import LimitError, ModelError, OpError
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.metadata import attached_files
from motelite.schema.model import OMITTED, Model
from motelite.schema.sparsity import stored_count
from motelite.schema.tensor import Quantization, Shape, TensorSpec


@dataclass(frozen=True)
class TensorSummary:
    index: int
    name: str
    type: str
    shape: Shape
    shape_signature: Shape | None
    quantization: Quantization | None
    is_constant: bool
    signature_names: Mapping[str, str]  # The key is the signature's.

    def __str__(self) -> str:
        return f"{self.type}{list(self.shape)}"


@brief()
@dataclass(frozen=True)
class OpSummary:
    index: int
    name: str
    inputs: tuple[TensorSummary | None, ...]  # An omitted input is None.
    outputs: tuple[TensorSummary, ...]
    options: Mapping[str, object]
    macs: int | None  # It is None if the op cannot be configured before a run.
    weight_bytes: int  # This counts its constant inputs, as the file stores them.
    version: int
    roundings: Mapping[str, str]  # Each requantization has one, under the name of its stage.


@brief(rows=lambda graph: graph.ops)
@dataclass(frozen=True)
class SubgraphSummary:
    index: int
    name: str
    signatures: tuple[str, ...]
    inputs: tuple[TensorSummary, ...]
    outputs: tuple[TensorSummary, ...]
    ops: tuple[OpSummary, ...]


@dataclass(frozen=True)
class StateSummary:
    kind: str  # It is "variable tensor", "resource variable" or "op state".
    name: str
    type: str | None  # It is None for a resource variable that no op reads or assigns directly.
    shape: Shape | None


@brief(rows=lambda model: [op for graph in model.subgraphs for op in graph.ops])
@dataclass(frozen=True)
class ModelSummary:
    source: str
    format: str
    description: str
    file_bytes: int
    weight_bytes: int  # A constant that ops share counts once.
    macs: int  # Each op that has a count is counted once.
    cannot_run: str | None  # This says why motelite refuses the model.
    subgraphs: tuple[SubgraphSummary, ...]
    state: tuple[StateSummary, ...]
    metadata: Mapping[str, int]  # Each entry has its size in bytes.
    attached_files: Mapping[str, int] | None  # It is None if the appended zip is damaged.
    has_loops: bool  # `macs` does not count their iterations.


def summarize(
    source: Source | Network, arithmetic: str = "default", *, limits: Limits = DEFAULT_LIMITS
) -> ModelSummary:
    """A model's inputs, outputs, ops, state and metadata. `arithmetic` decides the roundings."""
    model = find_model(source, limits)
    micro = as_tflm_reads(model, limits)
    planned, cannot_run = plan_kernels(model, limits, arithmetic)
    subgraphs = []
    for number, graph in enumerate(model.subgraphs):
        tensors = _tensors(model, number)
        ops = micro.ops_by_subgraph[number]
        summary = SubgraphSummary(
            number,
            graph.name,
            tuple(each.key for each in model.signatures if each.subgraph == number),
            tuple(tensors[tensor] for tensor in graph.inputs),
            tuple(tensors[tensor] for tensor in graph.outputs),
            tuple(_op(op, planned.get((number, op.index)), tensors) for op in ops),
        )
        subgraphs.append(summary)
    return ModelSummary(
        source=model.source,
        format=model.dialect,
        description=model.description,
        file_bytes=len(model.content),
        weight_bytes=_weight_bytes([spec for op in micro.ops for spec in op.inputs]),
        macs=sum(op.macs or 0 for graph in subgraphs for op in graph.ops),
        cannot_run=cannot_run,
        subgraphs=tuple(subgraphs),
        state=tuple(_state(micro, planned)),
        metadata={name: len(data) for name, data in model.metadata.items()},
        attached_files=_attached_sizes(model, limits),
        has_loops=any(op.name in ("WHILE", "STABLEHLO_WHILE") for op in micro.ops),
    )


def plan_kernels(
    model: Model, limits: Limits, arithmetic: str = "default"
) -> tuple[dict[tuple[int, int], Kernel], str | None]:
    """The configured kernels by subgraph and op, and why motelite cannot run the model, if so."""
    plans = PlanCache(model, Settings(arithmetic, backend="numpy", limits=limits))
    errors: list[Exception] = []
    for entry in sorted({0, *(signature.subgraph for signature in model.signatures)}):
        inputs = plans.declared_inputs(entry)
        try:
            plans.require_supported(entry)
        except OpError as error:
            errors.append(error)
            continue
        try:
            plans.for_entry(entry, [spec.shape for spec in inputs])
        except (OpError, ModelError, LimitError) as error:
            if not any(-1 in (spec.shape_signature or ())[1:] for spec in inputs):
                errors.append(error)  # Otherwise the declared shapes are only placeholders.
    kernels = {
        (plan.graph.subgraph, step.index): step.kernel
        for group in plans.from_loading.groups.values()
        for plan in group.values()
        for step in plan.graph.steps
    }
    reasons = (str(error).removeprefix(f"{model.source}: ") for error in errors)
    return kernels, next((reason.removeprefix("cannot run: ") for reason in reasons), None)


def _tensors(model: Model, subgraph: int) -> list[TensorSummary]:
    names: dict[int, dict[str, str]] = {}
    for signature in model.signatures:
        if signature.subgraph == subgraph:
            for name, tensor in (*signature.inputs.items(), *signature.outputs.items()):
                names.setdefault(tensor, {}).setdefault(signature.key, name)
    return [
        TensorSummary(
            index,
            spec.name,
            spec.type,
            spec.shape,
            spec.shape_signature,
            spec.quantization,
            spec.value is not None,
            names.get(index, {}),
        )
        for index, spec in enumerate(model.subgraphs[subgraph].tensors)
    ]


def _op(op: MicroOp, planned: Kernel | None, tensors: Sequence[TensorSummary]) -> OpSummary:
    kernel = planned or op.kernel  # A plan also knows the weights and shapes that ops compute.
    stages = planned.lowered.stages() if planned and planned.lowered else {}
    macs = kernel.lowered.macs if kernel and kernel.lowered else 0
    return OpSummary(
        op.index,
        op.name,
        tuple(None if tensor == OMITTED else tensors[tensor] for tensor in op.op.inputs),
        tuple(tensors[tensor] for tensor in op.op.outputs),
        dict(op.op.options),
        macs if kernel else None,
        _weight_bytes(op.inputs),
        op.op.version,
        {name: s.rounding.value for name, s in stages.items() if isinstance(s, Requantization)},
    )


def _weight_bytes(specs: Sequence[TensorSpec]) -> int:
    # Tensors that share a buffer are views of the same memory.
    distinct = {spec.value.ctypes.data: spec for spec in specs if spec.value is not None}
    return sum(map(_stored_bytes, distinct.values()))


def _stored_bytes(spec: TensorSpec) -> int:
    count = stored_count(spec.sparsity, spec.shape) if spec.sparsity else spec.size
    bits = int(spec.type.lstrip(string.ascii_lowercase) or 8 * spec.dtype.itemsize)
    return -(-count * bits // 8)


def _state(micro: MicroModel, planned: Mapping[tuple[int, int], Kernel]) -> Iterator[StateSummary]:
    for graph in micro.model.subgraphs:
        for spec in graph.tensors:
            if spec.is_variable:
                yield StateSummary("variable tensor", spec.name, spec.type, spec.shape)
    for name, value in resource_variables(micro.ops).items():
        type_name, shape = (value.type, value.shape) if value else (None, None)
        yield StateSummary("resource variable", name, type_name, shape)
    for op in micro.ops:
        kernel = planned.get((op.subgraph, op.index)) or op.kernel
        for state in kernel.state if kernel and not op.op.subgraphs else ():
            if not state.shared_as:
                name = f"{op_label(op.subgraph, op.index)} ({op.name})"
                yield StateSummary("op state", name, state.spec.type, state.spec.shape)


def _attached_sizes(model: Model, limits: Limits) -> dict[str, int] | None:
    try:
        return {name: len(data) for name, data in attached_files(model, limits).items()}
    except (ModelError, LimitError):
        return None
