"""Compares two sides' tensors of one model: what differs, where that starts, and why."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.causes import CauseSearch
from motelite.interpreter.tools.debugging.compare.differences import (
    DEFAULT_TOLERANCE,
    Checksum,
    Difference,
    Dump,
    PartialTensor,
    difference,
    difference_from,
)
from motelite.interpreter.tools.debugging.compare.saved import SavedLayers, read_saved
from motelite.interpreter.tools.debugging.recording import (
    Activation,
    Recording,
    Run,
    record,
    rerun,
)
from motelite.interpreter.tools.debugging.wording import listed
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.notebook import Rows, brief
from motelite.kernels.common.params import Arrays
from motelite.kernels.registry import find_kernel
from motelite.kernels.runtimes import ARITHMETICS
from motelite.schema.errors import InputError, located
from motelite.schema.tensor import Array

OtherSide = PathLike | SavedLayers | Mapping[int, Dump]
_Dumps = Mapping[int, Dump]


@brief()
@dataclass(frozen=True, eq=False)
class Finding:
    """The result for one tensor.

    `origin` is "equal", "missing" on the other side, "inherited" from the op's inputs, "starts
    here", or "unknown" if the op could not be rerun on the other side's values.
    `basis` is what the other side gave: "values", "rounded values" or "checksum".
    """

    activation: Activation
    origin: str
    difference: Difference | None = None
    own_difference: Difference | None = None  # Here the op ran on the other side's inputs.
    suspects: Sequence[int] = ()  # They are this op, and the undumped ops before it.
    causes: Sequence[str] = ()  # Each reproduces the other side's tensor. The likeliest is first.
    compared: int = 0  # This many values were compared, from the first on.
    basis: str = "values"


class Comparison(Rows[Finding]):
    """The findings, in running order. `inconclusive` says what could not be checked."""

    inconclusive: Sequence[str] = ()

    @property
    def differs(self) -> bool:
        return any(finding.difference for finding in self)

    @property
    def passed(self) -> bool:
        return not (self.differs or self.inconclusive)


def compare_layers(
    ours: Recording, against: OtherSide, tolerance: float = DEFAULT_TOLERANCE
) -> Comparison:
    """Compare each input and each op's output. The result's `passed` is the verdict.

    `against` is an arithmetic, the path of a trace or of dumps, or arrays by tensor index.
    """
    dumps, skipped, is_selection = _read_other_side(against, ours)
    with located(ours.run.model.source):
        findings = [_compare(each, dumps, tolerance) for each in ours.activations.values()]
    is_equal = not any(finding.difference for finding in findings)
    result = Comparison(findings if is_equal else _diagnose(ours, findings, dumps, tolerance))
    outputs = dumps if is_selection else ours.run.network.subgraph.outputs
    required = [each for each in findings if each.activation.tensor in outputs]
    reasons = [reason for each in required for reason in _unchecked(each, dumps)]
    if skipped:
        reasons.append(f"skipped {listed(skipped)}; name each after its layer, or remove it")
    if not reasons and ours.layers and not any(f.compared and f.activation.layer for f in findings):
        reasons.append("the other side has the output of none of the ops")
    result.inconclusive = reasons
    return result


def first_differing_sample(
    run: Run, samples: Iterable[Arrays], arithmetic: str, tolerance: float, is_stream: bool
) -> int | None:
    """Run both sides on each sample, after `run.earlier`. A stream carries its state along."""
    sides = run.network.fresh(), _reference(run.network, arithmetic)
    for side in sides:
        for inputs in run.earlier:
            side.run(*inputs)
    states = [side.save_state() for side in sides]
    for position, inputs in enumerate(samples):
        if not is_stream:
            for side, state in zip(sides, states, strict=True):
                side.restore_state(state)
        ours, theirs = (side.trace(*inputs).values() for side in sides)
        pairs = zip(ours, theirs, strict=True)
        if any(a.shape != b.shape or difference(a, b, tolerance) for a, b in pairs):
            return position
    return None


def _reference(network: Network, arithmetic: str) -> Network:
    """The model under an arithmetic, with built-in kernels only: a kernel cannot check itself."""
    used = {op.name for graph in network.model.subgraphs for op in graph.operators}
    if own := sorted(name for name in used & {*network.settings.kernels} if not find_kernel(name)):
        raise InputError(
            f"{network.model.source}: {arithmetic} has no kernel of its own for {listed(own)}; "
            "compare against a trace, dumps or arrays from another runtime"
        )
    return network.fresh(arithmetic=arithmetic, kernels={}, passes=None)


def _read_other_side(side: OtherSide, ours: Recording) -> tuple[_Dumps, Sequence[str], bool]:
    """Its tensors, the dumps that were skipped, and whether the user picked those tensors."""
    if isinstance(side, Mapping):
        tensors = ours.run.network.subgraph.tensors
        constants = {at: spec.value for at, spec in enumerate(tensors) if spec.value is not None}
        unknown = [
            f"the key {key!r}"
            for key in side.keys() - ours.activations.keys()
            if key not in constants or not np.array_equal(np.asarray(side[key]), constants[key])
        ]
        dumps = {n: x if isinstance(x, Checksum) else np.asarray(x) for n, x in side.items()}
        return dumps, unknown, True
    if isinstance(side, str) and side in ARITHMETICS:
        other = replace(ours.run, network=_reference(ours.run.network, side))
        return record(other).values, (), False
    saved = side if isinstance(side, SavedLayers) else read_saved(side, ours.run.network)
    if saved.ignored:
        warnings.warn(f"no op's output, so not compared: {listed(saved.ignored)}", stacklevel=3)
    return saved.values(ours), saved.skipped, saved.is_one_dump


def _compare(activation: Activation, dumps: _Dumps, tolerance: float) -> Finding:
    if (theirs := dumps.get(activation.tensor)) is None:
        return Finding(activation, "missing")
    spec = activation.spec
    if isinstance(theirs, np.ndarray) and (theirs.dtype, theirs.shape) != (spec.dtype, spec.shape):
        other = f"{theirs.dtype}{list(theirs.shape)}"
        raise InputError(f"tensor {activation.tensor} is {spec}, but the other side's is {other}")
    found = difference_from(theirs, activation.value, tolerance)
    return Finding(
        activation,
        "unknown" if found else "equal",
        found,
        compared=theirs.low.size if isinstance(theirs, PartialTensor) else activation.value.size,
        basis=getattr(theirs, "basis", "values"),
    )


def _unchecked(finding: Finding, dumps: _Dumps) -> Iterator[str]:
    """Why a tensor that must be checked in full was not."""
    activation, theirs = finding.activation, dumps.get(finding.activation.tensor)
    value = activation.value
    if finding.compared < value.size:
        given = f"only {finding.compared:,} of the {value.size:,}" if theirs else "none of the"
        yield f"the other side has {given} values of {activation}"
    elif isinstance(theirs, PartialTensor):
        would_pass_zeros = value.any() and not theirs.nearest_to(np.zeros_like(value)).any()
        if value.dtype.kind != "f" or would_pass_zeros:
            yield f"{activation} has too few digits; print more, or the quantized integers"


def _diagnose(
    ours: Recording, findings: Sequence[Finding], dumps: _Dumps, tolerance: float
) -> list[Finding]:
    """Rerun each op on the other side's inputs, to find where an error starts and its cause."""
    theirs = {tensor: each for tensor, each in dumps.items() if isinstance(each, np.ndarray)}
    for finding in findings:
        if finding.basis == "checksum" and not finding.difference:
            theirs[finding.activation.tensor] = finding.activation.value
    own, undumped = rerun(ours.run, theirs).values, _undumped_ops(ours, theirs)
    # An op cannot be rerun on a tensor that differs and is not known in full.
    lost = {finding.activation.tensor for finding in findings if finding.difference} - set(theirs)
    blocked = {op for op, layer in ours.layers.items() if lost & set(layer.step.op.inputs)}
    by_tensor = {finding.activation.tensor: finding for finding in findings}
    for tensor, finding in by_tensor.items():
        is_rerun = tensor in own and own[tensor].shape == finding.activation.value.shape
        if finding.difference and is_rerun and blocked.isdisjoint(undumped[tensor]):
            found = difference_from(dumps[tensor], own[tensor], tolerance)
            origin = "starts here" if found else "inherited"
            by_tensor[tensor] = replace(finding, origin=origin, own_difference=found)
    suspects = {t: sorted(undumped[t]) for t, each in by_tensor.items() if each.own_difference}
    for tensor, causes in CauseSearch(ours, theirs, dumps, suspects, tolerance).causes().items():
        by_tensor[tensor] = replace(by_tensor[tensor], suspects=suspects[tensor], causes=causes)
    return list(by_tensor.values())


def _undumped_ops(ours: Recording, theirs: Mapping[int, Array]) -> dict[int, set[int]]:
    """For each tensor, the ops between it and the nearest tensors that the other side gave."""
    ops: dict[int, set[int]] = {tensor: set() for tensor in ours.activations}
    for index, layer in ours.layers.items():
        op = layer.step.op
        if not layer.step.folded:
            before = (ops.get(tensor, ()) for tensor in op.inputs if tensor not in theirs)
            ops |= dict.fromkeys(op.outputs, {index}.union(*before))
    return ops
