"""The error of a model's outputs, in which each output value is judged by its own spread."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from motelite.interpreter.tools.debugging.loss.tally import gaps
from motelite.interpreter.tools.debugging.recording import Activation, Recording
from motelite.interpreter.tools.wiring import CONVERSIONS, RESHAPES
from motelite.interpreter.values import is_quantized
from motelite.schema.tensor import Array

Outputs = Sequence[Array]  # These are real values.
_BY_AXIS = ("CONCATENATION", "TRANSPOSE")  # A later sample may have another shape than the first.
_MIN_SAMPLES = 4  # Fewer do not show a spread, so a part is then judged by its RMS.
_MAX_CHANNELS = 64  # More are a spectrum or an embedding, whose values have one unit.
_CONSTANT = 1e-6  # A variance below this fraction of the mean square is no spread.
_FAINTEST = 0.5  # Probabilities with a smaller norm, as of a background clip, count as this large.
_WORST = 1e6  # This is the squared error of a NaN.


class OutputError:
    """An output is cut into the parts that CONCATENATION joined, and each part into its channels.

    Probabilities are judged together and by their RMS, as a rare class has next to no spread.
    """

    def __init__(self, theirs: Recording, ends: Sequence[Activation]) -> None:
        self._theirs, self._ends, self.samples = theirs, ends, 0
        self._sums: Array = np.zeros((4, 1))
        parts = list(self._parts([each.value for each in ends]))
        self._widths = [
            values.shape[-1] if kind == "real" and values.shape[-1] <= _MAX_CHANNELS else 1
            for kind, values in parts
        ]
        self._kinds = np.repeat([kind for kind, _ in parts], self._widths)
        floors = [_FAINTEST**2 / max(x.size, 1) * (kind == "probability") for kind, x in parts]
        self._floors = np.repeat(floors, self._widths)

    def add(self, exact: Outputs, actual: Outputs) -> None:
        squares = [np.square(np.abs(each), dtype=float) for each in exact]
        pooled = [np.mean(values) for _, values in self._parts(squares)]
        sums = self._means(exact), self._means(squares), np.repeat(pooled, self._widths)
        self._sums = self._sums + np.array([*sums, self._distances(exact, actual)])
        self.samples += 1

    @property
    def total(self) -> float:
        return math.sqrt(self._relative(self._sums[3] / self.samples))

    @property
    def caveat(self) -> str | None:
        """Why these samples may mislead."""
        mean, square = self._sums[:2, self._kinds == "real"] / self.samples
        if self.samples < _MIN_SAMPLES:
            return "So few samples can hide a lost value beside a large one; give a dataset."
        if (square - mean**2 < square / 100).all() and square.size:
            return "These samples' outputs are much alike, which makes any error look large."
        return None

    def squared(self, first: Outputs, second: Outputs) -> float:
        """The squared error of one sample, once all samples are added."""
        return self._relative(self._distances(first, second))

    def _relative(self, distances: Array) -> float:
        mean, square, pooled, _ = self._sums / self.samples
        variance = square - mean**2
        has_spread = (self._kinds == "real") & (variance > _CONSTANT * square)
        sizes = np.where(has_spread & (self.samples >= _MIN_SAMPLES), variance, pooled)
        sizes = np.maximum(sizes, self._floors)
        sizes = np.where((self._kinds == "index") | ~(sizes > 0), 1, sizes)
        return float(
            np.average(
                np.minimum(distances / sizes, _WORST),
                weights=1 / np.repeat(self._widths, self._widths),
            )
        )

    def _distances(self, first: Outputs, second: Outputs) -> Array:
        worst = float(np.finfo(np.float32).max)
        errors = (
            a != b if _is_index(end) else np.nan_to_num(gaps(a, b), nan=worst, posinf=worst)
            for end, a, b in zip(self._ends, first, second, strict=True)
        )
        return self._means([np.square(each, dtype=float) for each in errors])

    def _means(self, outputs: Outputs) -> Array:
        means = []
        for (_, values), width in zip(self._parts(outputs), self._widths, strict=True):
            rows = values.real.reshape(-1, width if values.shape[-1] == width else 1)
            means.append(np.broadcast_to(rows.sum(axis=0, dtype=float) / max(len(rows), 1), width))
        return np.asarray(np.nan_to_num(np.concatenate(means)))

    def _parts(self, outputs: Outputs) -> Iterator[tuple[str, Array]]:
        for end, values in zip(self._ends, outputs, strict=True):
            for name, part in _split(self._theirs, end.tensor, values):
                kind = "probability" if name in ("SOFTMAX", "LOGISTIC") else "real"
                yield "index" if _is_index(end) else kind, np.atleast_1d(part.squeeze())


def _is_index(end: Activation) -> bool:
    """An index is either right or wrong."""
    return end.spec.dtype.kind in "biu" and not is_quantized(end.spec)


def _split(recording: Recording, tensor: int, values: Array) -> Iterator[tuple[str, Array]]:
    """Each part with the name of the op that computed it."""
    activation = recording.activations.get(tensor)
    if activation is None or activation.layer is None:
        yield "", values
        return
    op, inputs = activation.layer.step.op, activation.layer.inputs
    values = np.resize(values, activation.value.shape) if op.name in _BY_AXIS else values
    if op.name == "CONCATENATION":
        axis = op.options.get("axis", 0)
        ends = np.cumsum([each.shape[axis] for each in inputs])
        for source, piece in zip(op.inputs, np.split(values, ends[:-1], axis), strict=True):
            yield from _split(recording, source, piece)
    elif op.name == "TRANSPOSE":
        axes = np.argsort(inputs[1] % values.ndim)
        yield from _split(recording, op.inputs[0], values.transpose(axes))
    elif op.name in (*RESHAPES, *CONVERSIONS):
        yield from _split(recording, op.inputs[0], values)
    else:
        yield op.name, values
