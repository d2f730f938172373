"""The arguments that name inputs and how to read them, and the arrays that they stand for."""

import argparse
import dataclasses
from collections.abc import Iterable
from pathlib import Path

from motelite import models
from motelite.cli.argument_types import at_least
from motelite.cli.model_arguments import (
    is_bundled,
    limits_of,
)
from motelite.cli.printing import print_note, print_warning
from motelite.interpreter.network import (
    Network,
    load,
)
from motelite.interpreter.tools.inputs import Input, InputOptions, read_inputs
from motelite.schema.tensor import Array

_FRONTEND_RUNS = 100


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        default=[],
        metavar="INPUT",
        help='an .npy, .npz, .bin, .csv, .json, C, image or audio file, or "random"; '
        "several go by position or as NAME=FILE",
    )
    add_input_options(parser).add_argument(
        "--seed", type=at_least(0), metavar="N", help="of random inputs; with no INPUT, all are"
    )


def add_input_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """How files become tensors. `add_input_arguments` includes these."""
    group = parser.add_argument_group("reading inputs")
    meaning = group.add_mutually_exclusive_group()
    meaning.add_argument(
        "--raw", action="store_true", help="take the values as the tensor's own, unquantized"
    )
    meaning.add_argument(
        "--real", action="store_true", help="quantize even values that look quantized already"
    )
    for name in ("mean", "std"):
        group.add_argument(
            f"--{name}",
            type=_numbers,
            metavar="X[,X,X]",
            help="in (value - mean) / std, where pixels run from 0 to 255",
        )
    group.add_argument(
        "--crop", action="store_true", help="take the middle of an image, and do not stretch it"
    )
    group.add_argument(
        "--sample-rate",
        type=at_least(1),
        metavar="HZ",
        help="that the model expects of audio, or of a table's rows",
    )
    group.add_argument("--frontend", metavar="MODEL", help="a model that makes audio into features")
    group.add_argument(
        "--hop",
        type=at_least(1),
        metavar="N",
        help="audio samples, or rows of a table, from one window to the next",
    )
    group.add_argument(
        "--columns", metavar="A,B,C", help="of a table, in the model's order: titles, or from 1"
    )
    return group


def input_options(args: argparse.Namespace) -> InputOptions:
    frontend = None
    if args.frontend:
        frontend = load(
            args.frontend,
            args.arithmetic,
            backend=args.backend,
            limits=limits_of(args),
            expected_runs=_FRONTEND_RUNS,
        )
    return InputOptions(
        raw=args.raw,
        real=args.real,
        mean=args.mean,
        std=args.std,
        sample_rate=args.sample_rate,
        frontend=frontend,
        hop=args.hop,
        crop=args.crop,
        columns=args.columns,
    )


def _input_files(args: argparse.Namespace, network: Network) -> list[str]:
    """INPUT..., or else random data if there is a seed, or else a bundled model's sample."""
    if args.inputs:
        return list(args.inputs)
    if args.seed is not None:
        return ["random"] * len(network.inputs)
    return [str(models.sample_path(args.model))] if is_bundled(args, network) else []


def load_inputs(args: argparse.Namespace, network: Network) -> list[Array]:
    """One array for each input, in the tensor's own type. What was done is said on stderr."""
    inputs = read_and_report(args, network)
    for each in inputs:
        if len(each.windows) > 1:
            print_warning(f"{each.source}: only the first window is used")
    return [each.array for each in inputs]


def read_and_report(args: argparse.Namespace, network: Network) -> list[Input]:
    inputs = read_inputs(network, _input_files(args, network), input_options(args), args.seed or 0)
    if not args.inputs:  # where the package is installed is of no interest
        inputs = [dataclasses.replace(each, source=Path(each.source).name) for each in inputs]
    report(inputs)
    return inputs


def report(inputs: Iterable[Input]) -> None:
    for each in inputs:
        print_note(each.note)
        for warning in each.warnings:
            print_warning(warning)


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers") from None
