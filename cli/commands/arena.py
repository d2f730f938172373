"""`motelite arena`: the memory that TFLM needs for a model."""

import argparse
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from motelite.cli.argument_types import file_ending_in
from motelite.cli.model_arguments import (
    add_model_arguments,
    add_target_argument,
    limits_of,
    load_model,
)
from motelite.cli.paths import MODEL_ENDINGS, add_plot_argument, files_read
from motelite.cli.printing import print_error, print_json, print_line, print_table, progress_bar
from motelite.interpreter.graph import op_label
from motelite.interpreter.tools.device.arena import Arena, measure_arena, with_offline_plan
from motelite.interpreter.tools.device.devices import DEVICES
from motelite.interpreter.tools.device.plot import plot_arena
from motelite.interpreter.tools.device.summary import plan_kernels
from motelite.interpreter.tools.writing.files import write_files
from motelite.interpreter.tools.writing.plots import rendered
from motelite.schema.tensor import short_name

_BUFFERS_SHOWN = 10
_TARGET_KEYS = ("activation_bytes", "persistent_estimate", "sufficient_bytes", "problems")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_target_argument(parser, "show this device in detail, and not a row for each of")
    parser.add_argument(
        "-o",
        "--write",
        "--output",
        type=file_ending_in(*MODEL_ENDINGS),
        metavar="PLANNED.tflite",
        help="save the model with a better offline plan for the target, or else for tflm",
    )
    add_plot_argument(parser, "the lifetimes, or with --write those of the new plan")


def run(args: argparse.Namespace) -> int:
    model, limits = load_model(args), limits_of(args)
    targets = [args.target] if args.target else list(DEVICES)
    arenas = [measure_arena(model, each, limits=limits) for each in targets]
    arena, planned, files = arenas[0], [], {}
    if args.write:
        with progress_bar("searching for a plan"):
            content = with_offline_plan(model, arena.target, limits=limits)
        planned = [measure_arena(content, each, limits=limits) for each in targets]
        files[args.write] = content
    if args.plot:
        title = f"{Path(args.write or args.model).name} on {arena.target}"
        files[args.plot] = rendered(plot_arena((planned or arenas)[0], title), args.plot)
    write_files(files, keep=files_read(args))

    _warn(arenas, planned)
    if args.json:
        brief = {each.target: {key: vars(each)[key] for key in _TARGET_KEYS} for each in arenas}
        print_json({**asdict(arena), "planned": planned[0] if planned else None, "targets": brief})
    else:
        if args.target:
            _print_sizes(arena)
            _print_peak(arena)
        else:
            _print_targets(arenas)
        if planned:
            _print_saving(args.write, arena, planned[0])

    if not any(each.sufficient_bytes for each in arenas):
        problem = min(arena.problems, key=lambda each: each.loads)
        print_error(f"{args.target or 'TFLM'} cannot run this model: {problem}; {problem.remedy}")
        return 1
    if cause := plan_kernels(model, limits)[1]:
        print_error(f"motelite cannot run this model: {cause}")
        return 1
    return 0


def _warn(arenas: Sequence[Arena], planned: Sequence[Arena]) -> None:
    if wrong := [each.target for each in arenas if each.problems and each.sufficient_bytes]:
        advice = f"see motelite inspect --target {wrong[0]}"
        warnings.warn(f"{', '.join(wrong)} may give wrong values; {advice}", stacklevel=1)
    if any(each.activation_bytes < each.lower_bound for each in arenas):
        warnings.warn("the offline plan overlaps tensors that are alive together", stacklevel=1)
    pairs = zip(arenas, planned, strict=False)
    if worse := [old.target for old, new in pairs if new.activation_bytes > old.activation_bytes]:
        message = f"the new plan needs more on {', '.join(worse)}; plan with --target for those"
        warnings.warn(message, stacklevel=1)


def _print_targets(arenas: Sequence[Arena]) -> None:
    rows = [
        (
            each.target,
            f"{each.activation_bytes:,}",
            f"{each.persistent_estimate:,}",
            f"{each.sufficient_bytes:,}" if each.sufficient_bytes else "cannot run",
        )
        for each in arenas
    ]
    print_table(("target", "activations", "persistent", "sufficient"), rows, left=["target"])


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
        ("-" if each.tensor is None else each.tensor, f"{each.size:,}", short_name(each.name))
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
    saving = f"{arena.activation_bytes:,} to {planned.activation_bytes:,} bytes on {arena.target}"
    total = f"; {planned.sufficient_bytes:,} are sufficient" if planned.sufficient_bytes else ""
    print_line(f"Wrote {path}: activations go from {saving}{total}.")
