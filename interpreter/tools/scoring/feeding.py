"""From a dataset's samples to each network's own tensors. A bad sample is set aside."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import (
    Network,
)
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Sample
from motelite.interpreter.tools.inputs.destination import (
    Destination,
    Input,
    InputOptions,
    clipping_warning,
    destinations_of,
)
from motelite.interpreter.tools.inputs.reading import read_file
from motelite.interpreter.tools.scoring.classifier import Batch, Verdicts
from motelite.interpreter.tools.scoring.results import Prediction
from motelite.schema.errors import InputError, LimitError

_MOST_CAUTIONS = 10


@dataclass
class Chunk:
    """Samples in order. Those without an error are in each network's batches."""

    batches: list[list[Batch]] = field(default_factory=list)
    samples: list[Prediction] = field(default_factory=list)

    def predictions(self, verdicts: Sequence[Verdicts]) -> list[Prediction]:
        each_sample = zip(*verdicts, strict=True)
        return [
            sample if sample.error else sample.with_verdicts(*next(each_sample))
            for sample in self.samples
        ]


class Feeder:
    """Prepares chunks, and keeps what there is to say about how."""

    def __init__(self, networks: Sequence[Network], options: InputOptions) -> None:
        self.destinations = [destinations_of(network, options) for network in networks]
        if len(set(map(len, self.destinations))) > 1:
            raise InputError("the two models take different numbers of inputs")
        self.notes: list[str] = []
        self._clipped: Counter[Destination] = Counter()
        self._values: Counter[Destination] = Counter()
        self._cautions: Counter[str] = Counter()

    def prepare(self, samples: Sequence[Sample], classes: Classes) -> Chunk:
        chunk, usable = Chunk(), {}
        for place, sample in enumerate(samples):
            try:
                if isinstance(sample.content, InputError):
                    raise InputError(str(sample.content))
                chunk.samples.append(Prediction(sample.name, classes.index(sample.label)))
                usable[place] = sample
            except InputError as error:
                chunk.samples.append(Prediction(sample.name, None, error=str(error)))
        read = self._read_together(list(usable.values()))
        if read is None:
            read = []
            for place, sample in usable.items():
                try:
                    read.append(self._read([sample]))
                except (InputError, LimitError) as error:
                    chunk.samples[place] = chunk.samples[place]._replace(error=str(error))
        chunk.batches = [
            _merged([each[at] for each in read]) for at in range(len(self.destinations))
        ]
        return chunk

    def warnings(self) -> list[str]:
        found = [f"{count:,} samples: {caution}" for caution, count in self._cautions.items()]
        for destination, total in self._values.items():
            found += clipping_warning(destination.spec, self._clipped[destination], total)
        return list(dict.fromkeys(found))

    def _read_together(self, samples: Sequence[Sample]) -> list[list[Batch]] | None:
        """Arrays convert far faster in bulk, but one bad sample refuses them all."""
        if not samples or isinstance(samples[0].content, Path):
            return None
        try:
            return [self._read(samples)]
        except InputError:
            return None

    def _read(self, samples: Sequence[Sample]) -> list[Batch]:
        """A batch for each network, from one file or from any number of arrays."""
        first = [_convert(samples, destination) for destination in self.destinations[0]]
        inputs = [first] + [
            [
                _like(given, samples, destination)
                for given, destination in zip(first, destinations, strict=True)
            ]
            for destinations in self.destinations[1:]
        ]
        self._record(samples[0].name, inputs)
        return [
            Batch([each.windows.reshape(len(samples), -1, *each.array.shape) for each in own])
            for own in inputs
        ]

    def _record(self, name: str, inputs: Sequence[Sequence[Input]]) -> None:
        if not self.notes:
            notes = (replace(each, source=f"sample {name}").note for own in inputs for each in own)
            self.notes = list(dict.fromkeys(notes))
        for destinations, own in zip(self.destinations, inputs, strict=True):
            for destination, each in zip(destinations, own, strict=True):
                self._clipped[destination] += each.clipped
                self._values[destination] += each.windows.size
        for caution in {caution for own in inputs for each in own for caution in each.cautions}:
            if caution in self._cautions or len(self._cautions) < _MOST_CAUTIONS:
                self._cautions[caution] += 1


def _convert(samples: Sequence[Sample], destination: Destination) -> Input:
    if isinstance(samples[0].content, Path):
        return read_file(samples[0].content, destination)
    rows = np.array(
        [
            each.content[destination.position]
            for each in samples
            if isinstance(each.content, Sequence)
        ]
    )
    shape = conversion.fitted_shape(destination.spec, rows.shape[1:])
    return conversion.convert(
        destination.spec, rows.reshape(len(rows), *shape), destination.options
    )


def _like(given: Input, samples: Sequence[Sample], destination: Destination) -> Input:
    """The second network's input. The first one's stored integers mean nothing to it."""
    if not given.was_stored or not values.is_quantized(given.spec):
        return _convert(samples, destination)
    real = values.dequantize(given.spec, given.windows)
    shape = conversion.fitted_shape(destination.spec, given.array.shape)
    result = conversion.from_real(destination.spec, real.reshape(len(real), *shape))
    return conversion.after(["the first model's real values"], result)


def _merged(batches: Sequence[Batch]) -> list[Batch]:
    """Neighbours with the same shapes, joined."""
    runs = groupby(batches, lambda batch: [array.shape[1:] for array in batch.inputs])
    return [
        Batch([np.concatenate(each) for each in zip(*(one.inputs for one in run), strict=True)])
        for _, run in runs
    ]
