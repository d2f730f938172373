"""The check before flashing: everything in a model that TFLM lacks or gets wrong."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from motelite.interpreter.graph import op_label
from motelite.interpreter.network import Network, Source, find_model
from motelite.interpreter.support import reachable_subgraphs
from motelite.interpreter.tools.device import kernel_types
from motelite.interpreter.tools.device.devices import DEVICES, Device, device_named
from motelite.interpreter.tools.device.micro_model import (
    MicroModel,
    MicroOp,
    as_tflm_reads,
    resource_variables,
)
from motelite.interpreter.tools.writing.notebook import brief
from motelite.kernels.runtimes.rules import CONVERT_AGAIN, LSTM, STATIC_SHAPES, first_match
from motelite.schema.errors import InputError, LimitError, ModelError, OpError
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.offline_plan import read_offline_plan
from motelite.schema.tensor import DTYPES
from motelite.schema.writer import has_buffers_outside

_SIZED_TYPES = (DTYPES.keys() - {"int2", "uint4"}) | {"bfloat16"}

_STALE_SHAPE = "has an output shape in the file that does not follow from its inputs"
# These kernels check the declared shape of their output, or its size. The others trust it.
_CHECK_SHAPE = (
    "BROADCAST_TO CEIL CUMSUM EXP EXPAND_DIMS FILL LOG_SOFTMAX PAD PADV2 ROUND STRIDED_SLICE"
)
_CHECK_SIZE = f"BATCH_MATMUL CIRCULAR_BUFFER SELECT_V2 SQUEEZE SVDF {LSTM}"
_UNROLL = "give the Keras layer unroll=True, so that it becomes simple ops"

# The remedy for each op that TFLM lacks, by the start of its name.
_REPLACEMENTS = {
    "Flex": "convert without SELECT_TF_OPS",
    "edgetpu": "use the model from before edgetpu_compiler",
    "ethos-u": "build TFLM with its Ethos-U driver, or use the model from before Vela",
    "Neutron": "build with NXP's eIQ runtime, or use the model from before neutron-converter",
    "DENSIFY": "convert without EXPERIMENTAL_SPARSITY",
    "STABLEHLO_COMPOSITE": "convert without composites, so that their ops are inlined",
    "LSTM": _UNROLL,
    "BIDIRECTIONAL": _UNROLL,
    "RFFT2D": "use SignalRfft, or compute the spectrum before the model",
    "SELECT": "write mask * a + (1 - mask) * b, with the condition cast to float32",
    "TILE": "use BROADCAST_TO or CONCATENATION",
    "ONE_HOT": "use a GATHER from an identity matrix",
    "POW": "use MUL, SQUARE or SQRT",
    # The converter would fuse GELU's tanh form back into GELU.
    "GELU": "use x * sigmoid(1.702 x), and train or evaluate the model with that",
}


@dataclass(frozen=True)
class Problem:
    """`kind` is "missing op", "types", "refused", "note", or "wrong" if TFLM gives no error."""

    kind: str
    cause: str
    remedy: str
    op: str | None = None  # These three are None for a problem of the whole file.
    subgraph: int | None = None
    index: int | None = None

    def __str__(self) -> str:
        if self.op is None:
            return f"the model {self.cause}"
        return f"{op_label(self.subgraph or 0, self.index or 0)} ({self.op}) {self.cause}"

    @property
    def loads(self) -> bool:
        """Whether TFLM still loads and runs the model."""
        return self.kind in ("wrong", "note")


@brief(rows=lambda check: check.problems + check.notes)
@dataclass(frozen=True)
class Preflight:
    problems: tuple[Problem, ...]
    resolver: tuple[str, ...]  # These are lines of C++.
    resource_variables: int
    target: str
    notes: tuple[Problem, ...]  # These matter only to some builds or some inputs.
    op_versions: Mapping[str, int]  # Each op has its highest version.


def check_tflm(
    source: Source | Network, target: str = "tflm", *, limits: Limits = DEFAULT_LIMITS
) -> Preflight:
    """Check what the file itself shows. This cannot see errors that depend on input values."""
    micro, device = as_tflm_reads(find_model(source, limits), limits), device_named(target)
    variables = len(resource_variables(micro.ops))
    versions = dict(sorted((op.name, op.op.version) for op in micro.ops))
    code = kernel_types.resolver_code(versions, variables)
    problems, notes = find_problems(micro, device), tuple(_notes(micro, device))
    return Preflight(problems, tuple(code), variables, device.name, notes, versions)


def require_device_runs(network: Network, target: str) -> None:
    """Refuse a model that the device cannot run, or gets wrong in a way that motelite cannot copy.

    No output or accuracy that motelite gave for such a model would be the device's.
    """
    device, model = device_named(target), network.model
    if network.entry.subgraph != 0:
        raise OpError(f"{model.source}: TFLM runs only the main subgraph, not other signatures")
    if problems := _uncopied_problems(network, device):
        raise OpError(
            f"{model.source}: {_verdict(device, problems)}. `motelite run` and `compile` "
            f"take it with --arithmetic {device.arithmetic} and no --target"
        )


def require_no_library_bug(network: Network, target: str | None) -> None:
    """Compiled code need not have the faults of a device's library, so the user must choose."""
    device = DEVICES.get(target or "tflm", DEVICES["tflm"])
    for op in as_tflm_reads(network.model, network.settings.limits).ops:
        if rule := first_match(device.copied_bugs, op):
            right = "default" if first_match(DEVICES["tflm"].copied_bugs, op) else "tflm"
            raise InputError(
                f"{network.model.source}: with {device.arithmetic}, op {op.index} ({op.name}) "
                f"{rule.cause}; give --arithmetic {right} for the right result, or --arithmetic "
                f"{device.arithmetic} to copy that bug"
            )


def uncopied_bug(network: Network, arithmetic: str, target: str | None = None) -> Problem | None:
    """A fault that motelite does not copy, of the target or the first device with `arithmetic`."""
    having = {name: each for name, each in DEVICES.items() if each.arithmetic == arithmetic}
    if not having:
        return None
    problems = _uncopied_problems(network, having.get(target or "", next(iter(having.values()))))
    return next((each for each in problems if each.kind == "wrong"), None)


def _uncopied_problems(network: Network, device: Device) -> tuple[Problem, ...]:
    micro = as_tflm_reads(network.model, network.settings.limits)
    return find_problems(micro, replace(device, copied_bugs=()))


def warn_of_device(network: Network, target: str) -> None:
    """Warn if the device cannot run the model, or may get it wrong."""
    device = device_named(target)
    try:
        problems = find_problems(as_tflm_reads(network.model, network.settings.limits), device)
    except LimitError as error:  # The check also configures subgraphs that no run reaches.
        warnings.warn(f"the model was not checked against {target}: {error}", stacklevel=2)
        return
    if problems:
        warnings.warn(_verdict(device, problems), stacklevel=2)


def _verdict(device: Device, problems: Iterable[Problem]) -> str:
    worst = min(problems, key=lambda problem: problem.loads)
    verdict = "may give wrong values" if worst.loads else "cannot run this model"
    advice = f"{worst.remedy}; see motelite inspect --target {device.name}"
    return f"{device.title} {verdict}: {worst}; {advice}"


def find_problems(micro: MicroModel, device: Device) -> tuple[Problem, ...]:
    """The problems of the whole file, and then the worst problem of each op."""
    problems = list(_file_problems(micro))
    called = set(reachable_subgraphs(micro.model, 0))
    for op in micro.ops:
        if found := _worst_problem(micro, op, device, op.subgraph in called):
            problems.append(Problem(*found, op.name, op.subgraph, op.index))
    return tuple(problems)


def _notes(micro: MicroModel, device: Device) -> Iterator[Problem]:
    if name := micro.model.unaligned_array:
        cause = f"is in the array {name}, which is not aligned, so the core may fault on its values"
        yield Problem("note", cause, "declare it with alignas(16)")
    for op in micro.ops:
        if rule := first_match(device.notes, op):
            yield Problem("note", rule.cause, rule.remedy, op.name, op.subgraph, op.index)


def _file_problems(micro: MicroModel) -> Iterator[Problem]:
    types = {spec.type for tensors in micro.tensors for spec in tensors}
    for name in sorted(types - _SIZED_TYPES):
        yield Problem("types", f"has {name} tensors", "convert to float32, int8 or int16 alone")
    if has_buffers_outside(micro.model):
        cause = "keeps constants after the flatbuffer, where TFLM does not read them"
        yield Problem("wrong", cause, "save the model with its buffers inside the flatbuffer")
    try:
        read_offline_plan(micro.model)
    except ModelError as error:
        yield Problem("refused", str(error), "plan again from the model that has no plan")


def _worst_problem(
    micro: MicroModel, op: MicroOp, device: Device, is_called: bool
) -> tuple[str, str, str] | None:
    """Its kind, cause and remedy."""
    if op.name not in kernel_types.KERNEL_TYPES:
        return "missing op", "has no kernel", _missing_op_remedy(op)
    if not kernel_types.has_kernel_for_types(op):
        inputs = ", ".join(dict.fromkeys(spec.type for spec in op.inputs))
        return "types", f"has no kernel for {inputs} -> {op.output.type}", _type_remedy(op)
    if rule := first_match(device.errors, op):
        return "refused", rule.cause, rule.remedy
    if op.name in f"{_CHECK_SHAPE} {_CHECK_SIZE}".split() and _has_stale_shape(op):
        return "refused", _STALE_SHAPE, STATIC_SHAPES
    if op.name in ("IF", "WHILE") and not _fits_callees(micro, op):
        return "refused", "passes tensors whose sizes change between subgraphs", STATIC_SHAPES
    if not is_called and device.scratch_sizes(op):
        cause = "needs scratch in a subgraph that the main one never calls, which crashes TFLM"
        return "refused", cause, "convert one signature for each model"
    if rule := first_match(device.bugs + device.copied_bugs, op):
        return "wrong", rule.cause, rule.remedy
    if _has_stale_shape(op):
        return "wrong", _STALE_SHAPE, STATIC_SHAPES
    # TFLM checks little, so an op that makes no sense may well run there.
    if op.error:
        remedy = f"if this is a recurrent layer's loop, {_UNROLL}" if op.subgraph else CONVERT_AGAIN
        return "wrong", f"is malformed: {op.error}", remedy
    return None


def _has_stale_shape(op: MicroOp) -> bool:
    pairs = zip(op.computed_outputs, op.outputs, strict=False)
    if op.name in _CHECK_SHAPE.split():
        return any(computed.shape != declared.shape for computed, declared in pairs)
    return any(computed.size != declared.size for computed, declared in pairs)


def _fits_callees(micro: MicroModel, op: MicroOp) -> bool:
    is_loop = op.name == "WHILE"
    arguments = op.inputs if is_loop else op.inputs[1:]
    for position, callee in enumerate(op.op.subgraphs):
        graph = micro.model.subgraphs[callee]
        is_condition = is_loop and position == 0
        boundary = graph.inputs + (() if is_condition else graph.outputs)
        passed = arguments + ([] if is_condition else op.outputs)
        expected = [micro.tensors[callee][tensor].size for tensor in boundary]
        if expected != [spec.size for spec in passed]:
            return False
    return True


def _missing_op_remedy(op: MicroOp) -> str:
    for prefix, remedy in _REPLACEMENTS.items():
        if op.name.startswith(prefix):
            return remedy
    if op.op.is_custom:
        return "write a kernel and register it with AddCustom"
    return "rewrite that layer with other ops, or move it out of the model"


def _type_remedy(op: MicroOp) -> str:
    types = {spec.type for spec in op.inputs + op.outputs}
    weights = {spec.type for spec in op.inputs if spec.value is not None}
    if "float16" in types:
        return "convert without float16 quantization"
    if "uint8" in types:
        return "use int8 in place of uint8; only QUANTIZE and DEQUANTIZE compute with that"
    if op.output.type == "float32" and weights & {"int8", "int4", "int2"}:
        return "it is hybrid: quantize the activations too, with a representative dataset"
    return f"convert the op to types that it has: {kernel_types.describe_types(op.name)}"
