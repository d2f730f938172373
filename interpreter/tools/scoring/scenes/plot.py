"""A scene, drawn on its image."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter.tools.inputs.binding import Region
from motelite.interpreter.tools.inputs.images import as_rgb
from motelite.interpreter.tools.scoring.scenes.keypoints import BODY, BONES
from motelite.interpreter.tools.scoring.scenes.scene import Coverage, Detection, Keypoint, Scene
from motelite.interpreter.tools.writing.plots import drawable, new_figure
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGER_SIDE = 7  # Sizes are in inches.
_MOST_NAMED = 10  # There are only so many colours.
_LONGEST_NAME = 30
_MASK_OPACITY = 0.6


def plot_scene(scene: Scene) -> "Figure":
    """The axes run from 0 to 1 each way, as the scene's coordinates do."""
    width, height = scene.image.full.size if scene.image else (1, 1)
    inches = np.array([width, height]) * _LONGER_SIDE / max(width, height)
    figure = new_figure(*np.maximum(inches, 2))
    axes = figure.add_subplot(xticks=[], yticks=[])
    crop = _as_fractions(scene.image.crop, width, height) if scene.image else (0, 0, 1, 1)
    if scene.image:
        axes.imshow(as_rgb(scene.image.full), extent=(0, 1, 1, 0))
    if crop != (0, 0, 1, 1):
        _outline(axes, *crop, colour="white", style=":")
    if scene.mask is not None:
        _draw_mask(axes, scene.mask, scene.shares or (), crop)
    _draw_boxes(axes, scene.detections or ())
    _draw_keypoints(axes, scene.keypoints or (), scene.threshold or 0)
    axes.set(xlim=(0, 1), ylim=(1, 0), aspect=height / width)
    return figure


def _as_fractions(part: Region, width: int, height: int) -> tuple[float, ...]:
    left, top, right, bottom = part
    return top / height, left / width, bottom / height, right / width


def _outline(axes: "Axes", *box: float, colour: str, style: str = "-") -> None:
    top, left, bottom, right = box
    xs, ys = [left, right, right, left, left], [top, top, bottom, bottom, top]
    axes.plot(xs, ys, color=colour, linestyle=style, linewidth=2)


def _caption(label: str, figure: str) -> str:
    return f"{drawable(label)[:_LONGEST_NAME]} {figure}"


def _draw_boxes(axes: "Axes", detections: Sequence[Detection]) -> None:
    for each in reversed(detections):  # The best ends up on top.
        colour = f"C{each.index % _MOST_NAMED}"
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
            parse_math=False,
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
        colours[each.index] = to_rgba(f"C{rank % _MOST_NAMED}", _MASK_OPACITY)
    top, left, bottom, right = crop
    axes.imshow(colours[mask], extent=(left, right, bottom, top), interpolation="nearest")
    named = shares[:_MOST_NAMED]
    legend = axes.legend(
        [Patch(facecolor=tuple(colours[each.index]), edgecolor="grey") for each in named],
        [_caption(each.label, f"({each.share:.1%})") for each in named],
        loc="upper right",
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_keypoints(axes: "Axes", points: Sequence[Keypoint], threshold: float) -> None:
    """A point that scores below the threshold is hollow, and has no bones."""
    for bone in BONES if len(points) == len(BODY) else ():
        ends = [points[end] for end in bone]
        if all(end.score >= threshold for end in ends):
            axes.plot([end.x for end in ends], [end.y for end in ends], color="C9", linewidth=2.5)
    for each in points:
        fill = "C1" if each.score >= threshold else "none"
        axes.plot(each.x, each.y, "o", markerfacecolor=fill, markeredgecolor="white")
