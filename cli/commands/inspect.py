"""`motelite inspect`: what a model holds, and whether motelite and a target can run it."""

import argparse
import dataclasses
import itertools
from collections.abc import Iterable

from motelite.cli.model_arguments import (
    add_arithmetic_arguments,
    add_model_arguments,
    limits_of,
    load_model,
)
from motelite.cli.printing import print_error, print_json, print_line, print_table
from motelite.interpreter.graph import op_label
from motelite.interpreter.tools.device.devices import DEVICES
from motelite.interpreter.tools.device.preflight import Preflight, Problem, check_tflm
from motelite.interpreter.tools.device.summary import (
    ModelSummary,
    OpSummary,
    SubgraphSummary,
    TensorSummary,
    summarize,
)
from motelite.schema.tensor import short_name

_TENSOR_HEADERS = ("", "tensor", "type", "quantization", "signature name", "name")
_LONGEST_OPTION = 40
_USUAL_OPTIONS = {
    "axis": None,  # An axis of 0 is shown.
    "dilation_h_factor": 1,
    "dilation_w_factor": 1,
    "quantized_bias_type": "float32",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_arithmetic_arguments(parser, "list what this device lacks or gets wrong, and its resolver")
    parser.add_argument(
        "--rounding", action="store_true", help="list how each op rounds under the arithmetic"
    )


def run(args: argparse.Namespace) -> int:
    model, limits = load_model(args), limits_of(args)
    check = check_tflm(model, args.target, limits=limits) if args.target else None
    summary = summarize(model, args.arithmetic, limits=limits)
    if check and not args.rounding:
        if args.json:
            verdicts = {"runs_in_tflm": not check.problems, "cannot_run": summary.cannot_run}
            print_json({**verdicts, **dataclasses.asdict(check)})
        else:
            _print_check(check)
    elif args.json:
        print_json({**dataclasses.asdict(summary), "arithmetic": args.arithmetic})
    elif args.rounding:
        _print_roundings(summary, args.arithmetic)
    else:
        _print_summary(summary)

    problems = check.problems if check else ()
    if problems and args.rounding:
        print_error(f"on {args.target}, {problems[0]}; leave out --rounding to list every problem")
    if summary.cannot_run and not args.json:
        print_line()
        print_line(f"motelite cannot run this model: {summary.cannot_run}")
    return 1 if problems or summary.cannot_run else 0


def _print_roundings(summary: ModelSummary, arithmetic: str) -> None:
    headers = ("op", "name", f"rounding under {arithmetic}")
    rows = [
        (f"{graph.index}:{op.index}" if graph.index else op.index, op.name, _roundings(op))
        for graph in summary.subgraphs
        for op in graph.ops
    ]
    print_table(headers, rows, left=headers[1:])


def _roundings(op: OpSummary) -> str:
    """Its stages are named only if they round in different ways."""
    if len(rules := set(op.roundings.values())) <= 1:
        return next(iter(rules), "-")
    return ", ".join(f"{stage}: {rule}" for stage, rule in op.roundings.items())


def _print_summary(summary: ModelSummary) -> None:
    ops = [op for graph in summary.subgraphs for op in graph.ops]
    at_least = "at least " if any(op.macs is None for op in ops) else ""
    print_line(
        f"{summary.file_bytes:,} bytes of {summary.format}; ops: {len(ops):,}, "
        f"MACs: {at_least}{summary.macs:,}, weight bytes: {summary.weight_bytes:,}"
    )
    if summary.has_loops:
        print_line("The MACs count one pass of each loop, however many it makes.")
    if summary.description:
        print_line(f"description: {summary.description}")
    for label, sizes in (("metadata", summary.metadata), ("attached", summary.attached_files)):
        listed = ", ".join(f"{name} ({size:,} bytes)" for name, size in (sizes or {}).items())
        if listed or sizes is None:
            print_line(f"{label}: {listed or 'a zip that cannot be read'}")
    for graph in summary.subgraphs:
        print_line()
        if len(summary.subgraphs) > 1:
            print_line(f"subgraph {graph.index} {graph.name}".rstrip())
        _print_subgraph(graph)
    if summary.state:
        print_line()
        headers = ("state", "name", "type")
        rows = [
            (
                each.kind,
                short_name(each.name),
                f"{each.type}{list(each.shape or ())}" if each.type else "?",
            )
            for each in summary.state
        ]
        print_table(headers, rows, left=headers)


def _print_subgraph(graph: SubgraphSummary) -> None:
    rows = [_tensor_row("input", each) for each in graph.inputs]
    rows += [_tensor_row("output", each) for each in graph.outputs]
    if rows:
        print_table(_TENSOR_HEADERS, rows, left=set(_TENSOR_HEADERS) - {"tensor"})
        print_line()
    headers = ("op", "name", "version", "inputs", "outputs", "MACs", "weight bytes", "options")
    print_table(headers, map(_op_row, graph.ops), left=("name", "inputs", "outputs", "options"))


def _tensor_row(role: str, tensor: TensorSummary) -> tuple[object, ...]:
    described = f"{tensor.type}{list(tensor.shape)}"
    if -1 in (tensor.shape_signature or ()):
        described += f" of {list(tensor.shape_signature or ())}"
    names = ", ".join(f"{key}.{name}" for key, name in tensor.signature_names.items())
    return (
        role,
        tensor.index,
        described,
        tensor.quantization or "-",
        names or "-",
        short_name(tensor.name),
    )


def _op_row(op: OpSummary) -> tuple[object, ...]:
    macs = "?" if op.macs is None else f"{op.macs:,}"
    options = " ".join(
        f"{name}={value!s:.{_LONGEST_OPTION}}"
        for name, value in op.options.items()
        if not _is_default(name, value)
    )
    operands = (_operands(op.inputs), _operands(op.outputs))
    return op.index, op.name, op.version, *operands, macs, f"{op.weight_bytes:,}", options


def _is_default(name: str, value: object) -> bool:
    """Only --json shows the options that have their default value."""
    if name in _USUAL_OPTIONS:
        return value == _USUAL_OPTIONS[name]
    return isinstance(value, int | str) and value in (0, "", "NONE", "DEFAULT")


def _operands(tensors: Iterable[TensorSummary | None]) -> str:
    """A run of one type and shape is named once, with its length."""
    described = (f"{each.type}[{','.join(map(str, each.shape))}]" for each in tensors if each)
    runs = ((text, len(list(run))) for text, run in itertools.groupby(described))
    return " ".join(f"{count}*{text}" if count > 1 else text for text, count in runs)


def _print_check(check: Preflight) -> None:
    count = len(check.problems)
    verdict = {0: "No problems", 1: "1 problem"}.get(count, f"{count} problems")
    print_line(f"{verdict} in {DEVICES[check.target].title}.")
    _print_problems(check.problems + check.notes)
    print_line()
    for line in check.resolver:
        print_line(line)
    print_line()
    print_line(f"Resource variables: {check.resource_variables}")
    versions = ", ".join(f"{name} {version}" for name, version in check.op_versions.items())
    print_line(f"Op versions: {versions or 'none'}")


def _print_problems(found: Iterable[Problem]) -> None:
    alike: dict[tuple[str | None, str, str], list[Problem]] = {}
    for problem in found:
        alike.setdefault((problem.op, problem.cause, problem.remedy), []).append(problem)
    for (op, cause, remedy), problems in alike.items():
        print_line()
        prefix = "Note: " if problems[0].kind == "note" else ""
        print_line(f"{prefix}{op or 'The model'} {cause}")
        if op:
            places = (op_label(each.subgraph or 0, each.index or 0) for each in problems)
            print_line(f"  at: {', '.join(places)}")
        if problems[0].kind == "wrong":
            print_line("  TFLM may give wrong values and no error")
        print_line(f"  remedy: {remedy}")
