"""The arguments that name inputs and how to read them, and the arrays that they stand for."""

import argparse
import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from motelite import models
from motelite.cli.argument_types import at_least
from motelite.cli.model_arguments import (
    is_bundled,
    limits_of,
)
from motelite.cli.printing import print_note
from motelite.interpreter.network import Network, load
from motelite.interpreter.tools.inputs import Input, InputOptions
from motelite.interpreter.tools.inputs.binding import PIXEL_RANGES, InputBinding, bindings_of
from motelite.interpreter.tools.inputs.reading import read_into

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
        "--seed",
        type=at_least(0),
        metavar="N",
        help="the seed of random inputs; with no INPUT, every input is random",
    )


def add_input_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """How files become tensors. `add_input_arguments` includes these."""
    group = parser.add_argument_group("reading inputs")
    group.add_argument(
        "--raw", action="store_true", help="the values are the tensor's own, quantized already"
    )
    group.add_argument(
        "--real", action="store_true", help="the values are unquantized, and may clip heavily"
    )
    group.add_argument(
        "--pixels",
        type=str.lower,
        choices=PIXEL_RANGES,
        help="the range of pixels that the model was trained on, if it does not state one",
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
    group.add_argument(
        "--preprocess",
        metavar="FILE.py:FUNCTION",
        help="your own function from a file's path to real values, as used in training",
    )
    return group


def add_state_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    for flag, value, text in (
        ("--keep-state", True, "the samples are one stream, so state carries over"),
        ("--reset-state", False, "the samples are separate, so each starts from a fresh state"),
    ):
        choice.add_argument(flag, dest="keep_state", action="store_const", const=value, help=text)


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
    given = {field.name: getattr(args, field.name) for field in dataclasses.fields(InputOptions)}
    given["frontend"] = frontend
    return InputOptions(**given)


def read_and_report(
    args: argparse.Namespace, network: Network, bindings: Sequence[InputBinding] | None = None
) -> list[Input]:
    """Read INPUT..., or else seeded random data, or else a bundled sample, and say so on stderr."""
    files = args.inputs
    if not files and args.seed is not None:
        files = ["random"] * len(network.inputs)
    elif not files and is_bundled(args, network):
        files = [str(models.sample_path(args.model))]
    bindings = bindings or bindings_of(network, input_options(args))
    inputs = read_into(bindings, files, args.seed or 0)
    if not args.inputs:  # Where the package is installed is of no interest.
        inputs = [dataclasses.replace(each, source=Path(each.source).name) for each in inputs]
    report(inputs)
    return inputs


def report(inputs: Iterable[Input]) -> None:
    for each in inputs:
        print_note(each.note)


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers") from None
