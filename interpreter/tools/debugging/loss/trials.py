"""The samples on which a model is studied, each with the real values that it was made from."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.loss.matching import pair_positions
from motelite.interpreter.tools.debugging.recording import Recording, Run, record
from motelite.interpreter.tools.inputs import Input
from motelite.interpreter.tools.inputs.binding import (
    InputBinding,
    InputOptions,
    bindings_of,
    paired_bindings,
)
from motelite.interpreter.tools.inputs.datasets import DatasetSource, DatasetSpec, name_of
from motelite.interpreter.tools.inputs.streaming import feeds_of
from motelite.interpreter.tools.scoring.dataset_reader import DatasetReader
from motelite.interpreter.tools.scoring.results import Case
from motelite.interpreter.tools.scoring.tasks import Labels, Task, find_task, stated_classes
from motelite.interpreter.values import fits, is_quantized, saturate
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError, located
from motelite.schema.tensor import Array, TensorSpec

Feed = tuple[Arrays, Arrays]  # These are one run's inputs, quantized and real.


class Trial(NamedTuple):
    """It is judged at its last feed. The ones before that build up the state.

    Recording it resets the network.
    """

    feeds: Sequence[Feed]
    case: Case | None = None

    def record(self, network: Network) -> Recording:
        *earlier, last = (quantized for quantized, _ in self.feeds)
        return record(Run(network, last, earlier, owns_network=True))

    def record_original(self, network: Network, original: Network) -> Recording:
        *earlier, last = (original_inputs(network, original, real) for _, real in self.feeds)
        return record(Run(original, last, earlier, owns_network=True))


class DatasetTrials:
    """A dataset, which needs no labels. `task` is None unless it is unambiguous."""

    def __init__(
        self,
        bindings: Sequence[InputBinding],
        source: DatasetSource,
        labels: Labels,
        column: str | None,
    ) -> None:
        self._network, self._name = bindings[0].network, name_of(source)
        classes, self.unreadable = stated_classes(self._network, labels), 0
        self.task: Task | None = None
        self.arguments: dict[str, Any] = {"dataset": source, "options": bindings[0].options}
        self.arguments |= {"labels": labels, "label_column": column}  # `evaluate` takes these.
        with located(self._name):
            self.reader = DatasetReader(source, DatasetSpec(bindings, classes, column, False), None)
            with suppress(InputError):
                self.task = find_task(self._network, self.reader.dataset, classes)

    def __iter__(self) -> Iterator[Trial]:
        errors, has_classes = [], bool(self.task and self.task.name == "classify")
        with located(self._name):
            for cases, groups in self.reader.chunks(lambda label: label, has_classes):
                errors += [f"{case.name}: {case.error}" for case in cases if case.error]
                for cases, (inputs,), are_rows in groups:
                    # A recording's class need not be true of each of its windows.
                    labelled = cases if len(cases) == len(inputs[0].windows) else []
                    trials = trials_of(self._network, inputs, are_rows)
                    for trial, case in zip_longest(trials, labelled):
                        if any(np.isnan(x).any() for _, real in trial.feeds for x in real):
                            errors.append(f"{(case or cases[0]).name}: it has a NaN")
                        else:
                            yield Trial(trial.feeds, case)
        self.unreadable = len(errors)
        if errors:
            warnings.warn(f"{len(errors):,} samples are unreadable; {errors[0]}", stacklevel=2)


def bindings_against(
    network: Network, original: Network | None, options: InputOptions | None
) -> list[InputBinding]:
    """The original decides the pixel range, as a wrong calibration is what is being looked for."""
    bindings = bindings_of(network, options or InputOptions())
    if original:
        for binding, twin in zip(bindings, paired_bindings(bindings, original), strict=True):
            binding.original = twin
    return bindings


def trials_of(network: Network, inputs: Sequence[Input], are_rows: bool) -> list[Trial]:
    """One for each window. A model with state is judged at the last window of a recording."""
    feeds = paired_feeds(inputs)
    return [Trial(feeds)] if network.has_state and not are_rows else [Trial([x]) for x in feeds]


def paired_feeds(inputs: Sequence[Input]) -> list[Feed]:
    return list(zip(feeds_of(inputs), feeds_of(inputs, real=True), strict=True))


def stored_as(target: TensorSpec, real: Array) -> Array:
    """The nearest values that `target` can hold."""
    if is_quantized(target):
        return saturate(target, np.nan_to_num(real).reshape(target.shape))
    with np.errstate(all="ignore"):
        return real.astype(target.dtype).reshape(target.shape)


def original_inputs(network: Network, original: Network, real: Arrays) -> list[Array]:
    ours, theirs = network.entry, original.entry
    positions = pair_positions(theirs.input_positions, ours.input_positions)
    feed = []
    for position, target in enumerate(theirs.inputs):
        source = positions.get(position, position)
        if not fits(target, real[source].shape):
            raise InputError(
                f"{theirs.source} takes {target}, but {ours.source} takes {ours.inputs[source]}"
            )
        feed.append(stored_as(target.with_shape(real[source].shape), real[source]))
    return feed
