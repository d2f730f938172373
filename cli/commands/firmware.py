"""`motelite firmware`: the files that put a model into firmware that has TFLM."""

import argparse

from motelite.cli import layers
from motelite.cli.model_arguments import add_target_argument, is_bundled, load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_json, print_line, progress_bar
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.interpreter.tools.device import TARGETS
from motelite.interpreter.tools.device.firmware import write_firmware


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser, without=("--arithmetic", "--signature", "--threads"))
    add_target_argument(parser, "the device that will run it", required=True)
    add_folder_arguments(parser)


def add_folder_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="the folder to write to"
    )
    parser.add_argument(
        "--name", default="model", help="the prefix of files and C names (default: model)"
    )
    parser.add_argument(
        "--force", action="store_true", help="replace files that this command did not write"
    )


def golden_run(args: argparse.Namespace, network: Network) -> Run:
    if args.seed is None and not args.inputs and not is_bundled(args, network):
        args.seed = 0  # Any input will do for a self-test.
    return layers.load_run(args, network)


def run(args: argparse.Namespace) -> int:
    args.arithmetic = TARGETS[args.target]
    self_test = golden_run(args, load_network(args))
    with progress_bar("writing the firmware"):
        written = write_firmware(
            record(self_test),
            args.output,
            target=args.target,
            name=args.name,
            keep=files_read(args),
            force=args.force,
        )
    if args.json:
        chosen = {"target": args.target, "arithmetic": args.arithmetic}
        print_json({"folder": args.output, **chosen, **written._asdict()})
    else:
        print_line(f"wrote {', '.join(written.files)} to {args.output}")
        print_line(
            f"the model takes {written.model_bytes:,} bytes of flash, "
            f"and an arena of {written.arena_bytes:,} bytes on {args.target}"
        )
    return 0
