"""Boxes, a mask or keypoints, and their drawing on the image.

Coordinates are fractions of the image's height and width, from its top left corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter.tools.inputs.binding import SourceImage
from motelite.interpreter.tools.inputs.images import as_rgb
from motelite.interpreter.tools.writing.notebook import brief
from motelite.interpreter.tools.writing.plots import drawable, new_figure
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGER_SIDE = 7  # Sizes are in inches.
_MAX_NAMED = 10  # There are only so many colours.
_LONGEST_NAME = 30
# Bones join these of COCO's 17 points in turn: the face, the shoulders, the hips, and each side.
_CHAINS = ((3, 1, 0, 2, 4), (5, 6), (11, 12), (9, 7, 5, 11, 13, 15), (10, 8, 6, 12, 14, 16))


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
        """The axes run from 0 to 1 each way, as the scene's coordinates do."""
        width, height = self.image.full.size if self.image else (1, 1)
        inches = np.array([width, height]) * _LONGER_SIDE / max(width, height)
        figure = new_figure(*np.maximum(inches, 2))
        axes = figure.add_subplot(xticks=[], yticks=[])
        crop = (*self.image.locate(0, 0), *self.image.locate(1, 1)) if self.image else (0, 0, 1, 1)
        if self.image:
            axes.imshow(as_rgb(self.image.full), extent=(0, 1, 1, 0))
        if crop != (0, 0, 1, 1):
            _outline(axes, *crop, colour="white", style=":")
        if self.mask is not None:
            _draw_mask(axes, self.mask, self.shares or (), crop)
        _draw_boxes(axes, self.detections or ())
        _draw_keypoints(axes, self.keypoints or (), self.threshold or 0)
        axes.set(xlim=(0, 1), ylim=(1, 0), aspect=height / width)
        return figure


def _outline(axes: "Axes", *box: float, colour: str, style: str = "-") -> None:
    top, left, bottom, right = box
    xs, ys = [left, right, right, left, left], [top, top, bottom, bottom, top]
    axes.plot(xs, ys, color=colour, linestyle=style, linewidth=2)


def _caption(label: str, figure: str) -> str:
    return f"{drawable(label)[:_LONGEST_NAME]} {figure}".replace("$", r"\$")


def _draw_boxes(axes: "Axes", detections: Sequence[Detection]) -> None:
    for each in reversed(detections):  # The best ends up on top.
        colour = f"C{each.index % _MAX_NAMED}"
        top, left, bottom, right = np.clip(each.box, 0, 1)
        _outline(axes, top, left, bottom, right, colour=colour)
        caption = axes.annotate(
            _caption(each.label, f"{each.score:.2f}"),
            (left, top),
            (3, -3),
            textcoords="offset points",
            verticalalignment="top",
            color="white",
            bbox={"facecolor": colour, "linewidth": 0, "pad": 3},
        )
        caption.set_in_layout(False)


def _draw_mask(
    axes: "Axes", mask: Array, shares: Sequence[Coverage], crop: Sequence[float]
) -> None:
    """Class 0 is left clear, as it is mostly the background."""
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch

    colours = np.zeros((mask.max() + 1, 4), np.float32)
    for rank, each in enumerate(each for each in shares if each.index):
        colours[each.index] = to_rgba(f"C{rank % _MAX_NAMED}", alpha=0.6)
    top, left, bottom, right = crop
    axes.imshow(colours[mask], extent=(left, right, bottom, top), interpolation="nearest")
    named = shares[:_MAX_NAMED]
    axes.legend(
        [Patch(facecolor=tuple(colours[each.index]), edgecolor="grey") for each in named],
        [_caption(each.label, f"({each.share:.1%})") for each in named],
        loc="upper right",
    )


def _draw_keypoints(axes: "Axes", points: Sequence[Keypoint], threshold: float) -> None:
    """A point that scores below the threshold is hollow, and has no bones."""
    for bone in chain(*map(pairwise, _CHAINS)) if len(points) == 17 else ():
        ends = [points[end] for end in bone]
        if all(end.score >= threshold for end in ends):
            axes.plot([end.x for end in ends], [end.y for end in ends], color="C9", linewidth=2.5)
    for each in points:
        fill = "C1" if each.score >= threshold else "none"
        axes.plot(each.x, each.y, "o", markerfacecolor=fill, markeredgecolor="white")
