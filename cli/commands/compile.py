"""`motelite compile`: a model as plain C, with no interpreter."""

import argparse

from motelite.cli import layers
from motelite.cli.commands.firmware import add_folder_arguments, golden_run
from motelite.cli.model_arguments import add_target_argument, load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_json, print_line, progress_bar
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.device.compiled import compile_to_c
from motelite.kernels.runtimes import ARITHMETICS

# The C is the same for every target: the compiler's macros choose its innermost loops.
_PORTABLE = "-O2"
_FLAGS = {
    "cortex-m4": "-O2 -mcpu=cortex-m4 -mthumb",
    "cortex-m55": "-O2 -mcpu=cortex-m55 -mthumb -mfloat-abi=hard",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser, without=("--arithmetic", "--threads"))
    add_folder_arguments(parser)
    parser.add_argument(
        "--arithmetic",
        default="tflm",
        type=str.lower,
        choices=ARITHMETICS,
        metavar="|".join(ARITHMETICS),
        help="the runtime to be bit-exact with (default: tflm, whatever the target)",
    )
    add_target_argument(parser, "name the compiler's flags for this device", dest="device")


def run(args: argparse.Namespace) -> int:
    # Given as another model, it is not checked against TFLM's bugs, which compiled code lacks.
    network = load_network(args, model=args.model)
    recording = Recording(golden_run(args, network))
    with progress_bar("compiling"):
        written = compile_to_c(
            recording, args.output, name=args.name, keep=files_read(args), force=args.force
        )
    flags = _FLAGS.get(args.device, _PORTABLE)
    if args.json:
        chosen = {"target": args.device, "arithmetic": args.arithmetic, "flags": flags}
        print_json({"folder": args.output, **chosen, **written._asdict()})
        return 0
    own, kernels = written.files[:3], len(written.files) - 3
    state = f", of which {written.state_bytes:,} are state" if written.state_bytes else ""
    print_line(f"wrote {', '.join(own)} and {kernels} headers of kernels to {args.output}")
    print_line(f"flash: {written.constant_bytes:,} bytes of constants, and the code")
    print_line(f"RAM: an arena of {written.arena_bytes:,} bytes{state}, and the stack")
    print_line(f"it is bit-exact with {args.arithmetic}; build it with {flags}")
    return 0
