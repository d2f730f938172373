"""`motelite bench`: latency, throughput, and where the time goes."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict
from time import perf_counter

from motelite.cli.argument_types import at_least
from motelite.cli.input_arguments import add_input_arguments, read_and_report
from motelite.cli.model_arguments import (
    add_model_arguments,
    add_network_arguments,
    load_network,
)
from motelite.cli.printing import print_json, print_line, print_table, progress_bar
from motelite.interpreter.tools.debugging import bench
from motelite.interpreter.tools.debugging.recording import Recording, Run
from motelite.schema.errors import InputError

_SHORTEST_DURATION = 0.001


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_network_arguments(parser)
    add_input_arguments(parser)
    parser.set_defaults(seed=0)  # Inputs are random unless files are named.
    parser.add_argument(
        "--duration",
        type=at_least(_SHORTEST_DURATION),
        default=2.0,
        metavar="SECONDS",
        help="half for whole runs and half for single ops (default: 2)",
    )
    parser.add_argument(
        "--instruction-set",
        type=str.lower,
        metavar="NAME",
        help="the one to compile for, such as avx512 or portable",
    )


def run(args: argparse.Namespace) -> int:
    if args.target:
        return _count_instructions(args)
    start = perf_counter()
    if args.instruction_set and args.backend == "numpy":
        raise InputError("--instruction-set is for the native backend")
    network = load_network(args, expected_runs=sys.maxsize, instruction_set=args.instruction_set)
    load_seconds = perf_counter() - start
    inputs = [each.array for each in read_and_report(args, network)]
    with progress_bar("timing", timed=True) as update:
        latency = bench.time_runs(network, inputs, args.duration / 2)
        update(1, 2)
        ops = bench.time_ops(network, inputs, args.duration / 2, latency.latency_seconds["p50"])
    code = bench.instruction_set(network)
    if args.json:
        chosen = {"arithmetic": args.arithmetic, "instruction_set": code, "threads": args.threads}
        print_json({**chosen, "load_seconds": load_seconds, **asdict(latency), "ops": ops})
        return 0
    levels = (f"{name} {_microseconds(time)}" for name, time in latency.latency_seconds.items())
    print_line(
        f"running     {args.arithmetic} arithmetic, {code or 'NumPy'}, threads: {args.threads}"
    )
    print_line(f"load        {load_seconds * 1e3:,.1f} ms")
    print_line(f"first run   {_microseconds(latency.first_run_seconds)} us")
    print_line(f"latency     {'  '.join(levels)} us")
    print_line(f"throughput  {latency.runs_per_second:,.1f} runs/s, over {latency.runs:,} runs")
    _print_ops(ops, latency.latency_seconds["p50"])
    return 0


def _count_instructions(args: argparse.Namespace) -> int:
    from motelite.interpreter.tools.device.compiled.cores import FLAGS, count_instructions

    if args.instruction_set or args.threads > 1:
        raise InputError("--instruction-set and --threads are for this computer, not a --target")
    network = load_network(args, model=args.model)  # Compiled code lacks TFLM's limits.
    inputs = [each.array for each in read_and_report(args, network)]
    with progress_bar("building and emulating"):
        count = count_instructions(Recording(Run(network, inputs)), args.target)
    if args.json:
        chosen = {"target": args.target, "arithmetic": args.arithmetic, "flags": FLAGS[args.target]}
        print_json({**chosen, **count._asdict()})
        return 0
    rows = [(op["index"], op["name"], f"{op['instructions']:,}") for op in count.ops]
    print_table(("op", "name", "instructions"), rows, left=("name",))
    print_line(f"{count.instructions:,} instructions in qemu, built with {FLAGS[args.target]}")
    print_line(
        f"flash: {count.code_bytes:,} bytes of code, and {count.constant_bytes:,} of constants"
    )
    print_line(f"RAM: an arena of {count.arena_bytes:,} bytes, and {count.stack_bytes:,} of stack")
    return 0


def _print_ops(ops: Sequence[bench.OpTime], latency: float) -> None:
    rows: list[tuple[object, ...]] = [
        (
            op.index,
            op.name,
            _microseconds(op.seconds),
            f"{op.share:.1%}",
            f"{op.macs:,}" if op.macs else "-",
            op.routine or f"not native: {op.why_not_native}",
        )
        for op in ops
    ]
    seconds, macs = sum(op.seconds for op in ops), sum(op.macs for op in ops)
    rows.append(("", "call from Python", _microseconds(latency - seconds), "", "", ""))
    rows.append(("", "total", _microseconds(latency), "", f"{macs:,}", ""))
    print_line()
    print_table(("op", "name", "us", "time", "MACs", "routine"), rows, ("name", "routine"))


def _microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.1f}"
