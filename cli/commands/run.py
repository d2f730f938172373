"""`motelite run`: inputs in, answers out."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.cli.argument_types import at_least
from motelite.cli.input_arguments import (
    add_input_arguments,
    add_state_arguments,
    input_options,
    read_and_report,
    report,
)
from motelite.cli.model_arguments import (
    add_model_arguments,
    add_network_arguments,
    load_network,
)
from motelite.cli.outputs import print_events, print_output, print_samples, print_scene
from motelite.cli.paths import add_npz_argument, add_plot_argument, files_read
from motelite.cli.printing import print_json, print_line
from motelite.interpreter import values
from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs import Input, read_inputs
from motelite.interpreter.tools.inputs.streaming import (
    as_samples,
    require_state_choice,
    split_batch,
)
from motelite.interpreter.tools.scoring.events import events_in
from motelite.interpreter.tools.scoring.outputs import Output, answer
from motelite.interpreter.tools.scoring.scenes import HEADS, read_scene, stated_head
from motelite.interpreter.tools.writing.files import write_files, write_npz
from motelite.interpreter.tools.writing.plots import rendered
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_TOP = 3
_INKS = " .:-=+*#%@"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_network_arguments(parser)
    add_input_arguments(parser)
    add_npz_argument(parser, "save the output tensors under their names")
    parser.add_argument(
        "--top",
        type=at_least(0),
        metavar="K",
        help=f"classes to show ({_TOP}); given, it also ranks outputs that may be logits",
    )
    parser.add_argument("--labels", metavar="FILE", help="the names of the classes")
    parser.add_argument(
        "--threshold", type=at_least(-math.inf), metavar="T", help="the lowest score that counts"
    )
    add_state_arguments(parser)
    parser.add_argument(
        "--head", choices=HEADS, help="how to read a detector's outputs, if the model does not say"
    )
    add_plot_argument(parser, "the answer")


def run(args: argparse.Namespace) -> int:
    network = load_network(args)
    inputs = _read(args, network)
    longest = max(inputs, key=lambda each: len(each.windows), default=None)
    runs = len(longest.windows) if longest else 1
    times, names = (longest.times, longest.names) if longest and runs > 1 else (None, None)
    if runs > 1:  # So many may repay a compile.
        network = load_network(args, expected_runs=runs)
    if names:
        require_state_choice(network, args.keep_state)
    if args.head and runs > 1:
        raise InputError(f"--head reads the answer to one image, and there are {runs:,} samples")
    head = args.head or (stated_head(network) if runs == 1 else None)
    outputs = answer(network, inputs, None if head else args.labels, bool(args.keep_state))
    if outputs and len(outputs[0].real) > runs:  # One run took a batch.
        names = list(map(str, range(len(outputs[0].real))))
    scene = events = None
    if head:
        scene = read_scene(head, network, inputs, outputs, args.labels, args.threshold)
    elif longest and longest.times is not None and (runs > 1 or args.threshold is not None):
        events = events_in(network, outputs, longest.times, args.threshold)
    elif args.threshold is not None:
        raise InputError(
            "--threshold is for boxes, keypoints, and events in a recording; for a table, give its "
            "--sample-rate, or put a unit in the title of its time, as in time_ms"
        )
    if args.plot:
        from motelite.interpreter.tools.scoring.plot import plot_windows

        if not scene and (not outputs or len(outputs[0].real) == 1):
            raise InputError(
                "--plot draws a recording, many samples, or else boxes, a mask or keypoints; "
                "say which of those with --head"
            )
        figure = scene.plot() if scene else plot_windows(outputs[0], times, events)
        write_files({args.plot: rendered(figure, args.plot)}, keep=files_read(args))
    if args.output:
        arrays = {each.name: _as_run(each.stored, runs) for each in outputs}
        write_npz(args.output, arrays, keep=files_read(args))
    if args.json:
        fields = _as_data(outputs, runs, names, _TOP if args.top is None else args.top)
        fields |= {"events": events.found} if events else {}
        for kind in ("detections", "shares", "keypoints"):
            if scene and (found := getattr(scene, kind)) is not None:
                fields[kind] = found
        print_json({"times": times, **fields})
    elif scene:
        print_scene(scene)
    else:
        if inputs and not args.inputs and args.seed is None:  # It is a bundled model's sample.
            _draw(inputs[0])
        if args.threshold is None:  # Otherwise the events stand for the windows.
            _print(outputs, times, names, args.top)
        if events:
            print_events(events)
    return 0


def _read(args: argparse.Namespace, network: Network) -> list[Input]:
    """Several files for a model with one input are samples."""
    if len(network.inputs) > 1 or len(args.inputs) < 2:
        return read_and_report(args, network)
    options = input_options(args)
    files = [read_inputs(network, [file], options, args.seed or 0)[0] for file in args.inputs]
    report(files)
    return [as_samples([split_batch(network, [each])[0] for each in files])]


def _as_run(windows: Array, runs: int) -> Array:
    """With a first axis of runs only if there were several."""
    return windows if runs > 1 else windows.swapaxes(0, int(len(windows) > 1))[0, ...]


def _as_data(
    outputs: Sequence[Output], runs: int, names: Sequence[str] | None, top: int
) -> dict[str, object]:
    described = [
        {
            "name": output.name,
            "type": output.spec.type,
            "shape": _as_run(output.real, runs).shape if runs == 1 else output.spec.shape,
            "stored": _as_run(output.stored, runs),
            "real": _as_run(output.real, runs),
            "top": [] if names else output.top(top),
        }
        for output in outputs
    ]
    if not names or not outputs:
        return {"outputs": described}
    count = top if outputs[0].spec.size > 1 else 0
    samples = [{"sample": name, "top": outputs[0].top(count, at)} for at, name in enumerate(names)]
    return {"outputs": described, "samples": samples}


def _print(
    outputs: Sequence[Output], times: Array | None, names: Sequence[str] | None, top: int | None
) -> None:
    if top is None:  # What may not be class scores is ranked only on request.
        outputs = [
            each if each.holds_scores or each.spec.size == 1 else replace(each, holds_scores=False)
            for each in outputs
        ]
    if names:
        print_samples(outputs, names, 1 if top is None else top)
        return
    for output in outputs:
        print_output(output, times, _TOP if top is None else top)


def _draw(image: Input) -> None:
    """A small grey image with values from 0 to 1, two characters to a pixel."""
    ink = np.clip(values.dequantize(image.spec, image.array).squeeze(), 0, 1)
    print_line(f"input {image.spec}")
    for row in np.rint(ink * (len(_INKS) - 1)).astype(int):
        print_line(("  " + "".join(2 * _INKS[level] for level in row)).rstrip())
