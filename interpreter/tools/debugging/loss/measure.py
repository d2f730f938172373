"""Two passes: every layer's error on all samples, then its effect on those that went most wrong."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from motelite.interpreter.network import Network, Source, as_network, model_of
from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE, difference
from motelite.interpreter.tools.debugging.loss.culprit import diagnose
from motelite.interpreter.tools.debugging.loss.effects import MOST_MIXED_RUNS, Mixer, relative
from motelite.interpreter.tools.debugging.loss.matching import match_layers
from motelite.interpreter.tools.debugging.loss.pair import Trial, stored_as, trials_of
from motelite.interpreter.tools.debugging.loss.report import Loss
from motelite.interpreter.tools.debugging.loss.tally import LayerError, Tally
from motelite.interpreter.tools.debugging.recording import Recording, rerun
from motelite.interpreter.tools.inputs import InputOptions
from motelite.interpreter.tools.inputs.datasets import DatasetSource
from motelite.interpreter.tools.scoring.evaluation import Labels, each_sample
from motelite.interpreter.tools.wiring import last_computation
from motelite.interpreter.tools.writing.notebook import Rows
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_MOST_STUDIED = 32  # samples
# The mixed runs may make this many values in all, counting each op as so many more.
_STUDY_BUDGET, _COST_OF_AN_OP = 200_000_000, 5000


def compare_models(
    ours: Recording, other: Network | Source, tolerance: float = DEFAULT_TOLERANCE
) -> list[LayerError]:
    """Run `other` on the real values of the recording's inputs, and measure each matched layer."""
    return loss_over([Trial.of(ours.run)], as_network(other), tolerance).layers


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
    network = as_network(network)
    trials = dataset_trials(network, dataset, options or InputOptions(), label_column, labels)
    return loss_over(trials, as_network(original), tolerance)


def dataset_trials(
    network: Network,
    dataset: DatasetSource,
    options: InputOptions,
    label_column: str | None,
    labels: Labels,
    notes: list[str] | None = None,
) -> Iterator[Trial]:
    for _, inputs, true_class in each_sample(
        network, dataset, options, label_column, labels, notes
    ):
        yield from trials_of(network, inputs, true_class)


def loss_over(trials: Iterable[Trial], original: Network, tolerance: float) -> Loss:
    """Memory does not grow with the number of trials."""
    survey = _Survey(original, tolerance)
    with np.errstate(all="ignore"):
        for trial in trials:
            survey.add(trial)
        return survey.result()


class _Survey:
    def __init__(self, original: Network, tolerance: float) -> None:
        self._original, self._tolerance = original, tolerance
        self._tallies: dict[int, Tally] = {}  # by our tensor
        self._count = self._tensors = 0
        self._sizes: Array = np.zeros(1)  # summed over the samples, for each part of the output
        self._errors: Array = np.zeros(1)
        self._worst: list[tuple[float, int, Trial]] = []  # a heap
        self._most_studied = 1
        self._verdicts: Counter[str] = Counter()  # how many were judged, and each side got right

    def add(self, trial: Trial) -> None:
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
        if trial.true_class is not None:
            self._judge(mixer, trial.true_class)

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
        judged = self._verdicts["judged"]
        return Loss(
            Rows(layers.values()),
            culprit,
            error,
            self._count,
            len(self._worst) if is_wrong else self._count,
            self._tensors - len(layers),
            self._verdicts["ours"] / judged if judged else None,
            self._verdicts["theirs"] / judged if judged else None,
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
            sources = ours.run.model.source, model_of(self._original).source
            raise InputError("no layer of {} matches one of {}".format(*sources))
        self._tensors = len(ours.activations)
        self._tallies = {
            tensor: Tally(each, matches[tensor])
            for tensor, each in ours.activations.items()
            if tensor in matches
        }
        one_run = sum(each.value.size + _COST_OF_AN_OP for each in theirs.activations.values())
        runs = min(len(matches), MOST_MIXED_RUNS) * (1 + len(ours.run.earlier))
        self._most_studied = min(max(_STUDY_BUDGET // (runs * one_run), 1), _MOST_STUDIED)

    def _mixer(self, ours: Recording, theirs: Recording) -> Mixer:
        return Mixer(ours, theirs, {t: each.match.tensor for t, each in self._tallies.items()})

    def _studied(self) -> Iterator[Mixer]:
        """The worst first. They are run again, so that only one's layers are held at a time."""
        for *_, trial in sorted(self._worst, reverse=True):
            yield self._mixer(*trial.record_both(self._original))

    def _judge(self, mixer: Mixer, true_class: int) -> None:
        """A lone score is a probability after LOGISTIC, and otherwise a logit."""
        op = last_computation(mixer.ours.run.network, 0)
        cut = 0.5 if op and op.name == "LOGISTIC" else 0
        self._verdicts["judged"] += 1
        for side, (scores, *_) in (("ours", mixer.actual), ("theirs", mixer.exact)):
            chosen = scores.argmax() if scores.size > 1 else scores.item() > cut
            self._verdicts[side] += int(chosen) == true_class
