"""A model and its original, run on the same real values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.interpreter.network import Network, entry_of, has_state
from motelite.interpreter.tools.debugging.loss.matching import pair_positions
from motelite.interpreter.tools.debugging.recording import Recording, Run, record
from motelite.interpreter.tools.inputs import Input
from motelite.interpreter.tools.inputs.streaming import feeds_of
from motelite.interpreter.values import dequantize, fits, is_quantized, quantize
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

Feed = tuple[Arrays, Arrays]  # the inputs of one run: as stored, and as real values


@dataclass(frozen=True, eq=False)
class Trial:
    """A run of the model, and the real values that its inputs were made from."""

    run: Run
    real: Sequence[Arrays]  # of the earlier runs, and then of this one
    true_class: int | None = None

    @classmethod
    def of(cls, run: Run) -> "Trial":
        """For a run whose inputs are known only as the model stores them."""
        specs = run.network.inputs
        real = [
            [
                dequantize(spec, np.asarray(array, spec.dtype))
                for spec, array in zip(specs, inputs, strict=True)
            ]
            for inputs in (*run.earlier, run.arrays)
        ]
        return cls(run, real)

    @classmethod
    def ending(
        cls, network: Network, feeds: Sequence[Feed], true_class: int | None = None
    ) -> "Trial":
        """The run on the last of `feeds`, after one on each of the others."""
        stored, real = zip(*feeds, strict=True)
        return cls(Run(network, stored[-1], stored[:-1]), real, true_class)

    def record_both(self, original: Network) -> tuple[Recording, Recording]:
        feeds = [_feed(self.run.network, original, inputs) for inputs in self.real]
        return record(self.run), record(Run(original, feeds[-1], feeds[:-1]))


def trials_of(
    network: Network, inputs: Sequence[Input], true_class: int | None = None
) -> Iterator[Trial]:
    """One for each window. A model with state is judged at the last window of a recording."""
    feeds = paired_feeds(inputs)
    if len(feeds) == 1:
        yield Trial.ending(network, feeds, true_class)
    elif has_state(network) and not any(each.names for each in inputs):
        yield Trial.ending(network, feeds)
    else:  # a recording's class need not be true of every window
        yield from (Trial.ending(network, [feed]) for feed in feeds)


def paired_feeds(inputs: Sequence[Input]) -> list[Feed]:
    stored = feeds_of([each.windows for each in inputs])
    return list(zip(stored, feeds_of([each.real for each in inputs]), strict=True))


def stored_as(target: TensorSpec, real: Array) -> Array:
    """The nearest values that `target` can hold."""
    if is_quantized(target):
        return quantize(target, np.nan_to_num(real).reshape(target.shape))
    with np.errstate(all="ignore"):
        return real.astype(target.dtype).reshape(target.shape)


def _feed(network: Network, original: Network, real: Arrays) -> list[Array]:
    ours, theirs = entry_of(network), entry_of(original)
    if len(ours.inputs) != len(theirs.inputs):
        raise InputError(
            f"{theirs.source} takes {len(theirs.inputs)} inputs, "
            f"but {ours.source} takes {len(ours.inputs)}"
        )
    positions = pair_positions(theirs.input_positions, ours.input_positions)
    feed = []
    for position, target in enumerate(theirs.inputs):
        source = positions.get(position, position)
        if not fits(target, real[source].shape):
            raise InputError(
                f"{theirs.source} takes {target}, but {ours.source} takes {ours.inputs[source]}"
            )
        feed.append(stored_as(target.with_shape(real[source].shape), real[source]))
    return feed
