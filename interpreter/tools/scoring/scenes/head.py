"""One run's outputs, on their way to being read as a Scene."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.binding import SourceImage
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape


@dataclass(frozen=True, eq=False)
class HeadOutputs:
    """One run on an image, and what the user said of how to read it."""

    network: Network
    outputs: Sequence[Array]
    image: SourceImage | None
    label_file: str | os.PathLike[str] | None
    threshold: float | None

    def score_threshold(self, default: float) -> float:
        return default if self.threshold is None else self.threshold

    def position_of(self, wanted: str, fits: Callable[[Shape], bool]) -> int:
        """The first output whose shape fits."""
        for position, output in enumerate(self.outputs):
            if output.size and fits(output.shape):
                return position
        shapes = ", ".join(str(list(output.shape)) for output in self.outputs)
        raise InputError(f"this head needs an output of {wanted}, but the model gives {shapes}")

    def names(self, position: int, count: int, unnamed: str = "class", first: int = 0) -> list[str]:
        """A name for each of an output's `count` classes, which are numbered from `first`."""
        labels = self._labels(position, count) or [""] * count
        return [label or f"{unnamed} {index}" for index, label in enumerate(labels, first)]

    def names_up_to(self, position: int, highest: int) -> list[str]:
        """For a head that does not show how many classes it has, so any number of names will do."""
        if self.label_file is None:
            labels = embedded_labels(self.network, position, None) or []
        else:
            labels = read_labels(self.label_file, None, self.network.settings.limits)
        if 0 < len(labels) <= highest:
            raise InputError(f"there are {len(labels)} labels, but the model found class {highest}")
        return [name or f"class {at}" for at, name in enumerate(labels or [""] * (highest + 1))]

    def _labels(self, position: int, count: int) -> list[str] | None:
        """A detector's file often starts with a name for the background, which is passed over."""
        if self.label_file is None:
            found = embedded_labels(self.network, position, count)
            return found or (embedded_labels(self.network, position, count + 1) or [])[1:] or None
        limits = self.network.settings.limits
        try:
            return read_labels(self.label_file, count, limits)
        except InputError as refusal:
            try:
                first, *others = read_labels(self.label_file, count + 1, limits)
            except InputError:
                raise refusal from None
            if first.casefold().strip("_?") not in ("", "background", "unlabeled"):
                raise
            return others

    def on_image(self, y: float, x: float) -> tuple[float, float]:
        return self.image.locate(y, x) if self.image else (float(y), float(x))
