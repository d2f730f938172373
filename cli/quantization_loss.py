"""`motelite compare --against FLOAT_MODEL`: what quantization cost, layer by layer."""

import argparse

from motelite.cli import layers
from motelite.cli.comparison_json import as_data, print_comparison
from motelite.cli.model_arguments import load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_note, progress_bar
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.loss.measure import loss_over
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.plots import new_figure, rendered

USUAL_RUNS = 1000  # Both models run once for each layer of each sample.


def against_model(args: argparse.Namespace, network: Network) -> int:
    if args.plot:
        new_figure(1, 1)  # A missing extra is then found before the work.
    network = network.fresh(expected_runs=USUAL_RUNS)
    original = load_network(args, USUAL_RUNS, model=args.against)
    with progress_bar("comparing"), layers.open_trials(args, network, original) as trials:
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
