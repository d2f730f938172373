"""What trace, compare, explain and export share: the run that they look into, and its layers."""

import argparse

from motelite.cli.argument_types import at_least
from motelite.cli.input_arguments import (
    add_input_arguments,
    input_options,
    read_and_report,
    report,
)
from motelite.cli.model_arguments import add_model_arguments, add_network_arguments
from motelite.cli.printing import print_warning
from motelite.interpreter.network import (
    Network,
)
from motelite.interpreter.tools.debugging.loss.pair import Feed, Trial, paired_feeds
from motelite.interpreter.tools.debugging.recording import Run
from motelite.interpreter.tools.inputs import read_inputs
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError


def add_run_arguments(parser: argparse.ArgumentParser, own_arithmetic: bool = False) -> None:
    add_model_arguments(parser)
    add_network_arguments(parser, own_arithmetic)
    add_input_arguments(parser)
    group = parser.add_argument_group("models with state")
    group.add_argument(
        "--earlier",
        action="append",
        default=[],
        metavar="FILE",
        help="an input to run on first; repeat it for several runs, oldest first",
    )
    group.add_argument(
        "--window",
        type=at_least(0),
        metavar="N",
        help="the window of a recording to look at, after running the ones before it (default: 0)",
    )


def load_run(args: argparse.Namespace, network: Network, inputs: Arrays | None = None) -> Run:
    """The run that the arguments describe. `inputs` stand in for INPUT..."""
    if inputs is None:
        return load_trial(args, network).run
    return Run(network, inputs, [stored for stored, _ in _earlier_feeds(args, network)])


def load_trial(args: argparse.Namespace, network: Network) -> Trial:
    """That run, with the real values that its inputs were made from."""
    earlier, feeds = _earlier_feeds(args, network), paired_feeds(read_and_report(args, network))
    if args.window is None and len(feeds) > 1:
        print_warning(f"this is the first of {len(feeds)} windows; --window picks another")
    if (window := args.window or 0) >= len(feeds):
        raise InputError(f"there is no window {window}: the input has {len(feeds)}, counted from 0")
    return Trial.ending(network, [*earlier, *feeds[: window + 1]])


def _earlier_feeds(args: argparse.Namespace, network: Network) -> list[Feed]:
    feeds = []
    for file in args.earlier:
        inputs = read_inputs(network, [file], input_options(args))
        report(inputs)
        feeds += paired_feeds(inputs)
    return feeds
