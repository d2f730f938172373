"""`motelite compile`: a model as plain C, with no interpreter."""

import argparse
import warnings

from motelite.cli import layers
from motelite.cli.commands import firmware
from motelite.cli.model_arguments import add_arithmetic_arguments, load_network
from motelite.cli.printing import print_json, print_line, print_table, progress_bar
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.device.compiled import compile_to_c
from motelite.interpreter.tools.device.compiled.cores import FLAGS
from motelite.interpreter.tools.device.preflight import require_no_library_bug, uncopied_bug


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser, without=("--arithmetic", "--threads"))
    add_arithmetic_arguments(parser, "be bit-exact with this device, and name its flags", "tflm")
    firmware.add_folder_arguments(parser)
    firmware.add_package_arguments(parser)
    parser.add_argument(
        "--whole-layers", action="store_true", help="run no layers row by row, which takes more RAM"
    )


def run(args: argparse.Namespace) -> int:
    # Given as another model, it is not checked against TFLM's limits, which compiled code lacks.
    network = load_network(args, model=args.model)
    if not args.named_arithmetic:
        require_no_library_bug(network, args.target)
    recording = Recording(firmware.golden_run(args, network))
    options = firmware.folder_options(args, network)
    with progress_bar("compiling"):
        written = compile_to_c(recording, args.output, whole_layers=args.whole_layers, **options)
    if bug := uncopied_bug(network, args.arithmetic, args.target):
        warnings.warn(
            f"the library may give garbage, which the C does not copy: {bug}", stacklevel=1
        )
    flags = FLAGS.get(args.target, "-O2")
    if args.json:
        chosen = {"target": args.target, "arithmetic": args.arithmetic, "flags": flags}
        ops = [op._asdict() for op in written.ops]
        print_json({"folder": args.output, **chosen, **written._asdict(), "ops": ops})
        return 0
    own = [each for each in written.files if "mote_" not in each]
    kernels = len(written.files) - len(own)
    state = f", of which {written.state_bytes:,} are state" if written.state_bytes else ""
    print_line(f"wrote {', '.join(own)} and {kernels} headers of kernels to {args.output}")
    rows = [
        (index, name, f"{flash:,}", f"{ram:,}", "row by row" if by_rows else "")
        for index, name, flash, ram, by_rows in written.ops
    ]
    print_table(("op", "name", "flash", "RAM in use", ""), rows, left=("name", ""))
    print_line(f"flash: {written.constant_bytes:,} bytes of constants, and the code")
    print_line(f"RAM: an arena of {written.arena_bytes:,} bytes{state}, and the stack")
    exception = ", except as the warning says" if bug else ""
    print_line(f"it is bit-exact with {args.arithmetic}{exception}; build it with {flags}")
    return 0
