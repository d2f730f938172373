"""The check before flashing: everything in a model that TFLM lacks or gets wrong."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from motelite.interpreter.graph import op_label
from motelite.interpreter.network import Network, Source, find_model
from motelite.interpreter.support import reachable_subgraphs
from motelite.interpreter.tools.device.devices import Device, device_named
from motelite.interpreter.tools.device.forms import FORMS, describe_forms, has_form
from motelite.interpreter.tools.device.micro_model import MicroModel, as_tflm_reads
from motelite.interpreter.tools.device.resolver import resolver_code
from motelite.interpreter.tools.device.rules import CONVERT_AGAIN, STATIC_SHAPES, first_broken
from motelite.interpreter.tools.device.sites import OpSite, resource_variables
from motelite.interpreter.tools.writing.notebook import brief
from motelite.schema.errors import LimitError, ModelError, OpError
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.offline_plan import read_offline_plan
from motelite.schema.tensor import DTYPES
from motelite.schema.writer import has_buffers_outside

_SIZED_TYPES = (DTYPES.keys() - {"int2", "uint4"}) | {"bfloat16"}

_UNROLL = "give the Keras layer unroll=True, so that it becomes plain ops"

# By the start of the op's name.
_IN_PLACE_OF = {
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
    """`kind` is "missing op", "types", "refused", or "wrong" if TFLM may give no error.

    That of a note is "note".
    """

    kind: str
    cause: str
    remedy: str
    op: str | None = None  # these three are None for a problem of the whole file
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
    resolver: tuple[str, ...]  # lines of C++
    resource_variables: int
    target: str
    notes: tuple[Problem, ...]  # what matters only to some builds or some inputs
    op_versions: Mapping[str, int]  # the highest of each op


def check_tflm(
    source: Source | Network, limits: Limits = DEFAULT_LIMITS, *, target: str = "tflm"
) -> Preflight:
    """Finds what the file itself shows. Errors that depend on input values are beyond it."""
    micro, device = as_tflm_reads(find_model(source, limits), limits), device_named(target)
    variables = len(resource_variables(micro.sites))
    code = resolver_code((site.op.name for site in micro.sites), variables)
    versions = dict(sorted((site.op.name, site.op.version) for site in micro.sites))
    problems, notes = find_problems(micro, device), tuple(_notes(micro, device))
    return Preflight(problems, tuple(code), variables, device.name, notes, versions)


def check_device(network: Network, limits: Limits, target: str, *, must_run: bool) -> None:
    """Warn if the device gets the model wrong or cannot run it. With `must_run`, raise the last."""
    device, model = device_named(target), find_model(network, limits)
    try:
        problems = find_problems(as_tflm_reads(model, limits), device)
    except LimitError as error:  # The check also configures subgraphs that no run reaches.
        if must_run:
            raise
        warnings.warn(f"the model was not checked against {target}: {error}", stacklevel=2)
        return
    if problems:
        worst = min(problems, key=lambda problem: problem.loads)
        verdict = "may give wrong values" if worst.loads else "cannot run this model"
        advice = f"{worst.remedy}; see motelite inspect --target {target}"
        message = f"{device.title} {verdict}: {worst}; {advice}"
        if must_run and not worst.loads:
            raise OpError(f"{model.source}: {message}")
        warnings.warn(message, stacklevel=2)


def find_problems(micro: MicroModel, device: Device) -> tuple[Problem, ...]:
    """At most one for each op, after those of the whole file."""
    problems = list(_file_problems(micro))
    called = set(reachable_subgraphs(micro.model, 0))
    for site in micro.sites:
        if (
            found := _refusal(site, device)
            or _call_problem(micro, site, device, called)
            or _mistake(site, device)
        ):
            problems.append(Problem(*found, site.op.name, site.subgraph, site.index))
    return tuple(problems)


def _notes(micro: MicroModel, device: Device) -> Iterator[Problem]:
    if name := micro.model.unaligned_array:
        cause = f"is in the array {name}, which is not aligned, so the core may fault on its values"
        yield Problem("note", cause, "declare it with alignas(16)")
    for site in micro.sites:
        if rule := first_broken(device.notes, site):
            yield Problem("note", rule.cause, rule.remedy, site.op.name, site.subgraph, site.index)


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


def _refusal(site: OpSite, device: Device) -> tuple[str, str, str] | None:
    if site.op.name not in FORMS:
        return "missing op", "has no kernel", _missing_op_remedy(site)
    if not has_form(site):
        return "types", f"has no kernel for {_signature(site)}", _type_remedy(site)
    rule = first_broken(device.refusals, site)
    return rule and ("refused", rule.cause, rule.remedy)


def _mistake(site: OpSite, device: Device) -> tuple[str, str, str] | None:
    if rule := first_broken(device.mistakes, site):
        return "wrong", rule.cause, rule.remedy
    # TFLM checks little, so an op that makes no sense may well run there.
    if site.malformation:
        remedy = (
            f"if this is a recurrent layer's loop, {_UNROLL}" if site.subgraph else CONVERT_AGAIN
        )
        return "wrong", f"is malformed: {site.malformation}", remedy
    return None


def _call_problem(
    micro: MicroModel, site: OpSite, device: Device, called: set[int]
) -> tuple[str, str, str] | None:
    if site.op.name in ("IF", "WHILE") and not _fits_callees(micro, site):
        return "refused", "passes tensors whose sizes change between subgraphs", STATIC_SHAPES
    if site.subgraph not in called and device.scratch_sizes(site):
        cause = "needs scratch in a subgraph that the main one never calls, which crashes TFLM"
        return "refused", cause, "convert one signature for each model"
    return None


def _fits_callees(micro: MicroModel, site: OpSite) -> bool:
    is_loop = site.op.name == "WHILE"
    arguments = site.inputs if is_loop else site.inputs[1:]
    for position, callee in enumerate(site.op.subgraphs):
        graph = micro.model.subgraphs[callee]
        is_condition = is_loop and position == 0
        ports = graph.inputs + (() if is_condition else graph.outputs)
        passed = arguments + (() if is_condition else site.outputs)
        if [micro.tensors[callee][port].size for port in ports] != [spec.size for spec in passed]:
            return False
    return True


def _missing_op_remedy(site: OpSite) -> str:
    for prefix, remedy in _IN_PLACE_OF.items():
        if site.op.name.startswith(prefix):
            return remedy
    if site.op.is_custom:
        return "write a kernel and register it with AddCustom"
    return "rewrite that layer with other ops, or move it out of the model"


def _signature(site: OpSite) -> str:
    types = (spec.type for spec in site.inputs if not spec.is_absent)
    return f"{', '.join(dict.fromkeys(types))} -> {site.output.type}"


def _type_remedy(site: OpSite) -> str:
    types = {spec.type for spec in site.inputs + site.outputs}
    weights = {spec.type for spec in site.inputs if spec.value is not None}
    if "float16" in types:
        return "convert without float16 quantization"
    if "uint8" in types:
        return "use int8 in place of uint8; only QUANTIZE and DEQUANTIZE compute with that"
    if site.output.type == "float32" and weights & {"int8", "int4", "int2"}:
        return "it is hybrid: quantize the activations too, with a representative dataset"
    return f"convert the op to types that it has: {describe_forms(site.op.name)}"
