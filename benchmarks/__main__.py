"""Time motelite, and print a Markdown table."""

import argparse
import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import batch, fresh, markdown, peers, scaling, startup
from motelite import MoteliteError, models
from motelite.cli.argument_types import at_least, file_ending_in
from motelite.cli.paths import MODEL_ENDINGS
from motelite.cli.printing import print_note
from motelite.interpreter.settings import BACKENDS
from motelite.interpreter.tools.writing.plots import PLOT_ENDINGS
from motelite.kernels.runtimes import ARITHMETICS

_MEASUREMENTS = {"peers": peers, "batch": batch, "startup": startup, "scaling": scaling}


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    if args.chart and args.measure != "peers":
        parser.error("--chart draws the peers measurement only")
    if args.models and args.measure == "scaling":
        parser.error("the scaling measurement builds its own models")
    args.models = [path for each in args.models or models.NAMES for path in _find(each, parser)]
    try:
        print(markdown.machine(), end="\n\n", flush=True)
        _MEASUREMENTS[args.measure].report(args)
    except (fresh.Failure, MoteliteError, OSError) as error:
        print_note(f"benchmarks: {error}")
        return 2
    return 0


def _parser() -> argparse.ArgumentParser:
    listing = (f"  {name:9}{module.__doc__}" for name, module in _MEASUREMENTS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["measurements:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add_count = functools.partial(add, type=at_least(1), metavar="N")
    add("models", nargs="*", metavar="FOLDER_OR_MODEL", help="(default: the bundled models)")
    add("--measure", choices=_MEASUREMENTS, default="peers", help="(default: peers)")
    add("--arithmetic", choices=ARITHMETICS, default="litert")
    add("--backend", choices=BACKENDS, default="auto")
    add_count("--turns", help="timings behind each median (default: 21 for peers, else 5)")
    add_count("--timeout", default=600, help="seconds that one process may take (default: 600)")
    add("--chart", type=_chart_file, metavar="FILE", help="peers: an .svg, .png or .pdf to draw")
    add_count("--threads", default=1, help="peers: for motelite and XNNPACK (default: 1)")
    add_count("--samples", default=10_000, help="batch: its size (default: 10,000)")
    add_count("--ops", default=1_000, help="scaling: in the smaller graph (default: 1,000)")
    return parser


def _find(name: str, parser: argparse.ArgumentParser) -> list[Path]:
    path = Path(name)
    if path.is_dir():
        found = [each for each in path.iterdir() if each.suffix.lower() in MODEL_ENDINGS]
        if not found:
            parser.error(f"{name!r} holds no {' or '.join(MODEL_ENDINGS)} file")
        return sorted(found)
    model = path if path.is_file() else models.model_path(name)
    if model is None:
        parser.error(f"{name!r} is not a folder, a file or a bundled model")
    return [model]


def _chart_file(text: str) -> Path:
    """Checked first, so that a slip does not cost the whole measurement."""
    path = file_ending_in(*PLOT_ENDINGS)(text)
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder for {text!r}")
    return path


if __name__ == "__main__":
    sys.exit(main())
