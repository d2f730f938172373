"""Verifies a model against the real runtimes, or against a golden file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.differences import Checksum
from motelite.interpreter.tools.debugging.recording import Run
from motelite.interpreter.tools.golden.check import Tolerance, Verdict, check
from motelite.interpreter.tools.golden.files import Golden, read_golden
from motelite.interpreter.tools.golden.runtimes import Answer, Runtime, answers_of, installed
from motelite.interpreter.tools.golden.samples import Sample, layer_tensors
from motelite.interpreter.tools.writing.files import PathLike
from motelite.schema.errors import InputError

DEFAULT_TIMEOUT = 60.0
Progress = Callable[[Sequence[Sample], str], Iterable[Sample]]


@dataclass(frozen=True)
class Verification:
    verdicts: Sequence[Verdict]
    golden: Golden  # It has the answers of each runtime that ran every sample.

    @property
    def passed(self) -> bool:
        return {each.status for each in self.verdicts} - {"skipped"} == {"passed"}

    def __str__(self) -> str:
        lines = list(map(str, self.verdicts))
        if self.golden.model_changed:
            lines.insert(0, "The model has changed since the golden file was recorded.")
        if all(each.status == "skipped" for each in self.verdicts):
            lines.append("No runtime ran the model, so nothing was verified.")
        return "\n".join(lines).rstrip()


def verify(
    network: Network,
    samples: Sequence[Sample],
    wanted: Sequence[str],
    tolerance: Tolerance,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = lambda samples, _: samples,
) -> Verification:
    """A runtime that refuses the model is skipped, unless it is one of the `wanted`."""
    exact, verdicts = set(layer_tensors(network, exact=True)), []
    recorded: dict[Runtime, list[Answer]] = {}

    def recording(runtime: Runtime) -> Iterator[Answer]:
        kept = []
        for answer in answers_of(runtime, network, progress(samples, runtime.arithmetic), timeout):
            layers = {
                n: Checksum.of(np.asarray(answer.layers[n])) for n in exact & {*answer.layers}
            }
            kept.append(Answer(answer.outputs, layers))
            yield answer
        if all(each.arithmetic != runtime.arithmetic for each in recorded):
            recorded[runtime] = kept

    for runtime in installed(wanted):
        verdicts.append(verdict := check(network, runtime, samples, recording(runtime), tolerance))
        if wanted and verdict.status == "skipped":
            verdict.status = "failed"
    return Verification(verdicts, Golden(samples, recorded))


def replay(
    network: Network, golden: Golden, wanted: Sequence[str], tolerance: Tolerance
) -> Verification:
    def checked(answer: Answer) -> Answer:
        """A checksum cannot tell how far apart two tensors are, so `lsb` is for outputs alone."""
        return Answer(answer.outputs, {}) if tolerance.lsb else answer

    held = [each.arithmetic for each in golden.answers]
    if missing := sorted(set(wanted) - set(held)):
        raise InputError(f"the golden file has {', '.join(held)}, and not {', '.join(missing)}")
    verdicts = [
        check(network, runtime, golden.samples, map(checked, answers), tolerance)
        for runtime, answers in golden.answers.items()
        if runtime.arithmetic in (wanted or held)
    ]
    return Verification(verdicts, golden)


def run_of_golden(path: PathLike, network: Network) -> Run:
    """A golden file's runs, for a self-test. The network must give its own runtime's answers.

    If the file lacks that runtime, any other's will do.
    """
    golden, name = read_golden(path, network), Run(network, ()).arithmetic
    samples, own = golden.samples, [each for each in golden.answers if each.arithmetic == name]
    verdicts = (
        check(network, Runtime(name, each.version), samples, golden.answers[each], Tolerance())
        for each in own or golden.answers
    )
    if not any(each.status == "passed" for each in verdicts):
        raise InputError(
            f"{path}: under {name}, the model does not give the recorded answers; see "
            "`motelite verify --golden`, or choose another --arithmetic"
        )
    # The layers of the last run are printed, and `compare` needs no history for a fresh one.
    return Run(network, samples[0].inputs, also_tested=samples[int(not network.has_state) :])
