"""Reads a dataset's samples into the input tensors of one network, or of two that are compared."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.binding import (
    Input,
    InputBinding,
    RangeCheck,
    paired_bindings,
)
from motelite.interpreter.tools.inputs.datasets import DatasetSource, name_of, open_dataset
from motelite.interpreter.tools.inputs.datasets.samples import DatasetSpec, Label, Sample
from motelite.interpreter.tools.inputs.reading import read_file
from motelite.interpreter.tools.scoring.results import Case
from motelite.schema.errors import InputError, LimitError

_CHUNK_SAMPLES, _CHUNK_VALUES = 1024, 1 << 18
_MAX_FAILED_AT_FIRST = 200  # If none of so many samples can be read, the rest need not be tried.


class Group(NamedTuple):
    """Rows of an array that were converted together, or the windows of one file."""

    cases: list[Case]
    inputs: list[list[Input]]  # Each network's are in graph order.
    are_rows: bool


# Its cases are in the dataset's order, and include the unreadable ones.
Chunk = tuple[list[Case], list[Group]]


class DatasetReader:
    """A sample that cannot be read is kept as a Case with an error, so that the rest still run."""

    def __init__(self, source: DatasetSource, spec: DatasetSpec, other: Network | None) -> None:
        self.spec, self.dataset = spec, open_dataset(source, spec)
        name = name_of(source)
        self.notes = [f"{os.path.basename(name) or name}: {self.dataset.note}"]
        self._bindings = [spec.bindings]
        if other:
            self._bindings.append(paired_bindings(spec.bindings, other))
        self._checks = [list(map(RangeCheck, bindings)) for bindings in self._bindings]
        self._kinds: set[str] = set()

    def chunks(self, parse_label: Callable[[Label], Any], has_classes: bool) -> Iterator[Chunk]:
        """After the last chunk, it refuses a dataset that was heavily clipped."""
        samples, count, first_error = self.dataset.samples(has_classes), 0, None
        values = max(1, sum(binding.spec.size for binding in self.spec.bindings))
        while chunk := list(islice(samples, min(_CHUNK_SAMPLES, _CHUNK_VALUES // values or 1))):
            cases = [_case_of(sample, parse_label) for sample in chunk]
            groups = list(self._groups(chunk, cases))
            count += len(cases)
            first_error = first_error or f"{cases[0].name}: {cases[0].error}"
            if not self._kinds and count >= _MAX_FAILED_AT_FIRST:
                break
            yield cases, groups
        if not count:
            raise InputError("it has no whole sample")
        if not self._kinds:
            raise InputError(f"none of its first {count:,} samples could be used; {first_error}")
        self.spec.bindings[0].options.require_heeded(self._kinds)
        for check in chain(*self._checks):
            check.verify()

    def _groups(self, samples: Sequence[Sample], cases: Sequence[Case]) -> Iterator[Group]:
        """Rows convert far faster together. If one is bad, they are tried singly to find it."""
        usable = [pair for pair in zip(samples, cases, strict=True) if not pair[1].error]
        for shapes, alike in groupby(usable, lambda pair: _shapes(pair[0])):
            pairs = list(alike)
            if shapes and (group := self._read(pairs)):
                yield group
            else:
                yield from filter(None, (self._read([pair]) for pair in pairs))

    def _read(self, pairs: Sequence[tuple[Sample, Case]]) -> Group | None:
        samples, cases = [sample for sample, _ in pairs], [case for _, case in pairs]
        try:
            first = [_convert(samples, each, each.position) for each in self._bindings[0]]
            inputs = [first] + [
                [self._for_other(samples, first[at], each, at) for at, each in enumerate(bindings)]
                for bindings in self._bindings[1:]
            ]
        except (InputError, LimitError) as error:
            if len(cases) == 1:
                cases[0].error = str(error)
            return None
        if not self._kinds:
            named = (replace(each, source=f"sample {cases[0].name}") for each in chain(*inputs))
            self.notes += dict.fromkeys(each.note for each in named)
        self._kinds.update([samples[0].kind, first[0].kind])
        for bindings, checks, own in zip(self._bindings, self._checks, inputs, strict=True):
            for check, each in zip(checks, own, strict=True):
                check.add(each)
            own[:] = [own[at] for at in np.argsort([each.position for each in bindings])]
        cases[0].times = first[0].times
        return Group(cases, inputs, are_rows=not isinstance(samples[0].content, Path))

    def _for_other(
        self, samples: Sequence[Sample], given: Input, binding: InputBinding, position: int
    ) -> Input:
        """The other network gets the same real values, but an image in its own pixel range."""
        if binding.network.model.content == self.spec.bindings[0].network.model.content:
            return given
        if given.image or given.array.size != binding.spec.size:
            return _convert(samples, binding, position)
        shape = conversion.fitted_shape(binding.spec, given.array.shape)
        result = conversion.from_real(binding.spec, given.real.reshape(-1, *shape))
        return conversion.after(["the same real values"], replace(result, times=given.times))


def _case_of(sample: Sample, parse_label: Callable[[Label], Any]) -> Case:
    if isinstance(sample.content, InputError):
        return Case(sample.name, error=str(sample.content))
    try:
        return Case(sample.name, parse_label(sample.label))
    except InputError as error:
        return Case(sample.name, error=str(error))


def _shapes(sample: Sample) -> list[object]:
    arrays = sample.content if isinstance(sample.content, Sequence) else ()
    return [(array.shape, array.dtype) for array in arrays]


def _convert(samples: Sequence[Sample], binding: InputBinding, position: int) -> Input:
    if isinstance(samples[0].content, Path):
        given = read_file(samples[0].content, binding)
        if given.names and len(given.names) > 1:
            raise InputError(f"it holds {len(given.names):,} samples; save those as .npy or CSV")
        return given
    rows = [each.content[position] for each in samples if isinstance(each.content, Sequence)]
    return conversion.convert_samples(np.array(rows), binding)
