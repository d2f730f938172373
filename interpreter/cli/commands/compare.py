"""`motelite compare`: the first layer that differs from another side's, and why."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from motelite.interpreter.cli import layers
from motelite.interpreter.cli.argument_types import file_ending_in, number_from
from motelite.interpreter.cli.input_arguments import input_options, read_and_report
from motelite.interpreter.cli.model_arguments import load_network, other_arithmetic
from motelite.interpreter.cli.paths import files_read
from motelite.interpreter.cli.printing import print_json, print_note
from motelite.interpreter.network import (
    Network,
)
from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE, Difference
from motelite.interpreter.tools.debugging.compare.layers import (
    Finding,
    OtherSide,
    compare_layers,
)
from motelite.interpreter.tools.debugging.compare.report import describe_findings
from motelite.interpreter.tools.debugging.compare.saved import holds_layers, read_saved
from motelite.interpreter.tools.debugging.loss.measure import dataset_trials, loss_over
from motelite.interpreter.tools.debugging.loss.pair import Trial, trials_of
from motelite.interpreter.tools.debugging.loss.tally import LayerError
from motelite.interpreter.tools.debugging.recording import Activation, Recording, record
from motelite.interpreter.tools.inputs import read_inputs
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.pictures import PICTURE_ENDINGS, new_figure, rendered
from motelite.schema.errors import InputError, LimitError

_USUAL_RUNS = 100  # of the other model: one for each layer, or more
_DATASET_ENDINGS = (".npz", ".npy", ".csv", ".tsv", ".txt")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser)
    parser.add_argument(
        "--against",
        required=True,
        metavar="OTHER",
        help="litert or tflm, a trace, a log, a folder of dumps, or another model",
    )
    parser.add_argument(
        "--tolerance",
        type=number_from(0),
        default=DEFAULT_TOLERANCE,
        metavar="SHARE",
        help="for float tensors: of the largest magnitude (%(default)s); integers must be equal",
    )
    group = parser.add_argument_group("against a model, where INPUT may be a dataset")
    group.add_argument("--labels", metavar="FILE", help="the names of the dataset's classes")
    group.add_argument("--label-column", metavar="NAME", help="the column or array that has them")
    group.add_argument(
        "--plot",
        type=file_ending_in(*PICTURE_ENDINGS),
        metavar="FILE",
        help="draw the loss by layer as .png, .svg or .pdf",
    )


def run(args: argparse.Namespace) -> int:
    network = load_network(args)
    arithmetic = other_arithmetic(args)
    if not arithmetic and not holds_layers(args.against):
        return _against_model(args, network)
    if args.plot or args.labels or args.label_column:
        raise InputError("--plot, --labels and --label-column are for comparing against a model")
    if arithmetic:
        return _report(args, record(layers.load_run(args, network)), arithmetic)
    return _against_saved(args, network)


def _against_saved(args: argparse.Namespace, network: Network) -> int:
    saved = read_saved(args.against, network)
    is_chosen = args.inputs or args.seed is not None or args.window is not None
    inputs = None if is_chosen else saved.inputs()
    if inputs:
        print_note(f"running on the input saved in {args.against}")
    return _report(args, record(layers.load_run(args, network, inputs)), saved)


def _report(args: argparse.Namespace, ours: Recording, against: OtherSide) -> int:
    findings = compare_layers(ours, against, args.tolerance)
    if args.json:
        _print_as_json(args, findings)
    else:
        print(describe_findings(ours, findings, args.against))
    return int(any(finding.difference for finding in findings))


def _against_model(args: argparse.Namespace, network: Network) -> int:
    if args.plot:
        new_figure(1, 1)  # so that a missing extra is found before the work
    other, notes = load_network(args, _USUAL_RUNS, model=args.against), list[str]()
    loss = loss_over(_trials(args, network, notes), other, args.tolerance)
    for note in notes:
        print_note(note)
    if args.plot:
        write_files({args.plot: rendered(loss.plot(), args.plot)}, keep=files_read(args))
    if args.json:
        totals = {name: value for name, value in vars(loss).items() if name != "layers"}
        culprit = loss.culprit and {**_as_data(loss.culprit.layer), **vars(loss.culprit)}
        if culprit:
            del culprit["layer"]
        _print_as_json(args, loss.layers, **totals | {"culprit": culprit})
    else:
        print(loss)
    return int(any(each.difference for each in loss.layers))


def _trials(args: argparse.Namespace, network: Network, notes: list[str]) -> Iterator[Trial]:
    """INPUT... as one sample if it can be read so, and otherwise as a dataset."""
    if args.earlier or args.window is not None:
        yield layers.load_trial(args, network)
        return
    source, options, refusal = "".join(args.inputs), input_options(args), None
    is_dataset = len(args.inputs) == 1 and Path(source).is_dir()
    if len(args.inputs) == 1 and Path(source).suffix.lower() in _DATASET_ENDINGS:
        try:
            is_dataset = any(each.names for each in read_inputs(network, [source], options))
        except (InputError, LimitError) as error:
            is_dataset, refusal = Path(source).is_file(), error
    if not is_dataset:
        yield from trials_of(network, read_and_report(args, network))
        return
    try:
        yield from dataset_trials(network, source, options, args.label_column, args.labels, notes)
    except InputError as error:
        if refusal is None or str(refusal) == str(error):
            raise
        raise InputError(f"as one input, {refusal}; as a dataset, {error}") from None


def _print_as_json(
    args: argparse.Namespace, results: Sequence[Finding | LayerError], **more: object
) -> None:
    tensors = [_as_data(result) for result in results]
    first = next((each for each in tensors if each["difference"]), None)
    sides = {"arithmetic": args.arithmetic, "against": args.against}
    print_json(
        {**sides, "equal": first is None, "first_difference": first, "tensors": tensors, **more}
    )


def _as_data(result: Finding | LayerError) -> dict[str, Any]:
    data = result.activation.identity()
    for name, value in vars(result).items():
        if isinstance(value, Difference):
            data[name] = asdict(value)
        elif name != "activation":
            data[name] = value.identity() if isinstance(value, Activation) else value
    return data
