"""Each sample's result as a row of a CSV file."""

import csv
import io
from collections.abc import Sequence
from typing import Any, BinaryIO

from motelite.interpreter.tools.scoring.classification import Classification
from motelite.interpreter.tools.scoring.regression import Regression
from motelite.interpreter.tools.scoring.results import Evaluation, Prediction

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_predictions(
    file: BinaryIO, so_far: Evaluation, predictions: Sequence[Prediction]
) -> None:
    """Add rows to a CSV file. With its file bound, this is an observer for `evaluate`."""
    text = io.StringIO()
    writer = csv.writer(text)
    width = len(so_far.value_names) if isinstance(so_far, Regression) else 1
    scored = so_far.scored_classes if isinstance(so_far, Classification) else ()

    def titles(name: str) -> list[str]:
        return [name] if width == 1 else [f"{name}_{at}" for at in range(width)]

    def cells(answer: Any) -> list[str]:
        if isinstance(answer, int):
            return [_as_text(so_far.name_of(answer))]
        return list(map(_number, answer or [None] * width))

    if not file.tell():
        answers = [*titles("true"), *titles("predicted"), "score", *titles("against")]
        writer.writerow(["sample", *answers, "error", *(f"score_{index}" for index in scored)])
    for each in predictions:
        answers = [
            *cells(each.true),
            *cells(each.predicted),
            _number(each.score),
            *cells(each.against),
        ]
        scores = map(_number, (each.scores or [None] * len(scored))[: len(scored)])
        writer.writerow([_as_text(each.sample), *answers, _as_text(each.error or ""), *scores])
    file.write(text.getvalue().encode(errors="backslashreplace"))


def _number(value: float | None) -> str:
    """Nine digits keep any two float32 values apart, so the file gives the same ROC."""
    return "" if value is None else f"{value:.9g}"


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell
