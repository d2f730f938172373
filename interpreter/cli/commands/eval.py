"""`motelite eval`: accuracy, figures for each class, and the confusion matrix."""

import argparse
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from motelite import models
from motelite.interpreter.cli.argument_types import file_ending_in
from motelite.interpreter.cli.input_arguments import add_input_options, input_options
from motelite.interpreter.cli.model_arguments import (
    add_model_arguments,
    add_network_arguments,
    is_bundled,
    load_network,
    other_arithmetic,
)
from motelite.interpreter.cli.paths import files_read
from motelite.interpreter.cli.printing import (
    print_json,
    print_line,
    print_note,
    print_table,
    print_warning,
)
from motelite.interpreter.network import (
    Network,
)
from motelite.interpreter.tools.scoring import Evaluation, Prediction, evaluate
from motelite.interpreter.tools.scoring.plot import draw_confusion
from motelite.interpreter.tools.scoring.predictions import write_predictions
from motelite.interpreter.tools.writing.files import whole_file
from motelite.interpreter.tools.writing.pictures import PICTURE_ENDINGS, new_figure, rendered
from motelite.schema.errors import InputError

_MOST_LISTED = 20  # classes across a matrix, or samples in a list


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "dataset",
        nargs="?",
        metavar="DATASET",
        help="an .npz or CSV file, or a folder of class folders; a bundled model has its own",
    )
    add_network_arguments(parser)
    add_input_options(parser)
    parser.add_argument("--labels", metavar="FILE", help="the names of the classes")
    parser.add_argument(
        "--label-column", metavar="NAME|N", help="the column or array that has the true classes"
    )
    parser.add_argument(
        "--against", metavar="ARITHMETIC|MODEL", help="list the samples where this one disagrees"
    )
    parser.add_argument(
        "--keep-state", action="store_true", help="do not reset state between samples"
    )
    parser.add_argument(
        "--predictions",
        type=file_ending_in(".csv", ".txt"),
        metavar="OUT.csv",
        help="save each sample's result",
    )
    parser.add_argument(
        "--plot",
        type=file_ending_in(*PICTURE_ENDINGS),
        metavar="FILE",
        help="draw the confusion matrix: png, svg or pdf",
    )


def run(args: argparse.Namespace) -> int:
    figure = new_figure(1, 1) if args.plot else None  # so that a missing extra is found now
    with ExitStack() as outputs:  # opened first, so that a bad path does not cost a run
        predictions, picture = (
            outputs.enter_context(whole_file(path, files_read(args))) if path else None
            for path in (args.predictions, args.plot)
        )
        result = _evaluate(args, predictions)
        if figure and picture:
            draw_confusion(figure, result)
            picture.write(rendered(figure, args.plot))
    _print_notes(result)
    if args.json:
        _print_as_json(result)
    else:
        _print_classes(result)
        _print_confusion(result)
        _print_totals(result, args.against)
    return 1 if result.disagreements else 0


def _evaluate(args: argparse.Namespace, predictions: BinaryIO | None) -> Evaluation:
    network = load_network(args, expected_runs=None)
    if args.dataset is None and not is_bundled(args, network):
        raise InputError("name a DATASET: an .npz or CSV file, or a folder of class folders")
    dataset = args.dataset or models.dataset_path(args.model)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("evaluating", total=None)

        def observe(so_far: Evaluation, chunk: Sequence[Prediction]) -> None:
            bar.update(task, total=so_far.samples, advance=len(chunk))
            if predictions:
                write_predictions(predictions, so_far, chunk)

        return evaluate(
            network,
            dataset,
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
    for warning in result.warnings:
        print_warning(warning)
    for each in result.first_unreadable[:_MOST_LISTED]:
        print_warning(f"skipped sample {each.sample}: {each.error}")
    if result.unreadable > _MOST_LISTED:
        print_warning(f"skipped {result.unreadable:,} in all; --predictions lists them")


def _class_figures(result: Evaluation) -> list[tuple[int, int, list[float | None]]]:
    """Each class's index, number of samples, and precision, recall and F1."""
    shares = np.column_stack([result.precision, result.recall, result.f1]).tolist()
    support = result.support.tolist()
    return [
        (index, support[index], [None if math.isnan(each) else each for each in shares[index]])
        for index in result.classes_seen
    ]


def _print_as_json(result: Evaluation) -> None:
    classes = [
        {"index": index, "label": result.name_of(index), "samples": samples}
        | dict(zip(("precision", "recall", "f1"), shares, strict=True))
        for index, samples, shares in _class_figures(result)
    ]
    totals = ("samples", "evaluated", "correct", "accuracy", "unreadable")
    fields = {name: getattr(result, name) for name in totals} | {
        "classes": classes,
        "confusion": result.confusion,
        "first_unreadable": [each._asdict() for each in result.first_unreadable],
    }
    if result.accuracy_against is not None:
        fields["accuracy_against"] = result.accuracy_against
        fields["disagreements"] = result.disagreements
        fields["first_disagreements"] = [each._asdict() for each in result.first_disagreements]
    print_json(fields)


def _print_classes(result: Evaluation) -> None:
    rows = [
        [result.name_of(index), samples, *("-" if s is None else f"{s:.3f}" for s in shares)]
        for index, samples, shares in _class_figures(result)
    ]
    print_table(["class", "samples", "precision", "recall", "F1"], rows, left=["class"])
    print_line()


def _print_confusion(result: Evaluation) -> None:
    seen = result.classes_seen
    if len(seen) <= _MOST_LISTED:
        corner = "true \\ predicted"
        rows = [
            [_numbered(result, true), *(count or "." for count in result.confusion[true, seen])]
            for true in seen
        ]
        print_table([corner, *map(str, seen)], rows, left=[corner])
    else:
        mistakes = result.commonest_mistakes(_MOST_LISTED)
        rows = [[*map(result.name_of, pair), result.confusion[pair]] for pair in mistakes]
        print_table(["true", "mistaken for", "samples"], rows, left=["true", "mistaken for"])
    print_line()


def _numbered(result: Evaluation, index: int) -> str:
    return f"{index} {result.name_of(index)}" if result.labels else str(index)


def _print_totals(result: Evaluation, against: str | None) -> None:
    skipped = f"; {result.unreadable:,} unreadable" if result.unreadable else ""
    print_line(
        f"accuracy {result.accuracy:.2%} ({result.correct:,} of {result.evaluated:,}{skipped})"
    )
    if against is None:
        return
    print_line(
        f"{against}: accuracy {result.accuracy_against:.2%}; "
        f"it disagrees on {result.disagreements:,} of {result.evaluated:,}"
    )
    rows = [
        [
            each.sample,
            *(result.name_of(at or 0) for at in (each.true, each.predicted, each.against)),
        ]
        for each in result.first_disagreements[:_MOST_LISTED]
    ]
    if rows:
        headers = ["sample", "true", "predicted", "against"]
        print_table(headers, rows, left=headers)
    if result.disagreements > _MOST_LISTED:
        print_line("--predictions lists them all")
