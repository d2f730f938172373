"""`motelite compare --against FLOAT_MODEL`: what quantization cost, layer by layer."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from motelite.cli.comparison_json import as_data, print_comparison
from motelite.cli.input_arguments import input_options, read_and_report
from motelite.cli.layers import dataset_in, earlier_inputs
from motelite.cli.model_arguments import load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_note, progress_bar
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.loss.measure import loss_over
from motelite.interpreter.tools.debugging.loss.trials import (
    DatasetTrials,
    Trial,
    bindings_against,
    paired_feeds,
    trials_of,
)
from motelite.interpreter.tools.inputs.streaming import split_batch
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.plots import new_figure, rendered
from motelite.schema.errors import InputError

USUAL_RUNS = 1000  # Both models run once for each layer of each sample.


@contextmanager
def open_trials(
    args: argparse.Namespace, network: Network, original: Network | None
) -> Iterator[Iterable[Trial]]:
    """Every sample of INPUT, or the chosen one, with the real values that it was made from."""
    bindings = bindings_against(network, original, input_options(args))
    is_chosen = args.earlier or args.window is not None
    with nullcontext() if is_chosen else dataset_in(args, bindings) as dataset:
        if dataset:
            yield DatasetTrials(bindings, dataset, args.labels, args.label_column)
            return
    earlier = [feed for each in earlier_inputs(args, network) for feed in paired_feeds(each)]
    inputs = split_batch(network, read_and_report(args, network, bindings))
    are_rows, window = any(each.names for each in inputs) and not args.keep_state, args.window or 0
    if window >= len(feeds := paired_feeds(inputs)):
        raise InputError(f"there is no window {window}: the input has {len(feeds)}, counted from 0")
    chosen = Trial([*earlier, *feeds[window if are_rows else 0 : window + 1]])
    yield [chosen] if is_chosen else trials_of(network, inputs, are_rows)


def against_model(args: argparse.Namespace, network: Network) -> int:
    if args.plot:
        new_figure(1, 1)  # A missing extra is then found before the work.
    network = network.fresh(expected_runs=USUAL_RUNS)
    original = load_network(args, USUAL_RUNS, model=args.against)
    with progress_bar("comparing"), open_trials(args, network, original) as trials:
        loss = loss_over(network, original, trials, args.tolerance)
    for note in loss.notes:
        print_note(note)
    if args.plot:
        write_files({args.plot: rendered(loss.plot(), args.plot)}, keep=files_read(args))
    if args.json:
        totals = {
            name: value for name, value in vars(loss).items() if name not in ("layers", "notes")
        }
        culprit = loss.culprit and {**as_data(loss.culprit.layer), **vars(loss.culprit)}
        if culprit:
            del culprit["layer"]
        totals |= {"culprit": culprit, "in_float": loss.in_float and loss.in_float._asdict()}
        print_comparison(args, loss.layers, **totals, healthy=loss.healthy)
    else:
        print(loss)
    return int(not loss.healthy)
