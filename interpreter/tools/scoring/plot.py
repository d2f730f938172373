"""The plot that suits each task, and a model's outputs along a recording."""

from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter.tools.scoring.anomalies import AnomalyDetection
from motelite.interpreter.tools.scoring.classification import Classification
from motelite.interpreter.tools.scoring.event_errors import EventErrors
from motelite.interpreter.tools.scoring.events import Events
from motelite.interpreter.tools.scoring.outputs import Output
from motelite.interpreter.tools.scoring.regression import MOST_PLOTTED, Regression
from motelite.interpreter.tools.scoring.results import Evaluation, shown
from motelite.interpreter.tools.scoring.roc import WORST
from motelite.interpreter.tools.writing.plots import drawable, new_figure
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_INCHES = 4.2
_MOST_NAMED_CLASSES = 40
_LONGEST_NAME = 24
_MOST_LINES = 8
_BINS = 50
_SECOND = "second model"


def plot_evaluation(result: Evaluation) -> "Figure":
    if isinstance(result, Classification):
        return _plot_classes(result)
    if isinstance(result, Regression):
        return _plot_values(result)
    assert isinstance(result, AnomalyDetection)
    figure, panels = _panels(2 if result.roc else 1)
    _draw_scores(panels[0], result)
    if result.roc:
        _draw_roc(panels[1], result)
    return figure


def plot_windows(output: Output, times: Array | None, events: Events | None) -> "Figure":
    """A line for each value of an output, or for those that rise highest."""
    figure = new_figure(2.4 * _PANEL_INCHES, _PANEL_INCHES)
    axes = figure.add_subplot(xlabel="sample" if times is None else "seconds")
    rows = output.real.reshape(len(output.real), -1).real
    across = np.arange(len(rows)) if times is None else times
    axes.locator_params(axis="x", integer=times is None)
    for at in sorted(np.argsort(-rows.max(axis=0).astype(float), kind="stable")[:_MOST_LINES]):
        name = (output.labels[at] if output.labels else "") or f"[{at}]"
        axes.plot(across, rows[:, at], marker="." if len(rows) < 100 else "", label=_label(name))
    title = _label(output.name)
    if events:
        for event in events.found:
            axes.axvspan(event.time, event.end, color="gold", alpha=0.4, zorder=0)
        axes.axhline(events.threshold, color="grey", linestyle="--", linewidth=1)
        title += f": {events}"
    axes.set_title(title)
    if rows.shape[1] > 1 or output.labels:
        # matplotlib would drop a label such as _noise_ if it collected them itself.
        lines = axes.get_lines()[: min(rows.shape[1], _MOST_LINES)]
        figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside right upper")
    return figure


def _panels(count: int, side: float = _PANEL_INCHES) -> tuple["Figure", list["Axes"]]:
    across = min(count, 3)
    down = -(-count // across)
    figure = new_figure(across * (side + 0.7), down * side)
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def _label(name: str) -> str:
    return drawable(name)[:_LONGEST_NAME].replace("$", r"\$")


def _plot_classes(result: Classification) -> "Figure":
    seen = result.classes_seen
    count = 1 + bool(result.roc) + bool(result.events)
    figure, panels = _panels(count, _PANEL_INCHES + 0.25 * min(len(seen) - 2, _MOST_NAMED_CLASSES))
    _draw_confusion(figure, panels[0], result)
    if result.roc:
        _draw_roc(panels[1], result)
    if result.events:
        _draw_event_errors(panels[-1], result.events)
    return figure


def _draw_confusion(figure: "Figure", axes: "Axes", result: Classification) -> None:
    seen = result.classes_seen
    counts = result.confusion[np.ix_(seen, seen)]
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.set(xlabel="predicted", ylabel="true")
    axes.set_title(f"accuracy {result.accuracy:.2%} on {result.evaluated:,} samples")
    shading = axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(shading, label="fraction of the true class", shrink=0.8)
    named = range(0, len(seen), -(-len(seen) // _MOST_NAMED_CLASSES))
    names = [_label(result.name_of(seen[at])) for at in named]
    axes.set_xticks(named, names, rotation=90 * (max(map(len, names)) > 2))
    axes.set_yticks(named, names)
    for row, column in np.argwhere(counts) if len(named) == len(seen) else ():
        color = "white" if fractions[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=color, size=8)


def _draw_roc(axes: "Axes", result: Classification | AnomalyDetection) -> None:
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=1)
    for each, name in ((result, ""), (result.against, f"{_SECOND}: ")):
        if each and (roc := each.roc):
            label = f"{name}AUC {roc.area():.4f}"
            axes.plot(roc.false_positive_rates, roc.true_positive_rates, label=label)
    metrics = result.metrics
    if not np.isnan(threshold := metrics["threshold"]):
        point = metrics["false_positive_rate"], metrics["recall"]
        axes.plot(*point, "ko", label=f"threshold {threshold:.4g}")
    axes.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")


def _draw_event_errors(axes: "Axes", errors: EventErrors) -> None:
    rows = errors.rows()
    for place, name, unit, colour in (
        (axes, "false_accepts_per_hour", "false accepts an hour", "C3"),
        (axes.twinx(), "miss_rate", "miss rate", "C0"),
    ):
        place.plot(
            errors.thresholds, [row[name] for row in rows], ".-", color=colour, clip_on=False
        )
        place.set_ylabel(unit, color=colour)
        place.set_ylim(0, 1 if name == "miss_rate" else None)
    title = f"{errors.positives:,} events; {errors.seconds / 60:,.1f} minutes without"
    axes.set(title=title, xlabel="threshold")


def _plot_values(result: Regression) -> "Figure":
    plotted = result.by_value[:MOST_PLOTTED]
    figure, panels = _panels(len(plotted))
    for at, (axes, figures) in enumerate(zip(panels, plotted, strict=True)):
        for each, name in ((result, "model"), (result.against, _SECOND)):
            if each:
                true, predicted = np.array(each.points)[:, :, at].T
                axes.scatter(true, predicted, 14, alpha=0.6, linewidths=0, label=name)
        axes.axline((true[0], true[0]), slope=1, color="grey", linestyle=":", linewidth=1)
        name = _label(figures["truth"] or figures["output"])
        axes.set_title(f"{name}: MAE {shown(figures['mae'])}, R² {shown(figures['r2'])}")
        axes.set(xlabel="true", ylabel="predicted")
    if result.against:
        panels[0].legend(loc="upper left")
    return figure


def _draw_scores(axes: "Axes", result: AnomalyDetection) -> None:
    by_class = [scores[np.abs(scores) < WORST] for scores in map(result.scores.of_class, (0, 1))]
    pooled = np.concatenate(by_class)
    # Errors often run over several powers of ten.
    is_spread = pooled.size and 0 < 30 * pooled.min() < pooled.max()
    bins = np.histogram_bin_edges(np.log(pooled) if is_spread else pooled, _BINS)
    bins = np.geomspace(pooled.min(), pooled.max(), _BINS + 1) if is_spread else bins
    for index, scores in enumerate(by_class):
        label = f"{result.name_of(index)} ({len(scores):,})"
        axes.hist(scores, bins.tolist(), alpha=0.6, color=("C0", "C3")[index], label=label)
    if not np.isnan(threshold := result.metrics["threshold"]):
        axes.axvline(threshold, color="black", linestyle="--", label=f"threshold {threshold:.4g}")
    axes.set(xlabel=result.score_name, ylabel="samples", xscale="log" if is_spread else "linear")
    axes.legend()
