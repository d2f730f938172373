"""Two passes: every layer's error on all samples, then its effect on a random part of them."""

import random
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE, difference
from motelite.interpreter.tools.debugging.loss.culprit import find_culprit
from motelite.interpreter.tools.debugging.loss.effects import MAX_MIXED_RUNS, Mixer
from motelite.interpreter.tools.debugging.loss.matching import match_layers
from motelite.interpreter.tools.debugging.loss.output_error import Outputs
from motelite.interpreter.tools.debugging.loss.report import InFloat, Loss
from motelite.interpreter.tools.debugging.loss.study import Study
from motelite.interpreter.tools.debugging.loss.tally import Tally
from motelite.interpreter.tools.debugging.loss.trials import (
    DatasetTrials,
    Trial,
    bindings_against,
    stored_as,
)
from motelite.interpreter.tools.debugging.recording import Recording, rerun
from motelite.interpreter.tools.inputs.binding import InputOptions
from motelite.interpreter.tools.inputs.datasets import DatasetSource
from motelite.interpreter.tools.scoring.evaluation import new_evaluation
from motelite.interpreter.tools.scoring.results import Case, Evaluation
from motelite.interpreter.tools.scoring.running import usable
from motelite.interpreter.tools.scoring.tasks import Labels
from motelite.interpreter.tools.wiring import CONVERSIONS
from motelite.interpreter.tools.writing.notebook import Rows
from motelite.schema.errors import InputError

_MIN_STUDIED, _MAX_STUDIED, _MAX_HISTORY = 24, 256, 100
# Between those, the mixed runs may make this many values, counting each op as this many more.
_STUDY_BUDGET, _COST_OF_AN_OP = 1_000_000_000, 5000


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
    network, original = as_network(network), as_network(original)
    bindings = bindings_against(network, original, options)
    trials = DatasetTrials(bindings, dataset, labels, label_column)
    return loss_over(network, original, trials, tolerance)


@np.errstate(all="ignore")
def loss_over(
    network: Network,
    original: Network,
    trials: Iterable[Trial],
    tolerance: float = DEFAULT_TOLERANCE,
    observer: Callable[[Trial], None] = lambda trial: None,
) -> Loss:
    """Memory does not grow with the number of samples."""
    network, original = network.fresh(), original.fresh()
    survey, scorer = None, _scorer(trials, network)
    for trial in trials:
        observer(trial)
        ours, theirs = trial.record(network), trial.record_original(network, original)
        survey = survey or _Survey(ours, theirs, tolerance)
        _score(scorer, trial.case, *survey.add(trial, ours, theirs))
    if survey is None:
        raise InputError("there are no samples to compare the models on")
    try:
        if scorer:
            scorer.finish()
    except InputError as error:  # The order of the classes is in doubt.
        warnings.warn(f"no score is given: {error}", stacklevel=1)
        scorer = None
    loss = survey.result(scorer and _scorer(trials, network))
    if scorer and scorer.evaluated and scorer.task == "classify":
        loss = replace(loss, accuracy=scorer.accuracy, original_accuracy=scorer.accuracy_against)
    if isinstance(trials, DatasetTrials):
        loss = replace(loss, unreadable=trials.unreadable, notes=trials.reader.notes)
    return loss


class _Survey:
    def __init__(self, ours: Recording, theirs: Recording, tolerance: float) -> None:
        matches = match_layers(ours, theirs)
        if all(match.layer is None for match in matches.values()):
            sources = ours.run.model.source, theirs.run.model.source
            raise InputError("no layer of {} matches one of {}".format(*sources))
        self._mixer, self._tolerance = Mixer(ours, theirs, matches), tolerance
        self._tallies = {x: Tally(ours.activations[x], matches[x]) for x in matches}
        one_run = sum(each.value.size + _COST_OF_AN_OP for each in theirs.activations.values())
        affordable = _STUDY_BUDGET // (min(len(matches), MAX_MIXED_RUNS) * one_run)
        history = min(1 + len(ours.run.earlier), _MAX_HISTORY)
        self._room = max(min(max(affordable, _MIN_STUDIED) // history, _MAX_STUDIED), 2)
        self._studied, self._random = list[Trial](), random.Random(0)

    def add(self, trial: Trial, ours: Recording, theirs: Recording) -> tuple[Outputs, Outputs]:
        """Returns our outputs and the original's."""
        wanted = {}
        for tensor, tally in self._tallies.items():
            match = theirs.activations[tally.match.tensor]
            wanted[tensor] = np.resize(match.real, ours.activations[tensor].value.shape)
        stored = {x: stored_as(ours.activations[x].spec, real) for x, real in wanted.items()}
        own = rerun(ours.run, stored).values
        for tensor, real in wanted.items():
            activation = ours.activations[tensor]
            alone = own.get(tensor) if activation.layer else stored[tensor]
            self._tallies[tensor].add(activation, real, stored[tensor], alone, self._tolerance)
        actual = [ours.activations[tensor].real for tensor in self._mixer.ends]
        exact = [wanted[tensor] for tensor in self._mixer.ends]
        self._mixer.error.add(exact, actual)
        # This is reservoir sampling. The worst samples would make any change look like a gain.
        trial = Trial(trial.feeds[-_MAX_HISTORY:], trial.case)
        if len(self._studied) < self._room:
            self._studied.append(trial)
        elif (at := self._random.randrange(self._mixer.error.samples)) < self._room:
            self._studied[at] = trial
        return actual, exact

    def result(self, scorer: Evaluation | None) -> Loss:
        mixer, error = self._mixer, self._mixer.error
        differs = any(tally.difference for tally in self._tallies.values())
        is_wrong = error.total > self._tolerance or (differs and error.total > 0)
        study = Study(mixer, self._studied) if is_wrong else None
        effects = study.effects if study else dict.fromkeys(self._tallies, 0.0)
        layers = {x: tally.result(effects.get(x)) for x, tally in self._tallies.items()}
        if study and not differs:  # Each layer is as near as its type allows, which is not enough.
            worst = layers[tensor := max(effects, key=effects.__getitem__)]
            found = worst.activation.real
            first = difference(found, worst.match.real.reshape(found.shape), 0)
            layers[tensor] = replace(worst, difference=first)
        return Loss(
            Rows(layers.values()),
            find_culprit(layers, self._tallies, study) if study else None,
            error.total,
            error.samples,
            len(self._studied) if study else error.samples,
            len(mixer.ours.activations) - len(layers),
            _in_float(study, scorer) if study else None,
            error.caveat,
        )


def _in_float(study: Study, scorer: Evaluation | None) -> InFloat | None:
    """It is None if that would leave no op quantized."""
    mixer, span = study.mixer, study.stretch
    others = (mixer.ours.activations[x].layer for x in mixer.order if x not in study.tensors)
    if all(each is None or each.step.op.name in CONVERSIONS for each in others):
        return None
    for trial in study.trials if scorer else ():
        _score(scorer, trial.case, mixer.outputs(trial, *span), mixer.outputs(trial, 0, 0))
    scores = {}
    if scorer and scorer.against and scorer.evaluated:
        name = "r2" if scorer.task == "regress" else "accuracy"
        scores[name] = scorer.metrics[name], scorer.against.metrics[name]
    layers = [mixer.ours.activations[tensor].layer for tensor in study.tensors]
    ops = sorted(x.step.index for x in layers if x and x.step.op.name not in CONVERSIONS)
    steps = [x.step for at, x in mixer.ours.layers.items() if ops and ops[0] <= at <= ops[-1]]
    steps = [x for x in steps if not x.folded and x.op.name not in CONVERSIONS]
    names = [] if any(x.op.subgraphs for x in steps) else [y.name for x in steps for y in x.outputs]
    scores = {"output_error": (study.error_with(*span), study.error), **scores}
    return InFloat(None in layers, [x.index for x in steps], names, scores)


def _scorer(trials: Iterable[Trial], network: Network) -> Evaluation | None:
    """It scores two sets of the network's outputs."""
    with suppress(InputError):
        if isinstance(trials, DatasetTrials) and trials.task and trials.task.name != "anomaly":
            return new_evaluation(trials.task, [network, network])
    return None


def _score(scorer: Evaluation | None, case: Case | None, *sides: Outputs) -> None:
    if scorer and case and case.true is not None:
        # A sample of an unknown class, or with an unmatched output, still counts for the layers.
        with suppress(InputError, IndexError):
            rows = (np.hstack([np.ravel(x[at]) for at in scorer.positions]) for x in sides)
            outcomes = [usable(row.reshape(1, 1, -1)) for row in rows]
            scorer.add([Case(case.name, scorer.parse_label(case.true))], outcomes)
