"""motelite beside XNNPACK, LiteRT's reference kernels and TFLM."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from benchmarks import fresh, markdown
from benchmarks.results import Comparison, Paired
from benchmarks.runtimes import PEERS, time_in_turns
from motelite.cli.printing import print_note

_TURNS = 21
_LONGEST_REASON = 160


def report(args: argparse.Namespace) -> None:
    comparisons = [_compare(path, args) for path in args.models]
    print(
        f"Time for one call, with {args.arithmetic} arithmetic, backend {args.backend}, threads: "
        f"{args.threads}. A ratio is motelite's time over the peer's: the median of "
        f"{args.turns or _TURNS} pairs of turns.\n"
    )
    print(tabulate(comparisons), flush=True)
    if args.chart:
        from benchmarks.chart import draw  # It needs matplotlib.

        draw(comparisons, f"{markdown.cpu()}, threads: {args.threads}", args.chart)


def _compare(path: Path, args: argparse.Namespace) -> Comparison:
    print_note(f"timing {path.name}")
    comparison = Comparison(path.stem)
    options = {"arithmetic": args.arithmetic, "backend": args.backend, "num_threads": args.threads}

    def turns_beside(peer: str | None) -> Any:
        request = (str(path.resolve()), peer, options, args.turns or _TURNS)
        try:
            return fresh.call(time_in_turns, *request, timeout=args.timeout)
        except fresh.Failure as failure:
            reason = str(failure).replace(request[0], path.name)
            comparison.failures[peer or "motelite"] = reason[:_LONGEST_REASON]
            return []

    # First alone, so that a failure of motelite's is never blamed on a peer.
    if alone := turns_beside(None):
        beside = {peer: turns for peer in PEERS if (turns := turns_beside(peer))}
        comparison.peers = {peer: Paired.of(turns) for peer, turns in beside.items()}
        # Of the same turn as the first peer's time, or a drifting machine makes the two disagree.
        shown = (paired.seconds * paired.ratio for paired in comparison.peers.values())
        comparison.seconds = next(shown, median(turn[0] for turn in alone))
    return comparison


def tabulate(comparisons: Sequence[Comparison]) -> str:
    first = next(iter(PEERS))
    headers = ["model", "motelite", first, *(f"over {peer}" for peer in PEERS)]
    means = ["geometric mean", "", ""]
    for peer in PEERS:
        ratios = [each.peers[peer].ratio for each in comparisons if peer in each.peers]
        means.append(markdown.figure(geometric_mean(ratios)) if ratios else "")
    notes = [
        "\n- " + markdown.text(f"{runtime} cannot run {each.model}: {reason}")
        for each in comparisons
        for runtime, reason in each.failures.items()
    ]
    table = markdown.table(headers, [*map(_row, comparisons), means])
    return f"{table}\n{''.join(notes)}".rstrip()


def _row(comparison: Comparison) -> list[str]:
    if comparison.seconds is None:
        return [comparison.model, "cannot run", "", *[""] * len(PEERS)]
    pairs = [comparison.peers.get(peer) for peer in PEERS]
    first = markdown.duration(pairs[0].seconds) if pairs[0] else ""
    ratios = (markdown.figure(paired.ratio) if paired else "cannot run" for paired in pairs)
    return [comparison.model, markdown.duration(comparison.seconds), first, *ratios]
