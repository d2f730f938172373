"""A head's outputs, and what they are read as.

Coordinates are fractions of the image's height and width, from its top left corner.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.binding import SourceImage
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.interpreter.tools.writing.notebook import brief
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Detection:
    index: int
    label: str
    score: float
    box: tuple[float, float, float, float]  # It is (top, left, bottom, right).


@dataclass(frozen=True)
class Coverage:
    """How much of a mask one class covers."""

    index: int
    label: str
    share: float


@dataclass(frozen=True)
class Keypoint:
    index: int
    label: str
    score: float
    y: float
    x: float


@brief(rows=lambda scene: scene.detections or scene.keypoints or scene.shares or ())
@dataclass(frozen=True, eq=False)
class Scene:
    """A head fills in its own kind of result, and leaves the others None."""

    image: SourceImage | None
    threshold: float | None = None
    detections: Sequence[Detection] | None = None  # The best is first.
    keypoints: Sequence[Keypoint] | None = None
    shares: Sequence[Coverage] | None = None  # The largest is first.
    mask: Array | None = None  # It has a class for each pixel of the crop.

    def plot(self) -> "Figure":
        from motelite.interpreter.tools.scoring.scenes.plot import plot_scene

        return plot_scene(self)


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

    def names(self, position: int, count: int, unnamed: str = "class") -> list[str]:
        """A name for each of an output's `count` classes."""
        labels = self.labels(position, count) or [""] * count
        return [label or f"{unnamed} {index}" for index, label in enumerate(labels)]

    def names_up_to(self, position: int, highest: int) -> list[str]:
        """For a head that does not show how many classes it has, so any number of names will do."""
        if self.label_file is None:
            labels = embedded_labels(self.network, position, None) or []
        else:
            labels = read_labels(self.label_file, None, self.network.settings.limits)
        if 0 < len(labels) <= highest:
            raise InputError(f"there are {len(labels)} labels, but the model found class {highest}")
        return [name or f"class {at}" for at, name in enumerate(labels or [""] * (highest + 1))]

    def labels(self, position: int, count: int) -> list[str] | None:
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
        """From fractions of the model's input, which may have been cropped."""
        if self.image is None:
            return float(y), float(x)
        left, top, right, bottom = self.image.crop
        width, height = self.image.full.size
        return float(top + y * (bottom - top)) / height, float(left + x * (right - left)) / width
