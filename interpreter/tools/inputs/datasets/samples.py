"""What every kind of dataset has in common."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from motelite.interpreter.tools.inputs.destination import Destination
from motelite.interpreter.tools.inputs.tables import as_number, is_number
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

Item = TypeVar("Item")

# What the column or array of true classes is usually called.
LABEL_WORDS = ("label", "labels", "class", "destination", "destinations", "category", "y")
_CHUNK_SAMPLES, _CHUNK_VALUES = 1024, 1 << 18


class Classes:
    """Finds the class that a dataset means by a name or a number."""

    def __init__(self, count: int, labels: Sequence[str] | None) -> None:
        self.count, self.labels = count, labels
        names = [_key(label) for label in labels or ()]
        self._repeated = {name for name, uses in Counter(names).items() if uses > 1}
        self._by_name = {name: index for index, name in enumerate(names) if name}
        # With classes named 1 to 10, a number cannot also be a position.
        self._names_are_numbers = bool(names) and all(map(is_number, names))

    def index(self, label: str | float) -> int:
        if not isinstance(label, str):
            return self._position(label)
        name = _key(label)
        if name in self._by_name and name not in self._repeated:
            return self._by_name[name]
        if (number := as_number(name)) is not None and not self._names_are_numbers:
            return self._position(number)
        if self.labels is None:
            raise InputError(f"class {label!r} is a name, so the model needs --labels")
        problem = "more than once" if name in self._repeated else "nowhere"
        raise InputError(f"class {label!r} is {problem} in the labels")

    def knows(self, label: str) -> bool:
        try:
            self.index(label)
        except InputError:
            return False
        return True

    def _position(self, number: float) -> int:
        if not 0 <= number < self.count or number % 1:
            hint = "; does the dataset count from 1?" * (number == self.count)
            raise InputError(
                f"class {number:g} is not one of the model's, 0 to {self.count - 1}{hint}"
            )
        return int(number)


def _key(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Wanted:
    """What a dataset is read for."""

    destinations: Sequence[Destination]
    classes: Classes
    label_column: str | None

    @property
    def chunk_size(self) -> int:
        size = sum(destination.spec.size for destination in self.destinations)
        return max(1, min(_CHUNK_SAMPLES, _CHUNK_VALUES // max(size, 1)))


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    label: str | float  # its true class
    content: Path | Sequence[Array] | InputError  # a file, an array for each input, or its fault


@dataclass(frozen=True)
class Dataset:
    count: int
    samples: Iterator[Sample]
    classes: Classes
    note: str  # how it was understood


def chunks_of(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
