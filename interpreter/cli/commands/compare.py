"""`motelite compare`: the first layer that differs from another side's, and why."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from motelite.interpreter.cli import layers
from motelite.interpreter.cli.argument_types import number_from
from motelite.interpreter.cli.layers import LAYER_HEADERS, format_number, place_of
from motelite.interpreter.cli.model_arguments import load_network, other_arithmetic
from motelite.interpreter.cli.printing import print_json, print_line, print_note, print_table
from motelite.interpreter.network import (
    Network,
)
from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE, Difference
from motelite.interpreter.tools.debugging.compare.layers import (
    Finding,
    OtherSide,
    compare_layers,
    listed,
)
from motelite.interpreter.tools.debugging.compare.models import LayerError, compare_models
from motelite.interpreter.tools.debugging.compare.saved import holds_layers, read_saved
from motelite.interpreter.tools.debugging.recording import Activation, Recording, record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser)
    parser.add_argument(
        "--against",
        required=True,
        metavar="OTHER",
        help="litert or tflm, a trace, a log, a folder of dumps, or another model",
    )
    parser.add_argument(
        "--tolerance",
        type=number_from(0),
        default=DEFAULT_TOLERANCE,
        metavar="SHARE",
        help="for float tensors: of the largest magnitude (%(default)s); integers must be equal",
    )


def run(args: argparse.Namespace) -> int:
    network = load_network(args)
    if arithmetic := other_arithmetic(args):
        return _report(args, record(layers.load_run(args, network)), arithmetic)
    if holds_layers(args.against):
        return _against_saved(args, network)
    return _against_model(args, network)


def _against_saved(args: argparse.Namespace, network: Network) -> int:
    saved = read_saved(args.against, network)
    is_chosen = args.inputs or args.seed is not None or args.window is not None
    inputs = None if is_chosen else saved.inputs()
    if inputs:
        print_note(f"running on the input saved in {args.against}")
    return _report(args, record(layers.load_run(args, network, inputs)), saved)


def _report(args: argparse.Namespace, ours: Recording, against: OtherSide) -> int:
    findings = compare_layers(ours, against, args.tolerance)
    if args.json:
        _print_as_json(args, findings)
    else:
        _print_findings(args, ours, findings)
    return int(any(finding.difference for finding in findings))


def _print_findings(args: argparse.Namespace, ours: Recording, findings: Sequence[Finding]) -> None:
    headers = (*LAYER_HEADERS, "differ", "largest", "origin")
    print_table(headers, map(_finding_row, findings), left=("kind", "tensor", "origin"))
    print_line()
    compared = sum(finding.origin != "missing" for finding in findings)
    _print_verdict(args, findings, compared, len(findings))
    _print_coverage(findings)
    by_cause: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.own_difference:
            by_cause[tuple(finding.causes[:1])].append(finding)
    for group in by_cause.values():
        _print_cause(group, ours)


def _print_coverage(findings: Sequence[Finding]) -> None:
    """Where the other side showed less than every value."""
    shown = [finding for finding in findings if finding.origin != "missing"]
    compared = sum(finding.compared for finding in shown)
    if compared < (size := sum(finding.activation.spec.size for finding in shown)):
        print_line(f"Only the first values were given: {compared:,} of {size:,} were compared.")
    for basis, how in ("checksum", "by checksum"), ("rounded values", "to the digits printed"):
        places = [_short_place(finding.activation) for finding in shown if finding.basis == basis]
        if places:
            print_line(f"Compared {how}: {listed(places)}.")


def _finding_row(finding: Finding) -> list[object]:
    found, size = finding.difference, finding.compared
    extent = size if size == finding.activation.spec.size else f"first {size}"
    count = "" if finding.origin == "missing" else f"{found.count if found else 0} of {extent}"
    if finding.basis == "checksum":
        found, count = None, "checksum" if found else count
    origin = finding.origin
    if len(finding.suspects) > 1:
        origin = f"starts here or in an unseen op from {finding.suspects[0]} on"
    cells = [count, format_number(found.largest, 4) if found else "", origin]
    return [*layers.layer_cells(finding.activation), *cells]


def _print_cause(group: Sequence[Finding], ours: Recording) -> None:
    """`group` has the tensors that share their likeliest cause, or that have none."""
    first = group[0]
    places = listed([_short_place(finding.activation) for finding in group])
    if not first.causes:
        print_line(f"No known cause reproduces {places}.")
        if first.own_difference != first.difference and first.own_difference:
            place = _short_place(first.activation)
            print_line(
                f"  On the other side's inputs to {place}, {_first_of(first.own_difference)}"
            )
        if any(ours.layers[op].may_keep_state for finding in group for op in finding.suspects):
            print_line("  There is state here. If the other side ran before, add --earlier FILE.")
        return
    count = sum(finding.compared for finding in group)
    print_line(f"Cause: {first.causes[0]}.")
    print_line(f"  It reproduces all {count:,} of the other side's values in {places}.")
    for cause in first.causes[1:]:
        is_named = cause.rpartition(": ")[2] in first.causes[0]
        if not is_named and all(cause in finding.causes for finding in group):
            print_line(f"  So does {cause}.")


def _against_model(args: argparse.Namespace, network: Network) -> int:
    other = load_network(args, model=args.against)
    ours = record(layers.load_run(args, network))
    errors = compare_models(ours, other, args.tolerance)
    if args.json:
        _print_as_json(args, errors)
    else:
        headers = ("match", "largest error", "rms error", "SNR dB", "own SNR dB")
        rows = map(_error_row, errors)
        print_table((*LAYER_HEADERS, *headers), rows, left=("kind", "tensor", "match"))
        print_line()
        _print_verdict(args, errors, len(errors), len(ours.activations))
        noisy = [each for each in errors if each.difference and each.own_snr_db is not None]
        if worst := min(noisy, key=lambda each: each.own_snr_db or 0, default=None):
            print_line(f"Most error of its own: {place_of(worst.activation)}")
    return int(any(error.difference for error in errors))


def _error_row(error: LayerError) -> list[object]:
    return [
        *layers.layer_cells(error.activation),
        _short_place(error.match),
        format_number(error.largest_error, 3),
        format_number(error.rms_error, 3),
        *("" if ratio is None else f"{ratio:.1f}" for ratio in (error.snr_db, error.own_snr_db)),
    ]


def _print_verdict(
    args: argparse.Namespace, results: Sequence[Finding | LayerError], compared: int, total: int
) -> None:
    for result in results:
        if result.difference:
            print_line(f"First difference: {place_of(result.activation)}")
            print_line(f"  {_first_of(result.difference)}")
            return
    print_line(f"No difference from {args.against}: {compared} of {total} tensors were compared.")


def _first_of(found: Difference) -> str:
    if not found.count:
        ours, theirs = int(found.ours), int(found.theirs)
        return f"the checksum is {ours:08x} here, {theirs:08x} on the other side."
    count = (
        "1 value differs, at" if found.count == 1 else f"{found.count:,} values differ, first at"
    )
    values = f"{format_number(found.ours)} here, {format_number(found.theirs)} on the other side"
    return f"{count} {list(found.index)}: {values}."


def _print_as_json(args: argparse.Namespace, results: Sequence[Finding | LayerError]) -> None:
    tensors = [_as_data(result) for result in results]
    first = next((each for each in tensors if each["difference"]), None)
    sides = {"arithmetic": args.arithmetic, "against": args.against}
    print_json({**sides, "equal": first is None, "first_difference": first, "tensors": tensors})


def _as_data(result: Finding | LayerError) -> dict[str, Any]:
    data = result.activation.identity()
    for name, value in vars(result).items():
        if isinstance(value, Difference):
            data[name] = asdict(value)
        elif name != "activation":
            data[name] = value.identity() if isinstance(value, Activation) else value
    return data


def _short_place(activation: Activation) -> str:
    return f"op {activation.layer.step.index}" if activation.layer else "the input"
