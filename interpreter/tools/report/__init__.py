"""A model on one page: whether it is sound, whether it fits, and what quantization cost."""

import base64
import html
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import motelite
from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.debugging import bench
from motelite.interpreter.tools.debugging.export.parameters import fields_of
from motelite.interpreter.tools.debugging.loss.measure import loss_over
from motelite.interpreter.tools.debugging.loss.trials import DatasetTrials, Trial, bindings_against
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.interpreter.tools.device import TARGETS
from motelite.interpreter.tools.device.arena import measure_arena
from motelite.interpreter.tools.device.compiled import source_of
from motelite.interpreter.tools.device.devices import DEVICES
from motelite.interpreter.tools.device.summary import summarize
from motelite.interpreter.tools.inputs.binding import InputOptions
from motelite.interpreter.tools.inputs.conversion import random_values
from motelite.interpreter.tools.inputs.datasets import DatasetSource, name_of
from motelite.interpreter.tools.report.graph import rows_of
from motelite.interpreter.tools.report.ranges import Ranges
from motelite.interpreter.tools.scoring.evaluation import evaluate
from motelite.interpreter.tools.scoring.tasks import Labels
from motelite.interpreter.tools.writing.pages import render
from motelite.interpreter.tools.writing.plots import rendered
from motelite.interpreter.tools.writing.tables import counted
from motelite.schema.errors import InputError, LimitError, MissingExtraError, OpError

_TIMING_SECONDS = 0.3


class Report(NamedTuple):
    html: str

    def __repr__(self) -> str:
        return f"<Report of {len(self.html):,} characters>"

    def _repr_html_(self) -> str:
        """A frame keeps the page's style apart from the notebook's."""
        size = 'width="100%" height="800" style="border: 0"'
        return f'<iframe sandbox {size} srcdoc="{html.escape(self.html)}"></iframe>'


def make_report(
    network: Network | Source,
    dataset: DatasetSource | None = None,
    *,
    against: Network | Source | None = None,
    options: InputOptions | None = None,
    labels: Labels = None,
    label_column: str | None = None,
    task: str | None = None,
) -> Report:
    network, original = as_network(network), None if against is None else as_network(against)
    if dataset is None:
        return report_on(network, [], original, "")
    bindings = bindings_against(network, original, options)
    trials = DatasetTrials(bindings, dataset, labels, label_column)
    return report_on(network, trials, original, Path(name_of(dataset)).name, task=task)


def report_on(
    network: Network, trials: Iterable[Trial], original: Network | None, data: str, **scoring: Any
) -> Report:
    """`data` says where the trials are from, and `scoring` is for `evaluate`."""
    ranges = Ranges(network)
    loss = loss_over(network, original, trials, observer=ranges.add) if original else None
    for trial in () if loss else trials:
        ranges.add(trial)
    if isinstance(trials, DatasetTrials) and trials.unreadable:
        data += f" without its {counted(trials.unreadable, 'unreadable sample')}"
    drawn = (random_values(spec, 0, at).array for at, spec in enumerate(network.inputs))
    run = Run(network, ranges.first.feeds[-1][0] if ranges.first else list(drawn))
    summary = summarize(network, run.arithmetic, limits=network.settings.limits)
    graph, times, parameters = summary.subgraphs[network.entry.subgraph], [], {}
    with suppress(OpError, LimitError):  # A made-up input may be a bad index or divisor.
        parameters = {at: fields_of(layer) for at, layer in record(run).layers.items()}
        timed = network.fresh(expected_runs=10**9)
        latency = bench.time_runs(timed, run.arrays, _TIMING_SECONDS).latency_seconds["p50"]
        times = bench.time_ops(timed, run.arrays, _TIMING_SECONDS, latency)
    page = render(
        "report.html",
        name=Path(summary.source).name,
        original=original and Path(original.model.source).name,
        version=motelite.__version__,
        arithmetic=run.arithmetic,
        data=data,
        signature=network.entry.key if network.signatures[1:] else None,
        summary=summary,
        graph=graph,
        rows=rows_of(graph, network.subgraph.tensors),
        targets=_targets(network),
        seconds={each.index: each.seconds for each in times},
        parameters=parameters,
        ranges=ranges,
        loss=loss and replace(loss, accuracy=None),  # The score heeds the task and the threshold.
        errors={each.activation.tensor: each for each in loss.layers} if loss else {},
        **_score(network, trials, original, scoring),
    )
    return Report(page)


def _targets(network: Network) -> list[dict[str, Any]]:
    @cache
    def compiled(arithmetic: str) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):  # The page lists each target's bugs.
                return source_of(network.fresh(arithmetic=arithmetic, backend="numpy"))
        except (InputError, OpError, LimitError) as error:
            return str(error).replace(f"{network.model.source}: ", "")

    arenas = {x: measure_arena(network, x, limits=network.settings.limits) for x in DEVICES}
    return [{"name": x, "arena": arenas.get(x), "compiled": compiled(TARGETS[x])} for x in TARGETS]


def _score(
    network: Network, trials: Iterable[Trial], original: Network | None, scoring: dict[str, Any]
) -> dict[str, Any]:
    """The task may be in doubt, or matplotlib missing, and the page then says so."""
    found: dict[str, Any] = {"score": None, "plot": None, "why_not": None}
    if isinstance(trials, DatasetTrials) and trials.reader.dataset.labels.width:
        try:
            found["score"] = evaluate(network, **trials.arguments, against=original, **scoring)
            picture = rendered(found["score"].plot(), Path("score.png"))
            found["plot"] = base64.b64encode(picture).decode()
        except (InputError, MissingExtraError) as error:
            found["why_not"] = str(error)
    return found
