"""`motelite compare`: the first layer that differs from another side's, and why."""

import argparse

from motelite.cli import layers
from motelite.cli.comparison_json import print_comparison
from motelite.cli.model_arguments import load_network, other_arithmetic
from motelite.cli.paths import add_plot_argument
from motelite.cli.printing import print_line, print_note, progress
from motelite.cli.quantization_loss import against_model
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.layers import (
    OtherSide,
    compare_layers,
    first_differing_sample,
)
from motelite.interpreter.tools.debugging.compare.report import describe_findings
from motelite.interpreter.tools.debugging.compare.saved import holds_layers, read_saved
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.schema.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser)
    parser.add_argument(
        "--against",
        required=True,
        metavar="OTHER",
        help="an arithmetic such as tflm, a trace, a log, a folder of dumps, or another model",
    )
    layers.add_tolerance_argument(parser)
    group = parser.add_argument_group("against a model, where INPUT may be a dataset")
    group.add_argument("--labels", metavar="FILE", help="the names of the dataset's classes")
    group.add_argument("--label-column", metavar="NAME", help="the column or array that has them")
    add_plot_argument(parser, "the loss by layer against a model")


def run(args: argparse.Namespace) -> int:
    network = load_network(args)
    arithmetic = other_arithmetic(args)
    if not arithmetic and not holds_layers(args.against):
        return against_model(args, network)
    if args.plot or args.labels or args.label_column:
        raise InputError("--plot, --labels and --label-column are for comparing against a model")
    if arithmetic:
        return _against_arithmetic(args, network, arithmetic)
    return _against_saved(args, network)


def _against_arithmetic(args: argparse.Namespace, network: Network, arithmetic: str) -> int:
    samples = layers.load_samples(args, network, uses_all=True)
    if args.window is not None or (count := len(samples.inputs)) == 1:
        return _report(args, samples.run(args.window or 0), arithmetic)
    start = Run(network, (), samples.earlier).with_settings(expected_runs=count)
    inputs = progress(samples.inputs, "comparing")
    found = first_differing_sample(start, inputs, arithmetic, args.tolerance, samples.is_stream)
    status = _report(args, samples.run(found or 0), arithmetic, samples=count, sample=found)
    if not args.json and found is None:
        print_line(f"All {count:,} samples agree.")
    elif not args.json:
        print_line(f"Of {count:,} samples, this is the first that differs: --window {found}.")
    return int(status or found is not None)


def _against_saved(args: argparse.Namespace, network: Network) -> int:
    saved = read_saved(args.against, network)
    is_chosen = args.inputs or args.seed is not None or args.window is not None
    inputs = None if is_chosen else saved.inputs()
    if inputs:
        print_note(f"running on the input saved in {args.against}")
    samples = layers.load_samples(args, network, inputs)
    if args.window is None and (count := len(samples.inputs)) > 1:
        raise InputError(
            f"INPUT has {count:,} samples or windows, and {args.against} holds one run; "
            f"say which, from --window 0 to --window {count - 1}"
        )
    return _report(args, samples.run(args.window or 0), saved)


def _report(args: argparse.Namespace, run: Run, against: OtherSide, **more: object) -> int:
    ours = record(run)
    found = compare_layers(ours, against, args.tolerance)
    if args.json:
        print_comparison(args, found, equal=found.passed, inconclusive=found.inconclusive, **more)
    else:
        print(describe_findings(ours, found, args.against))
    return int(not found.passed)
