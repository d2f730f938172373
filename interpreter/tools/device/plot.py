"""A plot of the arena: each buffer as a box, from its first op to its last."""

from typing import TYPE_CHECKING

from motelite.interpreter.graph import op_label
from motelite.interpreter.tools.device.arena import Arena, Placement
from motelite.interpreter.tools.writing.plots import DOTS_PER_INCH, drawable, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TENSOR_COLOUR, _SCRATCH_COLOUR, _LINE_COLOUR = "#a6c8e6", "#f2b880", "#b3261e"
_FONT_POINTS = 7
_LINE_POINTS, _CHARACTER_POINTS = 1.3 * _FONT_POINTS, 0.72 * _FONT_POINTS
_MIN_NAME_LENGTH = 6


def plot_arena(arena: Arena, title: str = "") -> "Figure":
    figure = new_figure(12, 6.5)
    from matplotlib.collections import PolyCollection  # `new_figure` has checked for the extra.

    axes = figure.subplots()
    for label, colour in (("tensor", _TENSOR_COLOUR), ("scratch", _SCRATCH_COLOUR)):
        chosen = [each for each in arena.buffers if (each.tensor is None) == (label == "scratch")]
        if chosen:
            boxes = PolyCollection(list(map(_corners, chosen)), label=label, linewidth=0.4)
            boxes.set(facecolor=colour, edgecolor="#33475b")
            axes.add_collection(boxes)
    first = min((each.first for each in arena.buffers), default=0)
    last = max((each.last for each in arena.buffers), default=0)
    axes.set_xlim(first - 0.5, last + 0.5)
    axes.set_ylim(0, 1.04 * max(arena.activation_bytes, arena.lower_bound, 1))

    bound = f"lower bound: {arena.lower_bound:,} bytes"
    axes.axhline(arena.lower_bound, color=_LINE_COLOUR, linestyle="--", linewidth=1, label=bound)
    if peak := arena.peak:
        label = f"peak: {op_label(peak.subgraph, peak.index)}"
        left, right = peak.step - 0.5, peak.step + 0.5
        axes.axvspan(left, right, color=_LINE_COLOUR, alpha=0.12, zorder=0, label=label)
    calls_subgraphs = any(each.subgraph for each in arena.buffers)
    axes.set_xlabel("step: an op or a call of a subgraph" if calls_subgraphs else "op")
    axes.set_ylabel("offset in the arena, bytes")
    axes.locator_params(integer=True)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    whole = f", in an arena of {arena.sufficient_bytes:,}" if arena.sufficient_bytes else ""
    sizes = f"{arena.activation_bytes:,} bytes of activations{whole}"
    axes.set_title(f"{drawable(title)}: {sizes}" if title else sizes, parse_math=False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.draw_without_rendering()  # This settles the size of the boxes, which labels must fit.
    for buffer in arena.buffers:
        _label(axes, buffer)
    return figure


def _corners(buffer: Placement) -> list[tuple[float, float]]:
    left, right, top = buffer.first - 0.5, buffer.last + 0.5, buffer.offset + buffer.size
    return [(left, buffer.offset), (right, buffer.offset), (right, top), (left, top)]


def _label(axes: "Axes", buffer: Placement) -> None:
    """The tensor's index, and as much of the end of its name as fits along the box."""
    low, _, high, _ = _corners(buffer)
    width, height = (axes.transData.transform(high) - axes.transData.transform(low)) * 72
    across, along = sorted((width / DOTS_PER_INCH, height / DOTS_PER_INCH))
    text = "scratch" if buffer.tensor is None else f"{buffer.tensor} "
    room = int(along / _CHARACTER_POINTS) - len(text)
    if across < _LINE_POINTS or room < 0:
        return
    if buffer.tensor is not None and room >= _MIN_NAME_LENGTH:
        name = drawable(buffer.name)
        text += name if len(name) <= room else "\N{HORIZONTAL ELLIPSIS}" + name[1 - room :]
    axes.text(
        (low[0] + high[0]) / 2,
        (low[1] + high[1]) / 2,
        text.strip(),
        ha="center",
        va="center",
        rotation=90 if height > width else 0,
        fontsize=_FONT_POINTS,
        parse_math=False,
        usetex=False,
        in_layout=False,
    )
