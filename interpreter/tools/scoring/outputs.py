"""A model's outputs as answers: real values, and the best classes by name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs import Input
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.interpreter.tools.inputs.streaming import overall_scores, run_inputs
from motelite.interpreter.tools.wiring import image_size, last_computation
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

_NOT_SCORES = (
    *("ARG_MAX", "ARG_MIN", "TOPK_V2", "TFLite_Detection_PostProcess"),
    *("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"),
)
_MAX_BY_CHANCE = 16  # A small model may well have as many classes as features.
_BOX_SIZE = 4  # An image model with no more outputs than this may give a box, not classes.


@dataclass(frozen=True)
class Choice:
    index: int
    label: str | None
    score: float


@dataclass(frozen=True, eq=False)
class Output:
    """One output of a model. Its arrays have a first axis of windows."""

    name: str
    spec: TensorSpec
    stored: Array
    real: Array
    labels: Sequence[str] | None
    is_streaming: bool
    holds_scores: bool | None  # It is None if the values may or may not be class scores.

    @property
    def scores(self) -> Array | None:
        """A row of class scores for each window, unless the output is clearly something else."""
        return None if self.holds_scores is False else self.real.reshape(len(self.real), -1)

    @cached_property
    def is_probability(self) -> bool:
        return self.scores is not None and bool(np.all((self.scores >= 0) & (self.scores <= 1)))

    def top(self, count: int, window: int | None = None) -> list[Choice]:
        """The best classes in one window, or over all. Of equal ones, the first wins."""
        scores = self.scores
        if scores is None:
            return []
        row = overall_scores(scores, self.is_streaming) if window is None else scores[window]
        best = np.argsort(-row.astype(np.float64), kind="stable")[:count].tolist()
        return [Choice(at, self.labels[at] if self.labels else None, float(row[at])) for at in best]


def class_count(spec: TensorSpec) -> int:
    """How many scores a vector holds, or 0 if the tensor is something else."""
    is_vector = spec.size == max(spec.shape, default=0) and spec.dtype.kind in "iuf"
    return spec.size if is_vector else 0


def last_op(network: Network, position: int) -> str | None:
    """The name of the op that computes an output."""
    op = last_computation(network, position)
    return op.name if op else None


def gives_probabilities(network: Network, position: int) -> bool:
    """Whether the model itself shows that an output lies between 0 and 1."""
    spec = network.outputs[position]
    low, high = values.real_limits(spec) if values.is_quantized(spec) else (-np.inf, np.inf)
    return last_op(network, position) in ("SOFTMAX", "LOGISTIC") or (low >= 0 and high <= 1)


def _holds_scores(network: Network, position: int, spec: TensorSpec, real: Array) -> bool | None:
    """Logits look like any other numbers, so a model that ends without a softmax leaves doubt."""
    name = last_op(network, position)
    if not class_count(spec) or name in _NOT_SCORES:
        return False
    rows = real.reshape(len(real), -1)
    adds_up = spec.size > 1 and rows.min() >= 0 and np.allclose(rows.sum(axis=1), 1, atol=0.02)
    if adds_up or name in ("SOFTMAX", "LOG_SOFTMAX"):
        return True
    if spec.size > _MAX_BY_CHANCE and any(each.size == spec.size for each in network.inputs):
        return False  # It is a reconstruction, or a filtered signal.
    is_classifier = image_size(network) and len(network.outputs) == 1 and spec.size > _BOX_SIZE
    return True if name == "LOGISTIC" or is_classifier else None


def answer(
    network: Network,
    inputs: Sequence[Input],
    labels: str | os.PathLike[str] | None = None,
    keep_state: bool = False,
) -> list[Output]:
    """Run from a fresh state on every window of `inputs`. `labels` is a file of class names."""
    stored = run_inputs(network, inputs, keep_state)
    specs = [spec.with_shape(stored[at].shape[1:]) for at, spec in enumerate(network.outputs)]
    names = {position: name for name, position in network.entry.output_positions.items()}
    all_labels = _labels(network, list(map(class_count, specs)), labels)
    outputs = []
    for at, (spec, array, named) in enumerate(zip(specs, stored, all_labels, strict=True)):
        name, real = names.get(at, spec.name), values.dequantize(spec, array)
        holds_scores = True if named else _holds_scores(network, at, spec, real)
        outputs.append(Output(name, spec, array, real, named, network.has_state, holds_scores))
    return outputs


def _labels(
    network: Network, counts: Sequence[int], path: str | os.PathLike[str] | None
) -> list[list[str] | None]:
    """The labels for each output. A file's go to the outputs that they fit."""
    if path is None:
        return [embedded_labels(network, at, n) if n else None for at, n in enumerate(counts)]
    fitting, refusal = {}, InputError(f"{path}: no output of the model is a vector of classes")
    for count in sorted(set(counts) - {0}):
        try:
            fitting[count] = read_labels(path, count, network.settings.limits)
        except InputError as error:
            refusal = error
    if not fitting:
        raise refusal
    return [fitting.get(count) for count in counts]
