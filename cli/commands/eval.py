"""`motelite eval`: how good a model is at its task, and whether that is good enough."""

import argparse
import math
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from typing import BinaryIO

from motelite import models
from motelite.cli.argument_types import at_least, file_ending_in
from motelite.cli.input_arguments import add_input_options, add_state_arguments, input_options
from motelite.cli.model_arguments import (
    add_model_arguments,
    add_network_arguments,
    is_bundled,
    load_network,
    other_arithmetic,
)
from motelite.cli.paths import add_plot_argument, files_read
from motelite.cli.printing import (
    print_json,
    print_line,
    print_note,
    print_table,
    progress_bar,
)
from motelite.interpreter.network import Network
from motelite.interpreter.tools.scoring.evaluation import TASKS, evaluate
from motelite.interpreter.tools.scoring.predictions import write_predictions
from motelite.interpreter.tools.scoring.requirements import Requirement
from motelite.interpreter.tools.scoring.results import Evaluation, Prediction
from motelite.interpreter.tools.writing.files import whole_file
from motelite.interpreter.tools.writing.plots import new_figure, rendered
from motelite.schema.errors import InputError

_MAX_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "dataset",
        nargs="?",
        metavar="DATASET",
        help="an .npz or CSV file, or a folder of classes; a bundled model has its own",
    )
    add_network_arguments(parser)
    add_input_options(parser)
    add_scoring_arguments(parser)
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="'mae<=0.1'",
        help="a bound to meet, such as accuracy_drop<=1%% with --against; it may be repeated",
    )
    parser.add_argument(
        "--against", metavar="ARITHMETIC|MODEL", help="score this one too, on the same values"
    )
    add_state_arguments(parser)
    parser.add_argument(
        "-o",
        "--predictions",
        "--output",
        type=file_ending_in(".csv", ".txt"),
        metavar="OUT.csv",
        help="save each sample's result, with all its scores",
    )
    add_plot_argument(parser, "the plot that suits the task")


def add_scoring_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--task", choices=TASKS, type=str.lower, help="what the model is for, if that is ambiguous"
    )
    parser.add_argument(
        "--threshold",
        type=at_least(-math.inf),
        metavar="T",
        help="the lowest score that means class 1 of 2, an event, or an anomaly",
    )
    parser.add_argument("--labels", metavar="FILE", help="the names of the classes")
    parser.add_argument(
        "--label-column",
        metavar="NAME|N",
        help="the column or array that holds the labels; several are separated by commas",
    )
    parser.add_argument(
        "--output-tensor", metavar="NAME|N", help="the output to score, if there are several"
    )


def run(args: argparse.Namespace) -> int:
    requirements = list(map(Requirement.of, args.require))
    if args.plot:
        new_figure(1, 1)  # A missing extra is then found before the work.
    with ExitStack() as outputs:  # A bad path is then found before the work too.
        predictions, plot = (
            outputs.enter_context(whole_file(path, files_read(args))) if path else None
            for path in (args.predictions, args.plot)
        )
        result = _evaluate(args, predictions)
        if plot:
            plot.write(rendered(result.plot(), args.plot))
    failures = result.failures(*requirements)
    _print_notes(result)
    if args.json:
        _print_as_json(result, failures)
    else:
        _print_figures(result)
        _print_against(result, args.against)
        for failure in failures:
            print_line(f"FAILED: {failure}")
    allows_a_drop = any(each.metric.endswith("_drop") for each in requirements)
    return 1 if failures or (result.disagreements and not allows_a_drop) else 0


def _evaluate(args: argparse.Namespace, predictions: BinaryIO | None) -> Evaluation:
    network = load_network(args, expected_runs=None)
    if args.dataset is None and not is_bundled(args, network):
        raise InputError("name a DATASET: an .npz or CSV file, or a folder of classes")
    dataset = args.dataset or models.dataset_path(args.model)
    with progress_bar("evaluating") as update:

        def observe(so_far: Evaluation, chunk: Sequence[Prediction]) -> None:
            update(so_far.evaluated + so_far.unreadable, so_far.samples)
            if predictions:
                write_predictions(predictions, so_far, chunk)

        return evaluate(
            network,
            dataset,
            task=args.task,
            threshold=args.threshold,
            output=args.output_tensor,
            labels=args.labels,
            label_column=args.label_column,
            options=input_options(args),
            against=_second_network(args),
            keep_state=args.keep_state,
            observer=observe,
        )


def _second_network(args: argparse.Namespace) -> Network | None:
    if args.against is None:
        return None
    if arithmetic := other_arithmetic(args):
        return load_network(args, expected_runs=None, arithmetic=arithmetic)
    return load_network(args, expected_runs=None, model=args.against)


def _print_notes(result: Evaluation) -> None:
    for note in result.notes:
        print_note(note)
    for each in result.first_unreadable[:_MAX_LISTED]:
        warnings.warn(f"skipped sample {each.sample}: {each.error}", stacklevel=1)
    if result.unreadable > _MAX_LISTED:
        warnings.warn(f"skipped {result.unreadable:,} in all; see --predictions", stacklevel=1)


def _print_as_json(result: Evaluation, failures: Sequence[str]) -> None:
    totals = ("task", "samples", "evaluated", "unreadable", "failed", "metrics")
    fields = {name: getattr(result, name) for name in totals} | result.details()
    fields["failures"] = failures
    fields["first_unreadable"] = [each._asdict() for each in result.first_unreadable]
    if result.against:
        fields["metrics_against"] = result.against.metrics
        fields["disagreements"] = result.disagreements
        fields["first_disagreements"] = [each._asdict() for each in result.first_disagreements]
    print_json(fields)


def _print_figures(result: Evaluation) -> None:
    for table in result.tables():
        print_table(table.headers, table.rows, table.left)
        print_line()
    for line in (*result.remarks(), result.headline()):
        print_line(line)


def _print_against(result: Evaluation, name: str) -> None:
    if result.against is None:
        return
    disagrees = f"; it disagrees on {result.disagreements:,} of {result.evaluated:,}"
    has_verdicts = result.task == "classify" or result.disagreements
    print_line(f"{name}: {result.against.summary()}{disagrees if has_verdicts else ''}")
    rows = [
        [
            each.sample,
            *(
                result.name_of(at) if isinstance(at, int) else "-"
                for at in (each.true, each.predicted, each.against)
            ),
        ]
        for each in result.first_disagreements[:_MAX_LISTED]
    ]
    if rows:
        headers = ["sample", "true", "predicted", "against"]
        print_table(headers, rows, left=headers)
    if result.disagreements > _MAX_LISTED:
        print_line("--predictions lists them all")
