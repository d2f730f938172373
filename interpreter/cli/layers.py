"""What trace, compare, explain and export share: the run that they look into, and its layers."""

import argparse
from collections.abc import Sequence

from motelite.interpreter.cli.argument_types import at_least
from motelite.interpreter.cli.input_arguments import (
    add_input_arguments,
    input_options,
    read_and_report,
    report,
)
from motelite.interpreter.cli.model_arguments import add_model_arguments, add_network_arguments
from motelite.interpreter.cli.printing import print_warning
from motelite.interpreter.network import (
    Network,
)
from motelite.interpreter.tools.debugging.recording import Activation, Run
from motelite.interpreter.tools.inputs import read_inputs
from motelite.interpreter.tools.inputs.streaming import feeds_of
from motelite.kernels.primitives import Arrays
from motelite.schema.errors import InputError

LAYER_HEADERS = ("op", "kind", "tensor")
_NAME_WIDTH = 32


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_network_arguments(parser)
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
    runs: list[Arrays] = []
    for file in args.earlier:
        earlier = read_inputs(network, [file], input_options(args))
        report(earlier)
        runs += feeds_of([each.windows for each in earlier])
    runs += _feeds_up_to_window(args, network) if inputs is None else [inputs]
    return Run(network, runs[-1], runs[:-1])


def _feeds_up_to_window(args: argparse.Namespace, network: Network) -> Sequence[Arrays]:
    feeds = feeds_of([each.windows for each in read_and_report(args, network)])
    if args.window is None and len(feeds) > 1:
        print_warning(f"this is the first of {len(feeds)} windows; --window picks another")
    if (window := args.window or 0) >= len(feeds):
        raise InputError(f"there is no window {window}: the input has {len(feeds)}, counted from 0")
    return feeds[: window + 1]


def layer_cells(activation: Activation) -> list[object]:
    """Under LAYER_HEADERS."""
    step = activation.layer.step if activation.layer else None
    return [step.index if step else "", step.op.name if step else "input", _short_name(activation)]


def _short_name(activation: Activation) -> str:
    """Its index, and the start of its name, which a converter may have joined from many."""
    name = activation.spec.name
    shown = name if len(name) <= _NAME_WIDTH else f"{name[: _NAME_WIDTH - 3]}..."
    return f"{activation.tensor} {shown}"


def place_of(activation: Activation) -> str:
    tensor = f"tensor {activation.tensor} {activation.spec}"
    if activation.layer is None:
        return f"the input, {tensor}"
    return f"op {activation.layer.step.index} {activation.layer.step.op.name}, {tensor}"


def format_number(value: float | None, digits: int = 7) -> str:
    if value is None:
        return ""
    return f"{value:d}" if isinstance(value, int) else f"{value:.{digits}g}"
