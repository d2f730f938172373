"""The files that arguments name."""

import argparse
from pathlib import Path

from motelite import models
from motelite.cli.argument_types import file_ending_in
from motelite.interpreter.tools.writing.plots import PLOT_ENDINGS

MODEL_ENDINGS = (".tflite", ".circle")


def add_npz_argument(parser: argparse.ArgumentParser, meaning: str) -> None:
    npz = file_ending_in(".npz")
    parser.add_argument("-o", "--output", type=npz, metavar="OUT.npz", help=meaning)


def add_plot_argument(parser: argparse.ArgumentParser, meaning: str) -> None:
    text = f"draw {meaning}, as .png, .svg or .pdf"
    parser.add_argument("--plot", type=file_ending_in(*PLOT_ENDINGS), metavar="FILE", help=text)


def files_read(args: argparse.Namespace) -> list[Path]:
    """Every path that the arguments may name for reading, which no output may replace."""
    options = ("model", "frontend", "labels", "against", "dataset", "preprocess", "golden")
    given = [str(getattr(args, option)) for option in options if getattr(args, option, None)]
    given += [*getattr(args, "inputs", []), *getattr(args, "earlier", [])]
    return [path for text in given for path in paths_in(text)]


def paths_in(text: str) -> list[Path]:
    """An argument may be a path, a bundled model, NAME=FILE, FILE:ARRAY or FILE:FUNCTION."""
    readings = [text, text.partition("=")[2]]
    readings += [each.rpartition(":")[0] for each in readings]
    return [Path(each) for each in (*readings, models.model_path(text)) if each]
