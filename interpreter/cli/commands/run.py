"""`motelite run`: inputs in, answers out."""

import argparse
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.cli.argument_types import at_least, file_ending_in, number_from
from motelite.interpreter.cli.input_arguments import add_input_arguments, read_and_report
from motelite.interpreter.cli.model_arguments import (
    add_model_arguments,
    add_network_arguments,
    load_network,
)
from motelite.interpreter.cli.paths import files_read
from motelite.interpreter.cli.printing import print_json, print_line
from motelite.interpreter.cli.scenes import add_head_argument, print_scene, scene_as_data
from motelite.interpreter.tools.inputs import Input
from motelite.interpreter.tools.scoring.outputs import Choice, Output, answer
from motelite.interpreter.tools.scoring.scenes import Scene, plain_head, read_scene
from motelite.interpreter.tools.scoring.scenes.plot import plot_scene
from motelite.interpreter.tools.writing.files import write_files, write_npz
from motelite.interpreter.tools.writing.pictures import PICTURE_ENDINGS, rendered
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOP = 3
_MOST_VALUES = 64  # that are printed in full
_BAR_WIDTH = 30
_INKS = " .:-=+*#%@"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_network_arguments(parser)
    add_input_arguments(parser)
    parser.add_argument(
        "--output",
        type=file_ending_in(".npz"),
        metavar="OUT.npz",
        help="save the outputs, unconverted",
    )
    parser.add_argument(
        "--top",
        type=at_least(0),
        metavar="K",
        help=f"classes to show ({_TOP}); given, it also ranks outputs that may be logits",
    )
    parser.add_argument("--labels", metavar="FILE", help="the names of the classes")
    parser.add_argument(
        "--threshold", type=number_from(-math.inf), metavar="T", help="the least score that counts"
    )
    add_head_argument(parser)
    parser.add_argument(
        "--plot",
        type=file_ending_in(*PICTURE_ENDINGS),
        metavar="FILE",
        help="draw the answer as .png, .svg or .pdf",
    )


def run(args: argparse.Namespace) -> int:
    network = load_network(args)
    inputs = read_and_report(args, network)
    times = next((each.times for each in inputs if len(each.windows) > 1), None)
    if times is not None:  # so many runs may repay a compile
        network = load_network(args, expected_runs=len(times))
    head = args.head or (plain_head(network) if times is None else None)
    outputs = answer(network, inputs, None if head else args.labels)
    scene = head and read_scene(head, network, inputs, outputs, args.labels, args.threshold)
    if args.plot:
        write_files({args.plot: rendered(_figure(scene), args.plot)}, keep=files_read(args))
    if args.output:
        arrays = {
            f"output_{at}": _without_lone_window(each.stored) for at, each in enumerate(outputs)
        }
        write_npz(args.output, arrays, keep=files_read(args))
    if args.json:
        _print_as_json(outputs, times, _TOP if args.top is None else args.top, scene)
        return 0
    if scene:
        print_scene(scene)
        return 0
    if inputs and not args.inputs and args.seed is None:  # a bundled model's sample
        _draw(inputs[0])
    for output in outputs:
        _print_output(output, times, args.top)
    return 0


def _figure(scene: Scene | None) -> "Figure":
    if scene is None:
        raise InputError("--plot draws boxes, a mask or keypoints; say which with --head")
    return plot_scene(scene)


def _without_lone_window(windows: Array) -> Array:
    return windows[0, ...] if len(windows) == 1 else windows


def _print_as_json(
    outputs: Sequence[Output], times: Array | None, top: int, scene: Scene | None
) -> None:
    described = [
        {
            "name": output.name,
            "type": output.spec.type,
            "shape": output.spec.shape,
            "stored": _without_lone_window(output.stored),
            "real": _without_lone_window(output.real),
            "top": [asdict(choice) for choice in output.top(top)],
        }
        for output in outputs
    ]
    print_json({"times": times, "outputs": described, **(scene_as_data(scene) if scene else {})})


def _draw(picture: Input) -> None:
    """A small grey picture with values from 0 to 1, two characters to a pixel."""
    ink = np.clip(values.dequantize(picture.spec, picture.array).squeeze(), 0, 1)
    print_line(f"input {picture.spec}")
    for row in np.rint(ink * (len(_INKS) - 1)).astype(int):
        print_line(("  " + "".join(2 * _INKS[level] for level in row)).rstrip())


def _print_output(output: Output, times: Array | None, top: int | None) -> None:
    print_line(f"output {values.describe(replace(output.spec, name=output.name))}")
    if top is None and not output.holds_scores and output.spec.size > 1:
        output = replace(output, holds_scores=False)
    if times is None:
        if values.is_quantized(output.spec):
            print_line(f"  stored  {_listed(output.stored)}")
        print_line(f"  real    {_listed(output.real)}")
    else:
        _print_over_time(output, times)
    if output.spec.size > 1 or times is not None:
        _print_choices(output.top(_TOP if top is None else top), output)


def _print_over_time(output: Output, times: Array) -> None:
    for window, time in enumerate(times):
        best = output.top(1, window)
        shown = _choice_line(best[0], output, 0) if best else _listed(output.real[window])
        print_line(f"  {time:7.2f} s  {shown}")
    if output.scores is not None:
        print_line(f"{'peak' if output.is_streaming else 'mean'} over {len(times)} windows")


def _print_choices(choices: Sequence[Choice], output: Output) -> None:
    width = max((len(choice.label or "") for choice in choices), default=0)
    for choice in choices:
        print_line(f"  {_choice_line(choice, output, width)}")


def _choice_line(choice: Choice, output: Output, label_width: int) -> str:
    cells = [f"{choice.score:.4f}"]
    if output.spec.size > 1:
        cells.insert(0, f"class {choice.index:<{len(str(output.spec.size - 1))}}")
    if choice.label is not None:
        cells.append(choice.label.ljust(label_width))
    if output.is_probability:
        cells.append("#" * round(choice.score * _BAR_WIDTH))
    return "  ".join(cells).rstrip()


def _listed(array: Array) -> str:
    text = np.array2string(
        array.ravel(),
        max_line_width=sys.maxsize,
        threshold=_MOST_VALUES,
        edgeitems=6,
        separator=", ",
        formatter={"int_kind": str, "float_kind": "{:.4g}".format},
    )
    return text if array.size <= _MOST_VALUES else f"{text} ({array.size:,} values)"
