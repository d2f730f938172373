"""`motelite compare --against FLOAT_MODEL`: what quantization cost, layer by layer."""

import argparse
from pathlib import Path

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
from motelite.interpreter.tools.inputs.reading import read_into
from motelite.interpreter.tools.inputs.streaming import require_state_choice
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.plots import new_figure, rendered
from motelite.schema.errors import InputError, LimitError

_USUAL_RUNS = 100  # The other model runs at least once for each layer.
_DATASET_ENDINGS = (".npz", ".npy", ".csv", ".tsv", ".txt")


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
    """INPUT... is one sample if it can be read so, and otherwise a dataset."""
    source, options, refusal = "".join(args.inputs), input_options(args), None
    bindings = bindings_against(network, original, options)
    if args.earlier or args.window is not None:
        return loss_over([layers.load_trial(args, bindings)], original, args.tolerance)
    is_dataset = len(args.inputs) == 1 and Path(source).is_dir()
    if len(args.inputs) == 1 and Path(source).suffix.lower() in _DATASET_ENDINGS:
        try:
            is_dataset = any(each.names for each in read_into(bindings, [source]))
        except (InputError, LimitError) as error:
            is_dataset, refusal = Path(source).is_file(), error
    if is_dataset and not Path(source).is_dir():
        require_state_choice(network, args.keep_state)
    if not is_dataset or (args.keep_state and network.has_state):
        inputs = read_and_report(args, network, bindings)
        trials = trials_of(
            network, inputs, any(each.names for each in inputs) and not args.keep_state
        )
        return loss_over(trials, original, args.tolerance)
    labels = {"labels": args.labels, "label_column": args.label_column}
    try:
        return measure_loss(
            network, original, source, options=options, tolerance=args.tolerance, **labels
        )
    except InputError as error:
        if refusal is None or str(refusal) == str(error):
            raise
        raise InputError(f"as one input, {refusal}; as a dataset, {error}") from None
