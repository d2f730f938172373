"""Two sides' values for the tensors of one model: what differs, where that starts, and why."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.interpreter.tools.debugging.compare.causes import Inquiry
from motelite.interpreter.tools.debugging.compare.differences import (
    DEFAULT_TOLERANCE,
    Difference,
)
from motelite.interpreter.tools.debugging.compare.glimpses import Bounds, Glimpse, difference_from
from motelite.interpreter.tools.debugging.compare.saved import SavedLayers, read_saved
from motelite.interpreter.tools.debugging.recording import Activation, Recording, record, rerun
from motelite.interpreter.tools.debugging.wording import listed
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.notebook import Rows, brief
from motelite.kernels.runtimes import ARITHMETICS
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

OtherSide = PathLike | SavedLayers | Mapping[int, Array]
_Shown = Mapping[int, Array | Glimpse]


@brief()
@dataclass(frozen=True, eq=False)
class Finding:
    """What was found for one tensor.

    `origin` is "equal", "missing" on the other side, "inherited" from the op's inputs, "starts
    here", or "unknown" if the op could not be rerun on the other side's values.
    `basis` is what the other side showed: "values", "rounded values" or "checksum".
    """

    activation: Activation
    origin: str
    difference: Difference | None = None
    own_difference: Difference | None = None  # with the op rerun on the other side's inputs
    suspects: Sequence[int] = ()  # where it may start: this op, and unseen ones that feed it
    causes: Sequence[str] = ()  # each reproduces the other side's tensor; the likeliest is first
    compared: int = 0  # how many values, from the first on
    basis: str = "values"


def compare_layers(
    ours: Recording, against: OtherSide, tolerance: float = DEFAULT_TOLERANCE
) -> list[Finding]:
    """A finding for each input and each op's output, in running order.

    `against` is "litert" or "tflm", the path of a trace or of dumps, or arrays by tensor index.
    """
    shown = _values_of(against, ours)
    _require_comparable(ours, shown)
    findings = [_compare(each, shown, tolerance) for each in ours.activations.values()]
    if not any(finding.difference for finding in findings):
        return Rows(findings)
    theirs = _whole_tensors(shown, findings)
    own, unseen = rerun(ours.run, theirs).values, _unseen_ops(ours, theirs)
    # After a tensor that differs but is not known whole, there is nothing to rerun an op on.
    lost = {finding.activation.tensor for finding in findings if finding.difference} - set(theirs)
    blind = {op for op, layer in ours.layers.items() if lost & set(layer.step.op.inputs)}
    own = {
        tensor: value for tensor, value in own.items() if blind.isdisjoint(unseen.get(tensor, ()))
    }
    findings = [_locate(finding, own, shown, tolerance) for finding in findings]
    starts = (finding.activation.tensor for finding in findings if finding.own_difference)
    suspects = {tensor: sorted(unseen[tensor]) for tensor in starts}
    causes = Inquiry(ours, theirs, shown, suspects, tolerance).causes()
    return Rows(
        replace(finding, suspects=suspects[tensor], causes=causes[tensor])
        if (tensor := finding.activation.tensor) in suspects
        else finding
        for finding in findings
    )


def _values_of(side: OtherSide, ours: Recording) -> _Shown:
    if isinstance(side, Mapping):
        return {tensor: np.asarray(value) for tensor, value in side.items()}
    if isinstance(side, str) and side in ARITHMETICS:
        return record(ours.run.with_arithmetic(side)).values
    saved = side if isinstance(side, SavedLayers) else read_saved(side, ours.run.network)
    if saved.skipped:
        warnings.warn(f"not named after a layer, so skipped: {listed(saved.skipped)}", stacklevel=3)
    return saved.values(ours)


def _require_comparable(ours: Recording, theirs: _Shown) -> None:
    source, shared = ours.run.model.source, theirs.keys() & ours.activations.keys()
    if all(ours.activations[tensor].layer is None for tensor in shared) and ours.layers:
        raise InputError(f"{source}: the other side has the output of none of its ops")
    for tensor in shared:
        spec, value = ours.activations[tensor].spec, theirs[tensor]
        if isinstance(value, np.ndarray) and (value.dtype, value.shape) != (spec.dtype, spec.shape):
            raise InputError(
                f"{source}: tensor {tensor} is {spec}, "
                f"but the other side's is {value.dtype}{list(value.shape)}"
            )


def _compare(activation: Activation, shown: _Shown, tolerance: float) -> Finding:
    if (theirs := shown.get(activation.tensor)) is None:
        return Finding(activation, "missing")
    found = difference_from(theirs, activation.value, tolerance)
    return Finding(
        activation,
        "unknown" if found else "equal",
        found,
        compared=theirs.low.size if isinstance(theirs, Bounds) else activation.value.size,
        basis=theirs.basis if isinstance(theirs, Glimpse) else "values",
    )


def _whole_tensors(shown: _Shown, findings: Sequence[Finding]) -> dict[int, Array]:
    """Those that the other side gave in full, and those whose checksum is that of ours."""
    proved = (
        each.activation for each in findings if each.basis == "checksum" and not each.difference
    )
    given = {tensor: each for tensor, each in shown.items() if isinstance(each, np.ndarray)}
    return given | {each.tensor: each.value for each in proved}


def _locate(finding: Finding, own: Mapping[int, Array], shown: _Shown, tolerance: float) -> Finding:
    tensor, shape = finding.activation.tensor, finding.activation.value.shape
    if not finding.difference or tensor not in own or own[tensor].shape != shape:
        return finding
    found = difference_from(shown[tensor], own[tensor], tolerance)
    return replace(finding, origin="starts here" if found else "inherited", own_difference=found)


def _unseen_ops(ours: Recording, theirs: Mapping[int, Array]) -> dict[int, set[int]]:
    """For each tensor, the ops between it and the nearest tensors that the other side showed."""
    unseen: dict[int, set[int]] = {tensor: set() for tensor in ours.activations}
    for index, layer in ours.layers.items():
        op = layer.step.op
        if not layer.step.folded:
            before = (unseen.get(tensor, ()) for tensor in op.inputs if tensor not in theirs)
            unseen |= dict.fromkeys(op.outputs, {index}.union(*before))
    return unseen
