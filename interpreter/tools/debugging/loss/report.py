"""A model's loss against its original, as data, words and a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter.tools.debugging.loss.culprit import Culprit
from motelite.interpreter.tools.debugging.loss.tally import LayerError
from motelite.interpreter.tools.debugging.wording import (
    LAYER_HEADERS,
    format_number,
    layer_cells,
    percent,
    short_place,
    verdict,
)
from motelite.interpreter.tools.writing.plots import drawable, new_figure
from motelite.interpreter.tools.writing.tables import Grid, visible
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADERS = ("match", "rms error", "SNR dB", "own SNR dB", "clipped", "steps", "effect")
_MAX_NAMED_LAYERS = 60
_HEALTHY = 0.1  # This is a fraction of the output's RMS, or an SNR of 20 dB.


@dataclass(frozen=True, eq=False, repr=False)
class Loss:
    """`print` gives the table and the verdict, as `motelite compare` does."""

    layers: list[LayerError]  # in running order
    culprit: Culprit | None  # None if the outputs agree
    output_error: float  # its RMS, as a share of the original's
    samples: int
    studied: int  # the effects are those on this many samples, which went most wrong
    unmatched: int  # tensors that are left out of `layers`
    accuracy: float | None  # if the samples have classes
    original_accuracy: float | None
    unreadable: int = 0
    notes: Sequence[str] = ()

    @property
    def healthy(self) -> bool:
        """Whether all samples were read, and the outputs differ no more than 8 bits explain."""
        return self.output_error < _HEALTHY and not self.unreadable

    def __repr__(self) -> str:
        culprit = short_place(self.culprit.layer.activation) if self.culprit else None
        return f"<Loss: output error {self.output_error:.2%}, culprit {culprit}>"

    def __str__(self) -> str:
        return "\n".join([str(self._grid()), "", *map(visible, self._verdict())])

    def _repr_html_(self) -> str:
        return self._grid().as_html(*self._verdict())

    def plot(self) -> "Figure":
        """Each layer's effect, SNR, clipping and use of its type, one above another."""
        count = len(self.layers)
        figure = new_figure(4 + 0.16 * min(count, _MAX_NAMED_LAYERS), 7)
        effect, snr, use = figure.subplots(3, sharex=True)
        culprit = self.culprit.layer if self.culprit else None
        colours = ["C3" if each is culprit else "C0" for each in self.layers]
        effect.bar(range(count), 100 * self._column("effect"), color=colours)
        effect.set(ylabel="effect, %", title=f"output error {self.output_error:.2%}")
        snr.plot(self._column("snr_db"), ".-", label="with inherited error")
        snr.plot(self._column("own_snr_db"), ".", label="own")
        snr.set(ylabel="SNR, dB")
        used = 100 * self._column("steps_used") / self._column("steps")
        use.bar(range(count), used, color="0.75", label="steps used")
        clipped = np.ma.masked_equal(100 * self._column("clipped"), 0)
        use.plot(clipped, "x", color="C3", label="values clipped", clip_on=False)
        use.set(ylabel="%", ylim=(0, 100))
        named = range(0, count, -(-count // _MAX_NAMED_LAYERS))
        names = ["{} {}".format(*layer_cells(self.layers[at].activation)) for at in named]
        use.set_xticks(named, list(map(drawable, names)), rotation=90, size=8, parse_math=False)
        for axes in (snr, use):
            axes.legend(
                fontsize=8, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), frameon=False
            )
        return figure

    def _column(self, field: str) -> Array:
        return np.array([getattr(each, field) for each in self.layers], float)

    def _grid(self) -> Grid:
        rows = list(map(_row, self.layers))
        return Grid((*LAYER_HEADERS, *_HEADERS), rows, left=("kind", "tensor", "match"))

    def _verdict(self) -> list[str]:
        over = f" over {self.samples:,} samples" if self.samples > 1 else ""
        compared = [(each.activation, each.difference) for each in self.layers]
        lines = verdict(compared, "the other model", len(self.layers) + self.unmatched)
        lines.append(f"Output error{over}: {self.output_error:.2%} of the other model's RMS.")
        if self.accuracy is not None:
            other = f"{self.original_accuracy:.2%} in the other model"
            lines.append(f"Accuracy: {self.accuracy:.2%} here, {other}.")
        if self.studied < self.samples:
            lines.append(f"Effects are those on the {self.studied} that went most wrong.")
        return lines + (_accusation(self.culprit) if self.culprit else [])


def _accusation(culprit: Culprit) -> list[str]:
    layer = culprit.layer
    effect = f"It moves the output by {layer.effect:.2%}, mostly by its {culprit.cause}."
    if layer.steps_used is not None:
        effect += f" It clips {layer.clipped:.1%} of its values,"
        effect += f" and uses {layer.steps_used:,} of {layer.steps:,} steps."
    details = (effect, culprit.evidence, f"Remedy: {culprit.remedy}")
    return [f"Culprit: {layer.activation}", *(f"  {each}" for each in details)]


def _row(error: LayerError) -> list[object]:
    return [
        *layer_cells(error.activation),
        short_place(error.match),
        format_number(error.rms_error, 3),
        *("" if ratio is None else f"{ratio:.1f}" for ratio in (error.snr_db, error.own_snr_db)),
        percent(error.clipped, 1),
        format_number(error.steps_used),
        percent(error.effect),
    ]
