"""The panels of an evaluation's plot, and a model's outputs along a recording."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from motelite.interpreter.tools.scoring.events import EventErrors, Events
from motelite.interpreter.tools.scoring.outputs import Output
from motelite.interpreter.tools.scoring.results import WORST, Evaluation
from motelite.interpreter.tools.writing.plots import drawable, new_figure
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_INCHES = 4.2
_MAX_NAMED_CLASSES, _MAX_NAME, _MAX_LINES, _BINS = 40, 24, 8, 50


def plot_windows(output: Output, times: Array | None, events: Events | None) -> "Figure":
    """A series for each of an output's values, or for those that rise highest."""
    figure = new_figure(2.4 * _PANEL_INCHES, _PANEL_INCHES)
    axes = figure.add_subplot(xlabel="sample" if times is None else "seconds")
    rows = output.real.reshape(len(output.real), -1).real
    across = np.arange(len(rows)) if times is None else times
    axes.locator_params(axis="x", integer=times is None)
    # Samples that have no times are unrelated, so no line joins them.
    style = "o" if times is None else ".-" if len(rows) < 100 else "-"
    lines, names = [], []
    for at in sorted(np.argsort(-rows.max(axis=0).astype(float), kind="stable")[:_MAX_LINES]):
        lines += axes.plot(across, rows[:, at], style, markersize=4)
        names.append(label((output.labels[at] if output.labels else "") or f"[{at}]"))
    axes.set_title(f"{label(output.name)}: {events}" if events else label(output.name))
    if events:
        for event in events.found:
            axes.axvspan(event.time, event.end, color="gold", alpha=0.4, zorder=0)
        axes.axhline(events.threshold, color="grey", linestyle="--", linewidth=1)
    if rows.shape[1] > 1 or output.labels:
        figure.legend(lines, names, loc="outside right upper")
    return figure


def panels(count: int, classes: int = 2) -> tuple["Figure", list["Axes"]]:
    side, across = _PANEL_INCHES + 0.25 * min(classes - 2, _MAX_NAMED_CLASSES), min(count, 3)
    down = -(-count // across)
    figure = new_figure(across * (side + 0.7), down * side)
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def label(name: str) -> str:
    return drawable(name)[:_MAX_NAME].replace("$", r"\$")


def draw_confusion(axes: "Axes", counts: Array, names: Sequence[str], title: str) -> None:
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.set(title=title, xlabel="predicted", ylabel="true")
    shading = axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    axes.figure.colorbar(shading, label="fraction of the true class", shrink=0.8)
    ticks = range(0, len(names), -(-len(names) // _MAX_NAMED_CLASSES))
    texts = [label(names[at]) for at in ticks]
    axes.set_xticks(ticks, texts, rotation=90 if max(map(len, texts)) > 2 else 0)
    axes.set_yticks(ticks, texts)
    for row, column in np.argwhere(counts) if len(ticks) == len(names) else ():
        color = "white" if fractions[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=color, size=8)


def draw_roc(axes: "Axes", result: Evaluation) -> None:
    metrics = result.metrics
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=1)
    for name, side in result.sides.items():
        if roc := side.roc:
            text = f"AUC {roc.area():.4f}, {label(name)}"
            axes.plot(roc.false_positive_rates, roc.true_positive_rates, label=text)
    if not np.isnan(threshold := metrics["threshold"]):
        point = metrics["false_positive_rate"], metrics["recall"]
        axes.plot(*point, "ko", label=f"threshold {threshold:.4g}")
    axes.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")


def draw_event_errors(axes: "Axes", errors: EventErrors) -> None:
    for place, name, unit, colour in (
        (axes, "false_accepts_per_hour", "false accepts an hour", "C3"),
        (axes.twinx(), "miss_rate", "miss rate", "C0"),
    ):
        rates = [row[name] for row in errors.rows()]
        place.plot(errors.thresholds, rates, ".-", color=colour, clip_on=False)
        place.set_ylabel(unit, color=colour)
        place.set_ylim(0, 1 if name == "miss_rate" else None)
    title = f"{errors.positives:,} events; {errors.seconds / 60:,.1f} minutes without"
    axes.set(title=title, xlabel="threshold")


def draw_anomaly_scores(
    axes: "Axes", scores: Sequence[ArrayLike], name: str, threshold: float
) -> None:
    by_class = [each[np.abs(each) < WORST] for each in map(np.array, scores)]
    pooled = np.concatenate(by_class)
    # Errors often run over several powers of ten.
    is_spread = pooled.size and 0 < 30 * pooled.min() < pooled.max()
    bins = np.histogram_bin_edges(pooled, _BINS)
    bins = np.geomspace(pooled.min(), pooled.max(), _BINS + 1) if is_spread else bins
    for each, kind, colour in zip(by_class, ("normal", "anomaly"), ("C0", "C3"), strict=True):
        axes.hist(each, bins.tolist(), alpha=0.6, color=colour, label=f"{kind} ({len(each):,})")
    if not np.isnan(threshold):
        axes.axvline(threshold, color="black", linestyle="--", label=f"threshold {threshold:.4g}")
    axes.set(xlabel=name, ylabel="samples", xscale="log" if is_spread else "linear")
    axes.legend()
