"""`motelite verify`: motelite against the real runtimes that are installed, or a golden file."""

import argparse
import warnings

from motelite.cli import layers
from motelite.cli.argument_types import at_least, file_ending_in
from motelite.cli.input_arguments import (
    add_input_arguments,
    add_state_arguments,
    input_options,
    read_and_report,
)
from motelite.cli.model_arguments import add_model_arguments, add_network_arguments, load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_json, print_note, progress
from motelite.interpreter.network import Network
from motelite.interpreter.tools.golden.check import Tolerance
from motelite.interpreter.tools.golden.files import read_golden, write_golden
from motelite.interpreter.tools.golden.runtimes import RUNTIMES
from motelite.interpreter.tools.golden.samples import (
    Sample,
    dataset_samples,
    drawn_samples,
    samples_of,
)
from motelite.interpreter.tools.golden.verification import DEFAULT_TIMEOUT, replay, verify
from motelite.interpreter.tools.inputs.binding import bindings_of
from motelite.schema.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--runtime",
        action="append",
        default=[],
        type=str.lower,
        choices=RUNTIMES,
        help="one that must run the model; repeat it for several (default: all that can)",
    )
    files, npz = parser.add_mutually_exclusive_group(), file_ending_in(".npz")
    files.add_argument("-o", "--save", type=npz, metavar="GOLDEN.npz", help="record a golden file")
    files.add_argument("--golden", metavar="GOLDEN.npz", help="replay one, with no runtime")
    layers.add_tolerance_argument(parser)
    parser.add_argument(
        "--lsb", type=at_least(0), default=0, metavar="N", help="the error allowed in integers (0)"
    )
    parser.add_argument(
        "--timeout",
        type=at_least(0.1),
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="how long a runtime may take for one sample (%(default)g)",
    )
    add_network_arguments(parser, without=("--arithmetic", "--threads"))
    add_input_arguments(parser)
    add_state_arguments(parser)
    parser.add_argument("--label-column", metavar="NAME", help="a dataset's labels, to leave out")


def run(args: argparse.Namespace) -> int:
    args.arithmetic = "default"  # Each check changes it to its runtime's.
    network, tolerance = load_network(args), Tolerance(args.tolerance, args.lsb)
    if args.golden:
        if args.inputs or args.seed is not None:
            raise InputError("a golden file has its own inputs; give no INPUT or --seed with it")
        result = replay(network, read_golden(args.golden, network), args.runtime, tolerance)
    else:
        samples = _samples(args, network)
        result = verify(network, samples, args.runtime, tolerance, args.timeout, progress)
    if args.save and args.save.exists() and not result.passed:
        warnings.warn(f"the check failed, so {args.save} is left as it was", stacklevel=1)
    elif args.save and result.golden.answers:
        golden = result.golden._replace(is_drawn=not args.inputs)
        write_golden(args.save, network, golden, files_read(args))
        print_note(f"wrote {args.save}")
    if args.json:
        runtimes, changed = result.verdicts, result.golden.model_changed
        print_json({"passed": result.passed, "model_changed": changed, "runtimes": runtimes})
    else:
        print(result)
    return int(not result.passed)


def _samples(args: argparse.Namespace, network: Network) -> list[Sample]:
    if not args.inputs:
        print_note(f"random and extreme inputs, from seed {args.seed or 0}")
        return drawn_samples(network, args.seed or 0)
    bindings = bindings_of(network, input_options(args))
    with layers.dataset_in(args, bindings) as dataset:
        if dataset:
            return dataset_samples(bindings, dataset, args.keep_state, args.label_column)
        return samples_of(network, read_and_report(args, network, bindings), args.keep_state)
