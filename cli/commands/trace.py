"""`motelite trace`: every layer to a file, and how near each is to its limits."""

import argparse
from dataclasses import asdict

from motelite.cli import layers
from motelite.cli.model_arguments import load_network
from motelite.cli.paths import add_npz_argument, files_read
from motelite.cli.printing import print_json, print_note, print_table
from motelite.interpreter.tools.debugging.recording import Activation, record
from motelite.interpreter.tools.debugging.trace import Usage, key_of, usage_of, write_trace
from motelite.interpreter.tools.debugging.wording import (
    LAYER_HEADERS,
    format_number,
    layer_cells,
)

_HEADERS = ("shape", "min", "max", "at lowest", "at highest", "headroom")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser)
    add_npz_argument(parser, "where to save the layers")


def run(args: argparse.Namespace) -> int:
    recording = record(layers.load_run(args, load_network(args)))
    usages = [(each, usage_of(each)) for each in recording.activations.values()]
    if args.output:
        write_trace(recording, args.output, keep=files_read(args))
        print_note(f"wrote {len(usages)} tensors to {args.output}")
    if args.json:
        tensors = [{"key": key_of(each), **each.identity(), **asdict(use)} for each, use in usages]
        print_json({"arithmetic": args.arithmetic, "tensors": tensors})
    else:
        rows = (_row(*each) for each in usages)
        print_table((*LAYER_HEADERS, *_HEADERS), rows, left=("kind", "tensor", "shape"))
    return 0


def _row(activation: Activation, usage: Usage) -> list[object]:
    fractions = (usage.saturated_low, usage.saturated_high)
    bits = f"{usage.headroom_bits} of {usage.accumulator_bits} bits"
    return [
        *layer_cells(activation),
        f"{activation.spec.type}{list(activation.spec.shape)}",
        *(format_number(extreme, 4) for extreme in (usage.lowest, usage.highest)),
        *("" if fraction is None else f"{fraction:.1%}" for fraction in fractions),
        bits if usage.accumulator_bits else "",
    ]
