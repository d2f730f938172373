"""The arguments that choose a run or several, for the commands that look at layers."""

import argparse
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from motelite.cli.argument_types import at_least
from motelite.cli.input_arguments import (
    add_input_arguments,
    add_state_arguments,
    input_options,
    read_and_report,
    report,
)
from motelite.cli.model_arguments import add_model_arguments, add_network_arguments
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE
from motelite.interpreter.tools.debugging.recording import Run
from motelite.interpreter.tools.inputs import read_inputs
from motelite.interpreter.tools.inputs.binding import Input, InputBinding
from motelite.interpreter.tools.inputs.datasets import may_be_dataset
from motelite.interpreter.tools.inputs.reading import read_into
from motelite.interpreter.tools.inputs.streaming import feeds_of, require_state_choice, split_batch
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError, LimitError


class Samples(NamedTuple):
    """The runs that INPUT... stands for: the rows of an array, or the windows of a recording."""

    network: Network
    earlier: Sequence[Arrays]
    inputs: Sequence[Arrays]
    is_stream: bool  # State carries over from one to the next.

    def run(self, position: int) -> Run:
        if position >= (count := len(self.inputs)):
            raise InputError(f"there is no window {position}: INPUT has {count}, counted from 0")
        before = self.inputs[:position] if self.is_stream else []
        return Run(self.network, self.inputs[position], [*self.earlier, *before])


def add_run_arguments(parser: argparse.ArgumentParser, **network_options: Any) -> None:
    add_model_arguments(parser)
    add_network_arguments(parser, **network_options)
    add_input_arguments(parser)
    add_state_arguments(parser)
    group = parser.add_argument_group("choosing the run")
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
        help="the sample of INPUT, or the window of a recording, counted from 0",
    )


def add_tolerance_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tolerance",
        type=at_least(0.0),
        default=DEFAULT_TOLERANCE,
        metavar="FRACTION",
        help="the relative error allowed in each float (%(default)s)",
    )


@contextmanager
def dataset_in(args: argparse.Namespace, bindings: Sequence[InputBinding]) -> Iterator[str | None]:
    """INPUT, unless it can be read as one sample or one stream. The block is to read it."""
    network, source, refusal = bindings[0].network, "".join(args.inputs), None
    is_dataset = len(args.inputs) == 1 and may_be_dataset(source)
    if is_dataset and not os.path.isdir(source):
        try:
            inputs = split_batch(network, read_into(bindings, [source]))
            is_dataset = any(each.names for each in inputs)
        except (InputError, LimitError) as error:
            is_dataset, refusal = os.path.isfile(source), error
        if is_dataset:
            require_state_choice(network, args.keep_state)
    is_stream = args.keep_state and network.has_state and not (refusal or os.path.isdir(source))
    try:
        yield source if is_dataset and not is_stream else None
    except InputError as error:
        if refusal is None or str(refusal) == str(error):
            raise
        raise InputError(f"as one input, {refusal}; as a dataset, {error}") from None


def load_samples(
    args: argparse.Namespace,
    network: Network,
    given: Arrays | None = None,
    uses_all: bool = False,
    takes_batch: bool = True,
) -> Samples:
    """`given` stands in for INPUT..."""
    earlier = [feed for each in earlier_inputs(args, network) for feed in feeds_of(each)]
    if given is not None:
        return Samples(network, earlier, [given], is_stream=False)
    inputs: Sequence[Input] = read_and_report(args, network)
    if args.window is not None or not takes_batch:
        inputs = split_batch(network, inputs)
    are_rows = any(each.names for each in inputs)
    if are_rows and (args.window or (uses_all and args.window is None)):
        require_state_choice(network, args.keep_state)
    is_stream = network.has_state and (bool(args.keep_state) or not are_rows)
    return Samples(network, earlier, feeds_of(inputs), is_stream)


def load_run(args: argparse.Namespace, network: Network) -> Run:
    samples = load_samples(args, network, takes_batch=False)
    if args.window is None and (count := len(samples.inputs)) > 1:
        warnings.warn(f"this is the first of {count} samples; --window picks another", stacklevel=1)
    return samples.run(args.window or 0)


def earlier_inputs(args: argparse.Namespace, network: Network) -> Iterator[Sequence[Input]]:
    for file in args.earlier:
        inputs = read_inputs(network, [file], input_options(args))
        report(inputs)
        yield inputs
