"""Runs motelite on the samples that a runtime has answered, and says how the two compare."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from motelite.interpreter.graph import Step
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.differences import (
    DEFAULT_TOLERANCE,
    Difference,
    Dump,
    difference_from,
)
from motelite.interpreter.tools.debugging.compare.layers import compare_layers
from motelite.interpreter.tools.debugging.compare.report import describe_findings
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.interpreter.tools.debugging.wording import format_number
from motelite.interpreter.tools.device.preflight import uncopied_bug
from motelite.interpreter.tools.golden.runtimes import Answer, Runtime, RuntimeFailedError
from motelite.interpreter.tools.golden.samples import Sample
from motelite.interpreter.tools.writing.tables import counted, visible
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import OpError
from motelite.schema.tensor import Array


class Tolerance(NamedTuple):
    relative: float = DEFAULT_TOLERANCE  # This is for floats.
    lsb: int = 0

    def exceeded(self, ours: Array, theirs: Dump) -> Difference | None:
        if isinstance(theirs, np.ndarray):
            if theirs.dtype == np.int64 and ours.dtype.kind in "iu":
                ours = ours.astype(np.int64)  # A golden file's answers may be out of today's range.
            if (theirs.size, theirs.dtype) != (ours.size, ours.dtype):
                return Difference(ours.size, np.inf, (), ours.size, theirs.size)
            theirs = theirs.reshape(ours.shape)  # TFLM keeps the file's shapes, even stale ones.
        found = difference_from(theirs, ours, self.relative)
        is_near = found and ours.dtype.kind in "iu" and 0 < found.largest <= self.lsb
        return None if is_near else found


@dataclass
class Verdict:
    """`status` is "passed", "differs", "failed" if the runtime stopped, or "skipped"."""

    runtime: str
    version: str
    status: str = "passed"
    samples: int = 0  # This many were compared.
    layers: int = 0  # Each had this many tensors compared, besides the outputs.
    sample: int | None = None  # This one is the first that differs.
    op: int | None = None  # Its first difference starts here.
    causes: Sequence[str] = ()
    moved: dict[str, tuple[int, float]] = field(default_factory=dict)  # Samples, largest change.
    details: str = ""

    def __str__(self) -> str:
        title, count = visible(f"{self.runtime} ({self.version})"), counted(self.samples, "sample")
        if self.status == "passed":
            layers = f" and {counted(self.layers, 'layer')}" if self.layers else ""
            return f"{title}: passed; the outputs{layers} agree on {count}"
        if self.status != "differs":
            return f"{title}: {self.status}, by the runtime's doing: {visible(self.details)}"
        lines = [f"{title}: differs, first on sample {self.sample}, counted from 0"]
        for output, (samples, largest) in self.moved.items():
            where = f"{visible(output)} differs on {samples:,} of {count}"
            lines.append(f"  {where}, by up to {format_number(largest, 4)}")
        return "\n".join([*lines, "", self.details, ""])


def check(
    network: Network,
    runtime: Runtime,
    samples: Sequence[Sample],
    answers: Iterable[Answer],
    tolerance: Tolerance,
) -> Verdict:
    """The outputs are those of a whole run. Each op is also given the runtime's inputs to it."""
    network = network.fresh(arithmetic=runtime.arithmetic, expected_runs=2 * len(samples))
    by_op, verdict = network.fresh(), Verdict(runtime.arithmetic, runtime.version)
    try:
        for position, (sample, answer) in enumerate(zip(samples, answers, strict=True)):
            if sample.resets:
                network.reset()
                by_op.reset()
            pairs = zip(network.run_arrays(sample.inputs), answer.outputs, strict=True)
            for at, found in enumerate(tolerance.exceeded(*pair) for pair in pairs):
                if found:
                    name = f"output {at} {network.outputs[at]}"
                    count, largest = verdict.moved.get(name, (0, 0))
                    verdict.moved[name] = count + 1, max(found.largest, largest)
            verdict.samples, verdict.layers = position + 1, len(answer.layers)
            if verdict.sample is None:
                is_local = _any_op_differs(by_op, sample.inputs, answer, tolerance)
                if is_local or verdict.moved:
                    verdict.status, verdict.sample = "differs", position
                    _explain(verdict, _run_of(network, samples, position), answer, tolerance)
    except RuntimeFailedError as error:
        if verdict.sample is None:
            verdict.status = "skipped" if error.is_refusal else "failed"
            verdict.details = str(error)
    except OpError as error:
        verdict.status, verdict.sample = "differs", verdict.samples
        verdict.details = visible(f"The runtime runs it, but motelite stops: {error}")
    return verdict


def _any_op_differs(network: Network, inputs: Arrays, answer: Answer, tolerance: Tolerance) -> bool:
    found = []

    def compare_and_replace(step: Step, _: Arrays, outputs: Arrays) -> None:
        for tensor, ours in zip(step.op.outputs, outputs, strict=True):
            if (theirs := answer.layers.get(tensor)) is not None:
                found.append(tolerance.exceeded(ours, theirs))
                if isinstance(theirs, np.ndarray) and ours.flags.writeable and not found[-1]:
                    ours[...] = theirs.reshape(ours.shape)

    if answer.layers:
        network.observe(inputs, compare_and_replace)
    return any(found)


def _run_of(network: Network, samples: Sequence[Sample], position: int) -> Run:
    start = position
    while network.has_state and start and not samples[start].resets:
        start -= 1
    return Run(network, samples[position].inputs, [each.inputs for each in samples[start:position]])


def _explain(verdict: Verdict, run: Run, answer: Answer, tolerance: Tolerance) -> None:
    ours, graph = record(run), run.network.subgraph
    ends = zip(graph.inputs + graph.outputs, (*run.arrays, *answer.outputs), strict=True)
    dumps = dict(_comparable(ours.values, {**answer.layers, **dict(ends)}))
    findings = compare_layers(ours, dumps, tolerance.relative)
    if findings.differs:
        verdict.details = describe_findings(ours, findings, verdict.runtime)
    if bug := uncopied_bug(run.network, verdict.runtime):
        verdict.details += "\n" + visible(f"TFLM is known to get this wrong: {bug}; {bug.remedy}.")
    if first := next((each for each in findings if each.own_difference), None):
        verdict.op, verdict.causes = max(first.suspects, default=None), first.causes
        if first.activation.value.dtype.kind == "f" and not first.causes:
            verdict.details += "\nIf it is tiny, it is float rounding, which --tolerance can allow."
    elif findings.differs and all(each.origin != "unknown" for each in findings):
        verdict.details += (
            "\nCause: the last bits of floats, which later ops amplify. On the runtime's own "
            "inputs, every op agrees. --tolerance and --lsb say how much to allow."
        )


def _comparable(ours: dict[int, Array], theirs: dict[int, Dump]) -> Iterator[tuple[int, Dump]]:
    for tensor in ours.keys() & theirs.keys():
        own, dump = ours[tensor], theirs[tensor]
        if not isinstance(dump, np.ndarray):
            yield tensor, dump
        elif (dump.size, dump.dtype) == (own.size, own.dtype):
            yield tensor, dump.reshape(own.shape)
