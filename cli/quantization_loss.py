"""`motelite compare --against FLOAT_MODEL`: what quantization cost, layer by layer."""

import argparse

from motelite.cli import layers
from motelite.cli.comparison_json import as_data, print_comparison
from motelite.cli.input_arguments import input_options, read_and_report
from motelite.cli.model_arguments import load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_note, progress_bar
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.loss.measure import (
    bindings_against,
    loss_over,
    measure_loss,
)
from motelite.interpreter.tools.debugging.loss.pair import trials_of
from motelite.interpreter.tools.debugging.loss.report import Loss
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.plots import new_figure, rendered

_USUAL_RUNS = 100  # The other model runs at least once for each layer.


def against_model(args: argparse.Namespace, network: Network) -> int:
    if args.plot:
        new_figure(1, 1)  # A missing extra is then found before the work.
    with progress_bar("comparing"):
        loss = _measure(args, network, load_network(args, _USUAL_RUNS, model=args.against))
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
        print_comparison(args, loss.layers, **totals | {"culprit": culprit}, healthy=loss.healthy)
    else:
        print(loss)
    return int(not loss.healthy)


def _measure(args: argparse.Namespace, network: Network, original: Network) -> Loss:
    bindings = bindings_against(network, original, options := input_options(args))
    if args.earlier or args.window is not None:
        return loss_over([layers.load_trial(args, bindings)], original, args.tolerance)
    with layers.dataset_in(args, bindings) as dataset:
        if dataset:
            labels = {"labels": args.labels, "label_column": args.label_column}
            return measure_loss(
                network, original, dataset, options=options, tolerance=args.tolerance, **labels
            )
    inputs = read_and_report(args, network, bindings)
    are_rows = any(each.names for each in inputs) and not args.keep_state
    return loss_over(trials_of(network, inputs, are_rows), original, args.tolerance)
