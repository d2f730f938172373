"""`motelite firmware`: the files that put a model into firmware that has TFLM."""

import argparse
from typing import Any

from motelite.cli import layers
from motelite.cli.model_arguments import add_target_argument, is_bundled, load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_json, print_line, progress_bar
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.recording import Recording, Run
from motelite.interpreter.tools.device import TARGETS
from motelite.interpreter.tools.device.firmware import write_firmware
from motelite.interpreter.tools.device.firmware.packages import PACKAGES
from motelite.interpreter.tools.golden.verification import run_of_golden
from motelite.interpreter.tools.inputs.labels import read_labels
from motelite.schema.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser, without=("--arithmetic", "--signature", "--threads"))
    add_target_argument(parser, "the device that will run it", required=True)
    add_folder_arguments(parser)
    add_package_arguments(parser)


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


def add_package_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--package", type=str.lower, choices=PACKAGES, help="lay it out for this build system"
    )
    parser.add_argument("--labels", metavar="FILE", help="the classes' names, for the header")
    parser.add_argument("--golden", metavar="GOLDEN.npz", help="a golden file, for the self-test")


def folder_options(args: argparse.Namespace, network: Network) -> dict[str, Any]:
    count = max(network.outputs[0].shape[-1:], default=1) if args.labels else None
    labels = read_labels(args.labels, count) if args.labels else None
    chosen = {"name": args.name, "force": args.force, "package": args.package}
    return {**chosen, "labels": labels, "keep": files_read(args)}


def golden_run(args: argparse.Namespace, network: Network) -> Run:
    if args.golden and (args.inputs or args.earlier or args.seed is not None):
        raise InputError("a golden file has its own inputs; give no others with it")
    if args.golden:
        return run_of_golden(args.golden, network)
    if args.seed is None and not args.inputs and not is_bundled(args, network):
        args.seed = 0  # Any input will do for a self-test.
    return layers.load_run(args, network)


def run(args: argparse.Namespace) -> int:
    args.arithmetic = TARGETS[args.target]
    network = load_network(args)
    recording, options = Recording(golden_run(args, network)), folder_options(args, network)
    with progress_bar("writing the firmware"):
        written = write_firmware(recording, args.output, target=args.target, **options)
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
