"""Two passes: every layer's error on all samples, then its effect on those that went most wrong."""

import heapq
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE, difference
from motelite.interpreter.tools.debugging.loss.culprit import diagnose
from motelite.interpreter.tools.debugging.loss.effects import MAX_MIXED_RUNS, Mixer, relative
from motelite.interpreter.tools.debugging.loss.matching import match_layers
from motelite.interpreter.tools.debugging.loss.pair import Trial, stored_as, trials_of
from motelite.interpreter.tools.debugging.loss.report import Loss
from motelite.interpreter.tools.debugging.loss.tally import Tally
from motelite.interpreter.tools.debugging.recording import Recording, rerun, subgraph_of
from motelite.interpreter.tools.inputs.binding import (
    InputBinding,
    InputOptions,
    bindings_of,
    paired_bindings,
)
from motelite.interpreter.tools.inputs.datasets import DatasetSource, DatasetSpec, name_of
from motelite.interpreter.tools.scoring.dataset_reader import DatasetReader
from motelite.interpreter.tools.scoring.evaluation import new_evaluation
from motelite.interpreter.tools.scoring.results import Case, Evaluation
from motelite.interpreter.tools.scoring.running import usable
from motelite.interpreter.tools.scoring.tasks import Labels, find_task, stated_classes
from motelite.interpreter.tools.writing.notebook import Rows
from motelite.interpreter.values import dequantize
from motelite.schema.errors import InputError, located
from motelite.schema.tensor import Array

_MAX_STUDIED = 32  # samples
# The mixed runs may make this many values in all, counting each op as this many more.
_STUDY_BUDGET, _COST_OF_AN_OP = 200_000_000, 5000


def measure_loss(
    network: Network | Source,
    original: Network | Source,
    dataset: DatasetSource,
    *,
    options: InputOptions | None = None,
    labels: Labels = None,
    label_column: str | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Loss:
    """What `network` loses against `original`, on a dataset as `evaluate` takes it.

    It need have no labels, so it may be a plain array with a sample in each row.
    """
    networks = [as_network(network), as_network(original)]
    classes = stated_classes(networks[0], labels)
    bindings = bindings_against(networks[0], networks[1], options or InputOptions())
    with located(name_of(dataset)):
        reader = DatasetReader(dataset, DatasetSpec(bindings, classes, label_column, False), None)
        scorer = None
        with suppress(InputError):  # The layers can be compared without knowing the task.
            if (task := find_task(networks[0], reader.dataset, classes)).name == "classify":
                scorer = new_evaluation(task, networks)
        survey, unreadable = _Survey(networks[1], tolerance, scorer), []
        for cases, groups in reader.chunks(lambda label: label, has_classes=bool(scorer)):
            unreadable += [f"{case.name}: {case.error}" for case in cases if case.error]
            for cases, (inputs,), are_rows in groups:
                # A recording's class need not be true of each of its windows.
                labelled = cases if len(cases) == len(inputs[0].windows) else []
                for trial, case in zip_longest(trials_of(networks[0], inputs, are_rows), labelled):
                    survey.add(trial, case)
    if unreadable:
        warnings.warn(f"{len(unreadable):,} samples are unreadable; {unreadable[0]}", stacklevel=2)
    return replace(survey.result(), unreadable=len(unreadable), notes=reader.notes)


def bindings_against(
    network: Network, original: Network, options: InputOptions
) -> list[InputBinding]:
    """The original decides the pixel range, as a wrong calibration is what is being looked for."""
    bindings = bindings_of(network, options)
    for binding, twin in zip(bindings, paired_bindings(bindings, original), strict=True):
        binding.original = twin
    return bindings


def loss_over(trials: Iterable[Trial], original: Network, tolerance: float) -> Loss:
    survey = _Survey(original, tolerance, None)
    for trial in trials:
        survey.add(trial, None)
    return survey.result()


class _Survey:
    """Memory does not grow with the number of samples."""

    def __init__(self, original: Network, tolerance: float, scorer: Evaluation | None) -> None:
        self._original, self._tolerance, self._scorer = original, tolerance, scorer
        self._tallies: dict[int, Tally] = {}  # by our tensor
        self._count = self._tensors = 0
        self._sizes: Array = np.zeros(1)  # summed over the samples, for each part of the output
        self._errors: Array = np.zeros(1)
        self._worst: list[tuple[float, int, Trial]] = []  # a heap
        self._most_studied = 1

    @np.errstate(all="ignore")
    def add(self, trial: Trial, case: Case | None) -> None:
        ours, theirs = trial.record_both(self._original)
        if not self._count:
            self._start(ours, theirs)
        mixer = self._mixer(ours, theirs)
        wanted = {tensor: mixer.wanted(tensor) for tensor in mixer.order}
        stored = {t: stored_as(ours.activations[t].spec, real) for t, real in wanted.items()}
        own = rerun(ours.run, stored).values
        for tensor, real in wanted.items():
            own_values = own.get(tensor) if ours.activations[tensor].layer else stored[tensor]
            self._tallies[tensor].add(
                ours.activations[tensor], real, stored[tensor], own_values, self._tolerance
            )
        errors = mixer.distances(mixer.exact, mixer.actual)
        self._count += 1
        self._sizes, self._errors = self._sizes + mixer.sizes(), self._errors + errors
        heapq.heappush(
            self._worst, (relative(errors, self._sizes / self._count), self._count, trial)
        )
        if len(self._worst) > self._most_studied:
            heapq.heappop(self._worst)
        if self._scorer and case and case.true is not None:
            _score(self._scorer, case, ours, theirs)

    @np.errstate(all="ignore")
    def result(self) -> Loss:
        if not self._count:
            raise InputError("there are no samples to compare the models on")
        error = relative(self._errors, self._sizes) ** 0.5
        differs = any(tally.difference for tally in self._tallies.values())
        is_wrong = error > self._tolerance or (differs and error > 0)
        effects = self._effects() if is_wrong else dict.fromkeys(self._tallies, 0.0)
        layers = {
            tensor: each.result(effects.get(tensor)) for tensor, each in self._tallies.items()
        }
        culprit = None
        if is_wrong and effects:
            worst = max(effects, key=effects.__getitem__)
            if not differs:  # each layer is as near as its type allows, which is not enough
                mixer = next(self._studied())
                found = difference(mixer.found(worst), mixer.wanted(worst), 0)
                layers[worst] = replace(layers[worst], difference=found)
            sizes = self._sizes / self._count
            culprit = diagnose(layers[worst], self._tallies[worst], self._studied(), sizes)
        scorer = self._scorer if self._scorer and self._scorer.evaluated else None
        return Loss(
            Rows(layers.values()),
            culprit,
            error,
            self._count,
            len(self._worst) if is_wrong else self._count,
            self._tensors - len(layers),
            scorer.accuracy if scorer else None,
            scorer.accuracy_against if scorer else None,
        )

    def _effects(self) -> dict[int, float]:
        squares: defaultdict[int, float] = defaultdict(float)
        for mixer in self._studied():
            for tensor, square in mixer.effects(self._sizes / self._count).items():
                squares[tensor] += square
        return {tensor: (total / len(self._worst)) ** 0.5 for tensor, total in squares.items()}

    def _start(self, ours: Recording, theirs: Recording) -> None:
        matches = match_layers(ours, theirs)
        if all(match.layer is None for match in matches.values()):
            sources = ours.run.model.source, self._original.model.source
            raise InputError("no layer of {} matches one of {}".format(*sources))
        self._tensors = len(ours.activations)
        self._tallies = {
            tensor: Tally(each, matches[tensor])
            for tensor, each in ours.activations.items()
            if tensor in matches
        }
        one_run = sum(each.value.size + _COST_OF_AN_OP for each in theirs.activations.values())
        runs = min(len(matches), MAX_MIXED_RUNS) * (1 + len(ours.run.earlier))
        self._most_studied = min(max(_STUDY_BUDGET // (runs * one_run), 1), _MAX_STUDIED)

    def _mixer(self, ours: Recording, theirs: Recording) -> Mixer:
        return Mixer(ours, theirs, {t: each.match.tensor for t, each in self._tallies.items()})

    def _studied(self) -> Iterator[Mixer]:
        """The worst first. They are run again, so that only one's layers are held at a time."""
        for *_, trial in sorted(self._worst, reverse=True):
            yield self._mixer(*trial.record_both(self._original))


def _score(scorer: Evaluation, case: Case, *recordings: Recording) -> None:
    outcomes = []
    for recording, side in zip(recordings, filter(None, (scorer, scorer.against)), strict=True):
        tensor = subgraph_of(recording.run.network).outputs[side.positions[0]]
        output = recording.activations[tensor]
        outcomes.append(usable(dequantize(output.spec, output.value).reshape(1, 1, -1)))
    with suppress(InputError):  # A sample of an unknown class still counts for the layers.
        scorer.add([Case(case.name, scorer.parse_label(case.true))], outcomes)
