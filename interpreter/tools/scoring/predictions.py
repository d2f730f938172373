"""Each sample's result as a row of a CSV file."""

import csv
import io
from collections.abc import Sequence
from typing import BinaryIO

from motelite.interpreter.tools.scoring.results import Evaluation, Prediction

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_predictions(
    file: BinaryIO, so_far: Evaluation, predictions: Sequence[Prediction]
) -> None:
    """Add rows to a CSV file. With its file bound, this is an observer for `evaluate`."""
    text = io.StringIO()
    writer = csv.writer(text)
    if not file.tell():
        writer.writerow(Prediction._fields)
    for each in predictions:
        true, predicted, against = (
            "" if index is None else _as_text(so_far.name_of(index))
            for index in (each.true, each.predicted, each.against)
        )
        score = "" if each.score is None else f"{each.score:.7g}"
        error = _as_text(each.error or "")
        writer.writerow([_as_text(each.sample), true, predicted, score, against, error])
    file.write(text.getvalue().encode(errors="backslashreplace"))


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell
