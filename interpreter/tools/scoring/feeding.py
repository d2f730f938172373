"""From a dataset's samples to each network's own tensors. A bad sample is set aside."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.datasets.samples import Sample, Truth
from motelite.interpreter.tools.inputs.destination import (
    Destination,
    Input,
    InputOptions,
    clipping_warning,
    destinations_of,
    held_in,
)
from motelite.interpreter.tools.inputs.reading import read_file
from motelite.interpreter.tools.scoring.results import Case
from motelite.interpreter.tools.scoring.running import Batch
from motelite.schema.errors import InputError, LimitError

_MOST_CAUTIONS = 10


@dataclass
class Chunk:
    """Samples in order. Those without an error are in each network's batches."""

    cases: list[Case]
    batches: list[list[Batch]]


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

    def prepare(
        self,
        samples: Sequence[Sample],
        truth_of: Callable[[Truth], Any],
        reconstruct: Sequence[bool],
    ) -> Chunk:
        """`reconstruct` says of each network whether its output is to be held against its input."""
        cases, usable = [], []
        for sample in samples:
            try:
                if isinstance(sample.content, InputError):
                    raise InputError(str(sample.content))
                cases.append(Case(sample.name, truth_of(sample.label)))
                usable.append((sample, cases[-1]))
            except InputError as error:
                cases.append(Case(sample.name, error=str(error)))
        batches: list[list[Batch]] = [[] for _ in self.destinations]
        for count, inputs in self._read_all(usable):
            for own, given, with_originals in zip(batches, inputs, reconstruct, strict=True):
                stacked = (count, -1, *given[0].array.shape)
                originals = given[0].real.reshape(stacked) if with_originals else None
                arrays = [each.windows.reshape(count, -1, *each.array.shape) for each in given]
                own.append(Batch(arrays, originals))
        return Chunk(cases, list(map(_merged, batches)))

    def read(self, samples: Sequence[Sample]) -> list[list[Input]]:
        """Each network's inputs, from one file or from any number of arrays."""
        each_input = [_read_alike(samples, twins) for twins in zip(*self.destinations, strict=True)]
        inputs = list(map(list, zip(*each_input, strict=True)))
        self._record(samples[0].name, inputs)
        return inputs

    def warnings(self) -> list[str]:
        found = [f"{count:,} samples: {caution}" for caution, count in self._cautions.items()]
        for destination, total in self._values.items():
            found += clipping_warning(destination.spec, self._clipped[destination], total)
        return list(dict.fromkeys(found))

    def _read_all(
        self, usable: Sequence[tuple[Sample, Case]]
    ) -> Iterator[tuple[int, list[list[Input]]]]:
        """Arrays convert far faster in bulk, but one bad sample refuses them all."""
        for shapes, alike in groupby(usable, lambda pair: _shapes(pair[0])):
            together = list(alike)
            if shapes:
                try:
                    yield len(together), self.read([sample for sample, _ in together])
                    continue
                except InputError:
                    pass
            for sample, case in together:
                try:
                    inputs = self.read([sample])
                except (InputError, LimitError) as error:
                    case.error = str(error)
                else:
                    case.times = inputs[0][0].times
                    yield 1, inputs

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


def _shapes(sample: Sample) -> list[object]:
    arrays = sample.content if isinstance(sample.content, Sequence) else ()
    return [(array.shape, array.dtype) for array in arrays]


def _read_alike(samples: Sequence[Sample], destinations: Sequence[Destination]) -> list[Input]:
    """One input of each network. One of them reads the sample, and the other gets its values."""
    leader = destinations[0]
    if isinstance(samples[0].content, Path) and not leader.options.raw:
        # Pixels have no scale of their own, and only an 8-bit input says which it was made for.
        leader = next(filter(_states_its_range, destinations), leader)
    given = _convert(samples, leader)
    return [given if each is leader else _like(given, samples, each) for each in destinations]


def _states_its_range(destination: Destination) -> bool:
    spec = held_in(destination.spec)
    return values.is_quantized(spec) and spec.dtype.itemsize == 1


def _convert(samples: Sequence[Sample], destination: Destination) -> Input:
    if isinstance(samples[0].content, Path):
        given = read_file(samples[0].content, destination)
        if given.names and len(given.names) > 1:
            raise InputError(f"it holds {len(given.names):,} samples; save those as .npy or CSV")
        return given
    contents = [each.content for each in samples if isinstance(each.content, Sequence)]
    rows = np.array([arrays[destination.position] for arrays in contents])
    return conversion.convert_samples(rows, destination)


def _like(given: Input, samples: Sequence[Sample], destination: Destination) -> Input:
    try:
        shape = conversion.fitted_shape(destination.spec, given.array.shape)
        result = conversion.from_real(destination.spec, given.real.reshape(-1, *shape))
    except InputError:  # such as a picture of another size
        return _convert(samples, destination)
    if str(result.spec) == str(given.spec) and np.array_equal(result.windows, given.windows):
        return given  # so that there is nothing more to note
    return conversion.after(["the same real values"], replace(result, times=given.times))


def _merged(batches: Sequence[Batch]) -> list[Batch]:
    """Neighbours with the same shapes, joined."""
    merged = []
    for _, alike in groupby(batches, lambda batch: [array.shape[1:] for array in batch.inputs]):
        run = list(alike)
        inputs = [np.concatenate(each) for each in zip(*(one.inputs for one in run), strict=True)]
        originals = [one.originals for one in run if one.originals is not None]
        merged.append(Batch(inputs, np.concatenate(originals) if originals else None))
    return merged
