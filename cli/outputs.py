"""Printing a model's outputs: for one run, along a recording, for many samples, or as a scene."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.cli.printing import print_line, print_table
from motelite.interpreter import values
from motelite.interpreter.tools.scoring.events import Events
from motelite.interpreter.tools.scoring.outputs import Choice, Output
from motelite.interpreter.tools.scoring.scenes import Scene
from motelite.interpreter.tools.writing.tables import counted
from motelite.schema.tensor import Array

_MAX_VALUES = 64  # A longer output is shortened.
_BAR_WIDTH = 30
_SIDES = ("top", "left", "bottom", "right")


def print_output(output: Output, times: Array | None, top: int) -> None:
    print_line(f"output {values.describe(replace(output.spec, name=output.name))}")
    if times is None:
        if values.is_quantized(output.spec):
            print_line(f"  quantized  {_listed(output.stored)}")
        print_line(f"  real       {_listed(output.real)}")
    else:
        for window, time in enumerate(times):
            best = output.top(1, window)
            shown = _choice_line(best[0], output, 0) if best else _listed(output.real[window])
            print_line(f"  {time:7.2f} s  {shown}")
        if output.scores is not None:
            print_line(f"{'peak' if output.is_streaming else 'mean'} over {len(times)} windows")
    choices = output.top(top) if output.spec.size > 1 or times is not None else []
    width = max((len(choice.label or "") for choice in choices), default=0)
    for choice in choices:
        print_line(f"  {_choice_line(choice, output, width)}")


def print_samples(outputs: Sequence[Output], names: Sequence[str], top: int) -> None:
    """A row for each sample: its best classes, or else the values."""
    headers = ["sample", *(output.name for output in outputs)]
    rows = [[name, *(_cell(each, at, top) for each in outputs)] for at, name in enumerate(names)]
    print_table(headers, rows, left=headers)


def print_events(events: Events) -> None:
    print_line(events)
    for each in events.found:
        name = each.label or (f"class {each.index}" if events.has_classes else "")
        print_line(f"  {each.time:7.2f} s to {each.end:.2f} s  {each.score:.4f}  {name}".rstrip())


def print_scene(scene: Scene) -> None:
    if scene.detections is not None:
        print_line(
            f"{counted(len(scene.detections), 'object')} scoring {scene.threshold:g} or more"
        )
        for each in scene.detections:
            sides = ", ".join(map("{} {:.3f}".format, _SIDES, each.box))
            print_line(f"  {each.label} {each.score:.2f}  ({sides})")
    if scene.shares is not None:
        rows = [(each.label, f"{each.share:.1%}") for each in scene.shares]
        print_table(("class", "of the mask"), rows, left=("class",))
    if scene.keypoints is not None:
        points = [
            (each.label, f"{each.score:.2f}", f"{each.y:.3f}", f"{each.x:.3f}")
            for each in scene.keypoints
        ]
        print_table(("keypoint", "score", "y", "x"), points, left=("keypoint",))


def _cell(output: Output, sample: int, top: int) -> str:
    best = output.top(top, sample) if output.spec.size > 1 else []
    named = (f"{each.label or f'class {each.index}'} {each.score:.4f}" for each in best)
    listed = _listed(output.real[sample])
    return ", ".join(named) or (listed.strip("[]") if output.spec.size == 1 else listed)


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
        threshold=_MAX_VALUES,
        edgeitems=6,
        separator=", ",
        formatter={"int_kind": str, "float_kind": "{:.4g}".format},
    )
    return text if array.size <= _MAX_VALUES else f"{text} ({array.size:,} values)"
