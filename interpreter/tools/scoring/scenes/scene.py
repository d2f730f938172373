"""A head's outputs, and what they are read as.

Places are shares of the photo's height and width, from its top left corner.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from motelite.interpreter.network import Network, settings_of
from motelite.interpreter.tools.inputs.destination import Photo
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.interpreter.tools.writing.notebook import brief
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Detection:
    index: int  # of its class
    label: str
    score: float
    box: tuple[float, float, float, float]  # top, left, bottom, right


@dataclass(frozen=True)
class Share:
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

    photo: Photo | None
    threshold: float | None = None  # the least score that counts
    detections: Sequence[Detection] | None = None  # best first
    keypoints: Sequence[Keypoint] | None = None
    shares: Sequence[Share] | None = None  # largest first
    mask: Array | None = None  # the class of each pixel in the part of the photo that was shown

    def plot(self) -> "Figure":
        from motelite.interpreter.tools.scoring.scenes.plot import plot_scene  # it imports this

        return plot_scene(self)


@dataclass(frozen=True, eq=False)
class Sighting:
    """One run on a picture, and what the user said of how to read it."""

    network: Network
    outputs: Sequence[Array]  # real values
    photo: Photo | None
    label_file: str | os.PathLike[str] | None
    threshold: float | None

    def least_score(self, default: float) -> float:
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

    def labels(self, position: int, count: int) -> list[str] | None:
        """A detector's file often starts with a name for the background, which is passed over."""
        if self.label_file is None:
            found = embedded_labels(self.network, position, count)
            return found or (embedded_labels(self.network, position, count + 1) or [])[1:] or None
        limits = settings_of(self.network).limits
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

    def on_photo(self, y: float, x: float) -> tuple[float, float]:
        """From shares of the model's input, which may have been cropped."""
        if self.photo is None:
            return float(y), float(x)
        left, top, right, bottom = self.photo.shown
        width, height = self.photo.image.size
        return float(top + y * (bottom - top)) / height, float(left + x * (right - left)) / width
