"""run_batch beside LiteRT and on two threads, and the memory that it needs."""

import argparse
import tracemalloc
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

import motelite
from benchmarks import fresh, markdown
from benchmarks.runtimes import litert_batch, random_feed
from motelite.schema.tensor import Array

_TURNS = 5
_DIFFERENT_SAMPLES = 64
_LITERT_BATCHES = (1, 16, 250)


def report(args: argparse.Namespace) -> None:
    turns, counts = args.turns or _TURNS, (max(args.samples // 10, 1), args.samples)
    print(
        f"`run_batch` on {args.samples:,} samples. A ratio is the median of {turns} pairs. "
        "LiteRT is resized to the batch that suits it best. "
        "Memory is the peak that tracemalloc sees on two threads, beyond inputs and outputs.\n"
    )
    options = {"arithmetic": args.arithmetic, "backend": args.backend}
    rows = [
        fresh.call(measure, str(path.resolve()), options, counts, turns, timeout=args.timeout)
        for path in args.models
    ]
    titles = ["model", "one thread", "two threads", "speed-up", "over XNNPACK"]
    memory = (f"memory, {count:,} samples" for count in counts)
    print(markdown.table([*titles, *memory], rows))


def measure(path: str, options: dict[str, str], counts: Sequence[int], turns: int) -> list[str]:
    """A row of the table: times for the largest count of samples, and memory for each."""
    network = motelite.load(path, options["arithmetic"], backend=options["backend"])
    feeds = [random_feed(network.inputs, seed) for seed in range(_DIFFERENT_SAMPLES)]
    chosen = np.arange(max(counts)) % len(feeds)
    batches = [np.stack(samples)[chosen] for samples in zip(*feeds, strict=True)]
    network.run(*feeds[0])

    def seconds(threads: int) -> float:
        start = perf_counter()
        network.run_batch(*batches, threads=threads)
        return perf_counter() - start

    pairs = [(seconds(1), seconds(2)) for _ in range(turns)]
    peers = filter(None, (litert_batch(path, batches, size) for size in _LITERT_BATCHES))
    ratios = [median(seconds(1) / peer() for _ in range(turns)) for peer in peers]
    memory = [extra_bytes(network, [each[:count] for each in batches]) for count in counts]
    return [
        Path(path).stem,
        *(markdown.duration(median(times)) for times in zip(*pairs, strict=True)),
        markdown.figure(median(one / two for one, two in pairs)),
        markdown.figure(max(ratios)) if ratios else "cannot run",
        *map(markdown.megabytes, memory),
    ]


def extra_bytes(network: motelite.Network, batches: Sequence[Array]) -> int:
    """Native code allocates nothing, so tracemalloc sees all but the threads' stacks."""
    tracemalloc.start()
    results = network.run_batch(*batches, threads=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    outputs: Sequence[Array] = results if isinstance(results, tuple) else [results]
    return peak - sum(output.nbytes for output in outputs)
