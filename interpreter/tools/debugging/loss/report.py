"""A model's loss against its original, as data, words and a plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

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
from motelite.interpreter.tools.writing.pages import as_html
from motelite.interpreter.tools.writing.plots import drawable, new_figure
from motelite.interpreter.tools.writing.tables import Grid, counted, visible
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADERS = ("match", "rms error", "SNR dB", "own SNR dB", "clipped", "steps", "effect")
_MAX_NAMED_LAYERS = 60
_HEALTHY = 0.1  # This output error is an SNR of 20 dB.
_GAINS = {
    "output_error": "the output error is {:.2%}, not {:.2%}",
    "accuracy": "accuracy is {:.2%}, not {:.2%}",
    "r2": "R2 is {:.2f}, not {:.2f}",
}
_CONVERTER = """# To convert it so, put this in place of converter.convert():
options = tf.lite.experimental.QuantizationDebugOptions(denylisted_nodes={!r})
model = tf.lite.experimental.QuantizationDebugger(
    converter=converter, debug_dataset=converter.representative_dataset, debug_options=options
).get_nondebug_quantized_model()"""


class InFloat(NamedTuple):
    """What mixed runs say of keeping some ops in float."""

    has_input: bool
    ops: Sequence[int]
    tensors: Sequence[str]  # The converter knows an op by these names. It cannot keep a loop.
    metrics: Mapping[str, tuple[float, float]]  # Each is with those ops in float, and without.

    def __str__(self) -> str:
        ops = f"op {self.ops[0]}" if len(self.ops) == 1 else ""
        if len(self.ops) > 1:
            ops = f"ops {self.ops[0]} {'to' if self.ops[2:] else 'and'} {self.ops[-1]}"
        what = " and ".join(filter(None, ("the input" if self.has_input else "", ops)))
        gains = (_GAINS[name].format(*pair) for name, pair in self.metrics.items())
        return f"With {what or 'the requantization'} in float, {', and '.join(gains)}."


@dataclass(frozen=True, eq=False, repr=False)
class Loss:
    """`print` gives the table and the verdict, as `motelite compare` does."""

    layers: list[LayerError]
    culprit: Culprit | None  # It is None if the outputs agree, or if no layer stands out.
    output_error: float  # This is an RMS, as a fraction of the spread of the original's outputs.
    samples: int
    studied: int  # The effects are those on this many samples.
    unmatched: int  # This many tensors are left out of `layers`.
    in_float: InFloat | None
    caveat: str | None
    accuracy: float | None = None
    original_accuracy: float | None = None
    unreadable: int = 0
    notes: Sequence[str] = ()

    @property
    def is_small(self) -> bool:
        """Whether the outputs differ no more than 8 bits explain."""
        return self.output_error < _HEALTHY

    @property
    def healthy(self) -> bool:
        return self.is_small and not self.unreadable

    def __repr__(self) -> str:
        culprit = short_place(self.culprit.layer.activation) if self.culprit else None
        return f"<Loss: output error {self.output_error:.2%}, culprit {culprit}>"

    def __str__(self) -> str:
        compared = [(each.activation, each.difference) for each in self.layers]
        first = verdict(compared, "the other model", len(self.layers) + self.unmatched)
        lines = map(visible, (*first, *self.verdict(), *self.converter_lines()))
        return "\n".join([str(self.table()), "", *lines])

    def _repr_html_(self) -> str:
        return as_html(self.table(), *self.verdict(), *self.converter_lines())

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
        clipped = np.ma.masked_less(100 * self._column("clipped"), 0.05)  # The table shows 0.0%.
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

    def table(self) -> Grid:
        rows = list(map(_row, self.layers))
        return Grid((*LAYER_HEADERS, *_HEADERS), rows, left=("kind", "tensor", "match"))

    def verdict(self) -> list[str]:
        is_small = self.is_small
        error = f"{self.output_error:.2%}, which is {'healthy' if is_small else 'not healthy'}"
        lines = [f"Output error over {counted(self.samples, 'sample')}: {error}."]
        lines += [self.caveat] if self.caveat else []
        if self.unreadable:
            lines.append(f"The check fails, as it skipped {counted(self.unreadable, 'sample')}.")
        if self.accuracy is not None:
            other = f"{self.original_accuracy:.2%} in the other model"
            lines.append(f"Accuracy: {self.accuracy:.2%} here, {other}.")
        if self.studied < self.samples:
            lines.append(f"What follows is from {self.studied} of them, drawn at random.")
        if self.culprit:
            layer, cause = self.culprit.layer, self.culprit.cause
            lines.append(f"{'Largest effect' if is_small else 'Culprit'}: {layer.activation}")
            lines.append(f"  It moves the output by {layer.effect:.2%}, mostly by its {cause}.")
            if not is_small:
                lines += f"  {self.culprit.evidence}", f"  Remedy: {self.culprit.remedy}"
        elif any(each.effect for each in self.layers):
            remedy = "" if is_small else " Use wider activations, or train with quantization."
            lines.append(f"No op stands out.{remedy}")
        return lines + ([str(self.in_float)] if self.in_float and not is_small else [])

    def converter_lines(self) -> list[str]:
        """Python that keeps the ops of `in_float` in float, if the model needs that."""
        if self.is_small or not self.in_float or not self.in_float.tensors:
            return []
        return _CONVERTER.format(list(self.in_float.tensors)).split("\n")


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
