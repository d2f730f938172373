"""`motelite compare --against FLOAT_MODEL`: what quantization cost, layer by layer."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from motelite.cli import layers
from motelite.cli.comparison_json import as_data, print_comparison
from motelite.cli.input_arguments import input_options, read_and_report
from motelite.cli.model_arguments import load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_note
from motelite.interpreter.network import (
    Network,
)
from motelite.interpreter.tools.debugging.loss.measure import dataset_trials, loss_over
from motelite.interpreter.tools.debugging.loss.pair import Trial, trials_of
from motelite.interpreter.tools.inputs import read_inputs
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.plots import new_figure, rendered
from motelite.schema.errors import InputError, LimitError

_USUAL_RUNS = 100  # of the other model: one for each layer, or more
_DATASET_ENDINGS = (".npz", ".npy", ".csv", ".tsv", ".txt")


def against_model(args: argparse.Namespace, network: Network) -> int:
    if args.plot:
        new_figure(1, 1)  # so that a missing extra is found before the work
    other, notes = load_network(args, _USUAL_RUNS, model=args.against), list[str]()
    loss = loss_over(_trials(args, network, notes), other, args.tolerance)
    for note in notes:
        print_note(note)
    if args.plot:
        write_files({args.plot: rendered(loss.plot(), args.plot)}, keep=files_read(args))
    if args.json:
        totals = {name: value for name, value in vars(loss).items() if name != "layers"}
        culprit = loss.culprit and {**as_data(loss.culprit.layer), **vars(loss.culprit)}
        if culprit:
            del culprit["layer"]
        print_comparison(args, loss.layers, **totals | {"culprit": culprit})
    else:
        print(loss)
    return int(any(each.difference for each in loss.layers))


def _trials(args: argparse.Namespace, network: Network, notes: list[str]) -> Iterator[Trial]:
    """INPUT... as one sample if it can be read so, and otherwise as a dataset."""
    if args.earlier or args.window is not None:
        yield layers.load_trial(args, network)
        return
    source, options, refusal = "".join(args.inputs), input_options(args), None
    is_dataset = len(args.inputs) == 1 and Path(source).is_dir()
    if len(args.inputs) == 1 and Path(source).suffix.lower() in _DATASET_ENDINGS:
        try:
            is_dataset = any(each.names for each in read_inputs(network, [source], options))
        except (InputError, LimitError) as error:
            is_dataset, refusal = Path(source).is_file(), error
    if not is_dataset:
        yield from trials_of(network, read_and_report(args, network))
        return
    try:
        yield from dataset_trials(network, source, options, args.label_column, args.labels, notes)
    except InputError as error:
        if refusal is None or str(refusal) == str(error):
            raise
        raise InputError(f"as one input, {refusal}; as a dataset, {error}") from None
