"""`motelite explain`: the arithmetic behind one value."""

import argparse
import re

from motelite.cli import layers
from motelite.cli.argument_types import at_least
from motelite.cli.model_arguments import load_network
from motelite.cli.printing import print_json, print_line, print_table
from motelite.interpreter.tools.debugging.explain import explain_value
from motelite.interpreter.tools.debugging.recording import record
from motelite.interpreter.tools.debugging.wording import format_number

_FLOAT_DIGITS = 9


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser)
    parser.add_argument("--op", type=at_least(0), required=True, metavar="N", help="the op's index")
    parser.add_argument(
        "--at",
        type=_index,
        required=True,
        metavar="INDEX",
        help="the element of its output: 0,3,3,5 or one flat index",
    )


def run(args: argparse.Namespace) -> int:
    recording = record(layers.load_run(args, load_network(args)))
    found = explain_value(recording, args.op, args.at)
    if args.json:
        stages = [stage._asdict() for stage in found.stages]
        value = {"index": found.index, "stages": stages, "stored": found.stored, "real": found.real}
        print_json({"arithmetic": args.arithmetic, **found.activation.identity(), **value})
        return 0
    print_line(f"{found.activation}, at {list(found.index)}")
    stages_shown = [*found.stages, ("output", found.stored, f"real value {found.real:.7g}")]
    rows = [(name, format_number(value, _FLOAT_DIGITS), note) for name, value, note in stages_shown]
    print_table(("stage", "value", "note"), rows, left=("stage", "note"))
    return 0


def _index(text: str) -> list[int]:
    parts = re.split(r"[\s,;]+", text.strip("[](), "))
    if not all(part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not an index like 0,3,3,5 or 437")
    return list(map(int, parts))
