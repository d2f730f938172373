"""`motelite report`: a model on one HTML page."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from motelite.cli import layers
from motelite.cli.argument_types import file_ending_in
from motelite.cli.commands.eval import add_scoring_arguments
from motelite.cli.model_arguments import is_bundled, load_network
from motelite.cli.paths import files_read
from motelite.cli.printing import print_json, print_line, progress_bar
from motelite.cli.quantization_loss import USUAL_RUNS, open_trials
from motelite.interpreter.tools.report import report_on
from motelite.interpreter.tools.writing.files import whole_file
from motelite.models import dataset_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    layers.add_run_arguments(parser)
    page = file_ending_in(".html", ".htm")
    parser.add_argument(
        "-o", "--output", required=True, type=page, metavar="FILE.html", help="the page"
    )
    parser.add_argument("--against", metavar="FLOAT_MODEL", help="show what quantization cost")
    add_scoring_arguments(parser)


def run(args: argparse.Namespace) -> int:
    network = load_network(args, USUAL_RUNS)
    original = load_network(args, USUAL_RUNS, model=args.against) if args.against else None
    if not args.inputs and args.seed is None and is_bundled(args, network):
        args.inputs = [str(dataset_path(args.model))]
    has_data = args.inputs or original or args.seed is not None
    source = ", ".join(Path(x).name for x in args.inputs) or "random input"
    scoring = {"task": args.task, "threshold": args.threshold, "output": args.output_tensor}
    with (
        whole_file(args.output, files_read(args)) as file,
        progress_bar("reporting"),
        ExitStack() as data,
    ):
        trials = data.enter_context(open_trials(args, network, original)) if has_data else ()
        page = report_on(network, trials, original, source, keep_state=args.keep_state, **scoring)
        file.write(page.html.encode())
    if args.json:
        print_json({"file": str(args.output)})
    else:
        print_line(f"wrote {args.output}")
    return 0
