"""`motelite export`: parameters and golden vectors for a port."""

import argparse

from motelite.cli import layers
from motelite.cli.argument_types import at_least
from motelite.cli.commands.firmware import add_folder_arguments
from motelite.cli.model_arguments import load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_json, print_line
from motelite.interpreter.tools.debugging.export import FORMATS, export_layers
from motelite.interpreter.tools.debugging.recording import record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser, arithmetic="tflm")
    parser.add_argument(
        "--format", type=str.lower, choices=FORMATS, default="c", help="hex is for $readmemh"
    )
    add_folder_arguments(parser)
    parser.add_argument(
        "--op",
        type=at_least(0),
        action="append",
        default=[],
        metavar="N",
        help="only this op; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    recording = record(layers.load_run(args, load_network(args)))
    keep = files_read(args)
    ops, files = export_layers(
        recording,
        args.output,
        args.format,
        ops=args.op,
        name=args.name,
        keep=keep,
        force=args.force,
    )
    if args.json:
        print_json({"folder": args.output, "ops": ops, "files": files})
    else:
        more = f" and {len(files) - 1} .hex files" if len(files) > 1 else ""
        count = f"{len(ops)} of {len(recording.layers)} ops"
        print_line(f"wrote {files[0]}{more} to {args.output}, for {count}")
    return 0
