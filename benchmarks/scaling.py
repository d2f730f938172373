"""The time to load and plan a graph, beside one with ten times the ops."""

import argparse
import gc
from collections.abc import Callable
from statistics import median
from time import perf_counter

import motelite
from benchmarks import markdown
from tests.support.builder import Graph, Op, Tensor, build

_TURNS = 5
_GROWTH = 10
# Op n adds tensor n to an earlier one. Given n and the count of ops, these say which.
WIRINGS: dict[str, Callable[[int, int], int]] = {
    "short skips: three tensors live at once": lambda op, count: max(op - 1, 0),
    "nested skips: half the tensors live at once": lambda op, count: min(op, count - 1 - op),
}


def report(args: argparse.Namespace) -> None:
    turns, counts = args.turns or _TURNS, (args.ops, args.ops * _GROWTH)
    print(
        f"`motelite.load` of a graph of int8 ADDs, with backend {args.backend} and a warm code "
        f"cache. The ratio is the median of {turns} pairs; linear growth gives {_GROWTH}.\n"
    )
    rows = []
    for name, wiring in WIRINGS.items():
        models = [additions(count, wiring) for count in counts]
        _load_seconds(models[0], args)  # This fills the cache.
        pairs = [[_load_seconds(model, args) for model in models] for _ in range(turns)]
        times = (markdown.duration(median(column)) for column in zip(*pairs, strict=True))
        rows.append(
            [name, *times, markdown.figure(median(large / small for small, large in pairs))]
        )
    print(markdown.table(["graph", *(f"{count:,} ops" for count in counts), "ratio"], rows))


def additions(count: int, wiring: Callable[[int, int], int]) -> bytes:
    tensors = [Tensor("int8", (1, 64), 0.1) for _ in range(count + 1)]
    ops = [
        Op("ADD", [tensors[op], tensors[wiring(op, count)]], [tensors[op + 1]], {})
        for op in range(count)
    ]
    return bytes(build(Graph(ops, tensors[:1], tensors[-1:])))  # type: ignore[no-untyped-call]


def _load_seconds(model: bytes, args: argparse.Namespace) -> float:
    gc.collect()  # This load should not pay for the last one's garbage.
    start = perf_counter()
    motelite.load(model, args.arithmetic, backend=args.backend)
    return perf_counter() - start
