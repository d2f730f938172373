"""The chart of how many times as long as motelite each peer takes."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from benchmarks import markdown
from benchmarks.results import Comparison
from benchmarks.runtimes import PEERS
from motelite.interpreter.tools.writing.files import whole_file
from motelite.interpreter.tools.writing.plots import drawable, new_figure, rendered

# Apart even for colour-blind readers.
_COLOURS = dict(zip(PEERS, ("#0072b2", "#e69f00", "#009e73"), strict=True))
_BAR_HEIGHT = 0.8 / len(PEERS)
_LONGEST_NAME = 40


def draw(comparisons: Sequence[Comparison], machine: str, path: Path) -> None:
    with rc_context({"text.parse_math": False, "font.size": 9}), whole_file(path) as file:
        file.write(rendered(plot(comparisons, machine), path))


def plot(comparisons: Sequence[Comparison], machine: str) -> Figure:
    figure = new_figure(8, 1.5 + 0.55 * len(comparisons))
    axes = figure.subplots()
    for row, comparison in enumerate(comparisons):
        if comparison.seconds is not None:
            _draw_bars(axes, row, comparison)
    _scale(axes, [1 / paired.ratio for each in comparisons for paired in each.peers.values()])
    axes.set_yticks(range(len(comparisons)), list(map(_label, comparisons)))
    axes.set_ylim(len(comparisons) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel(f"The peer's time over motelite's, on a log scale. {drawable(machine)}")
    figure.suptitle("How many times as long as motelite", fontweight="bold", fontsize=11)
    handles = [Patch(color=colour, label=peer) for peer, colour in _COLOURS.items()]
    axes.legend(
        handles=handles,
        ncols=len(PEERS),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        frameon=False,
    )
    return figure


def _draw_bars(axes: Axes, row: int, comparison: Comparison) -> None:
    """Bars start at 1, so a peer that is faster than motelite points left."""
    for place, (peer, colour) in enumerate(_COLOURS.items()):
        y = row + (place - (len(PEERS) - 1) / 2) * _BAR_HEIGHT
        if paired := comparison.peers.get(peer):
            times = 1 / paired.ratio
            axes.barh(y, times - 1, _BAR_HEIGHT * 0.9, left=1, color=colour)
            axes.text(max(times, 1), y, f" {markdown.figure(times)}", va="center", fontsize=8)
        else:
            axes.text(1, y, f" {peer} cannot run it", va="center", fontsize=8, color="dimgrey")


def _scale(axes: Axes, values: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xlim(min([1, *values]) / 1.2, max([4, *values]) * 1.6)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="0.9")
    axes.axvline(1, color="black", linewidth=1)


def _label(comparison: Comparison) -> str:
    name, seconds = drawable(comparison.model), comparison.seconds
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}..."
    return f"{name}\nmotelite {'cannot run it' if seconds is None else markdown.duration(seconds)}"
