"""`motelite arena`."""

import argparse
import dataclasses
from pathlib import Path

from motelite.cli.argument_types import file_ending_in
from motelite.cli.model_arguments import (
    add_model_arguments,
    add_target_argument,
    limits_of,
    load_model,
)
from motelite.cli.paths import MODEL_ENDINGS, files_read
from motelite.cli.printing import (
    print_json,
    print_line,
    print_table,
    print_warning,
)
from motelite.interpreter.graph import op_label
from motelite.interpreter.tools.device.arena import Arena, measure_arena, with_offline_plan
from motelite.interpreter.tools.device.plot import plot_arena
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.pictures import PICTURE_ENDINGS, rendered

_BUFFERS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_target_argument(parser, "the device, if not tflm", default="tflm")
    parser.add_argument(
        "--write",
        type=file_ending_in(*MODEL_ENDINGS),
        metavar="PLANNED.tflite",
        help="save the model with a better offline plan",
    )
    parser.add_argument(
        "--plot",
        type=file_ending_in(*PICTURE_ENDINGS),
        metavar="FILE",
        help="draw the lifetimes as .png, .svg or .pdf; with --write, those of the new plan",
    )


def run(args: argparse.Namespace) -> int:
    model, limits = load_model(args), limits_of(args)
    arena, planned, files = measure_arena(model, limits, target=args.target), None, {}
    if args.write:
        files[args.write] = with_offline_plan(model, limits, target=args.target)
        planned = measure_arena(files[args.write], limits, target=args.target)
    if args.plot:
        figure = plot_arena(planned or arena, title=Path(args.write or args.model).name)
        files[args.plot] = rendered(figure, args.plot)
    write_files(files, keep=files_read(args))

    _warn(arena)
    if args.json:
        print_json(
            {**dataclasses.asdict(arena), "planned": planned and dataclasses.asdict(planned)}
        )
    else:
        _print_sizes(arena)
        _print_peak(arena)
        if planned:
            _print_saving(args.write, arena, planned)
    return 0


def _warn(arena: Arena) -> None:
    if arena.problems:
        verdict = (
            "TFLM may give wrong values for this model"
            if arena.sufficient_bytes
            else "TFLM does not run this model as it is, so no size is known to be enough"
        )
        print_warning(f"{verdict}; see motelite inspect --target {arena.target}")
    if arena.activation_bytes < arena.lower_bound:
        print_warning("the model's offline plan overlaps tensors that are alive together")


def _print_sizes(arena: Arena) -> None:
    planner = "the model's offline plan" if arena.has_offline_plan else "TFLM's own plan"
    pointers = f"{arena.pointer_bits}-bit pointers"
    rows = [
        ("activations", arena.activation_bytes, f"exact, with scratch, under {planner}"),
        ("lower bound", arena.lower_bound, "for any plan of these tensors"),
        ("persistent", arena.persistent_estimate, f"an upper estimate, with {pointers}"),
    ]
    if arena.sufficient_bytes:
        rows.append(("sufficient", arena.sufficient_bytes, f"to load and run it on {arena.target}"))
    print_table(("", "bytes", ""), [(name, f"{n:,}", note) for name, n, note in rows], left=[""])


def _print_peak(arena: Arena) -> None:
    if not (peak := arena.peak):
        return
    print_line()
    place = op_label(peak.subgraph, peak.index)
    print_line(f"The peak is at {place} ({peak.op}), with {peak.live_bytes:,} bytes alive:")
    alive = [each for each in arena.buffers if each.first <= peak.step <= each.last]
    alive.sort(key=lambda each: -each.size)
    rows = [
        ("-" if each.tensor is None else each.tensor, f"{each.size:,}", each.name)
        for each in alive[:_BUFFERS_SHOWN]
    ]
    if rest := alive[_BUFFERS_SHOWN:]:
        rows.append(("", f"{sum(each.size for each in rest):,}", f"in {len(rest)} more"))
    print_table(("tensor", "bytes", "name"), rows, left=("name",))


def _print_saving(path: Path, arena: Arena, planned: Arena) -> None:
    print_line()
    if planned.activation_bytes == arena.activation_bytes:
        print_line(f"No smaller plan was found, so {path} is the model unchanged.")
        return
    saving = f"{arena.activation_bytes:,} to {planned.activation_bytes:,} bytes"
    total = f"; {planned.sufficient_bytes:,} are sufficient" if planned.sufficient_bytes else ""
    print_line(f"Wrote {path}: activations go from {saving}{total}.")
