"""A model and its original, run on the same real values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.loss.matching import pair_positions
from motelite.interpreter.tools.debugging.recording import Recording, Run, record
from motelite.interpreter.tools.inputs import Input
from motelite.interpreter.tools.inputs.streaming import feeds_of
from motelite.interpreter.values import fits, is_quantized, saturate
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

Feed = tuple[Arrays, Arrays]  # the inputs of one run: as stored, and as real values


@dataclass(frozen=True, eq=False)
class Trial:
    """A run of the model, and the real values that its inputs were made from."""

    run: Run
    real: Sequence[Arrays]  # of the earlier runs, and then of this one

    @classmethod
    def ending(cls, network: Network, feeds: Sequence[Feed]) -> "Trial":
        """The run on the last of `feeds`, after one on each of the others."""
        quantized, real = zip(*feeds, strict=True)
        return cls(Run(network, quantized[-1], quantized[:-1]), real)

    def record_both(self, original: Network) -> tuple[Recording, Recording]:
        feeds = [_feed(self.run.network, original, inputs) for inputs in self.real]
        return record(self.run), record(Run(original, feeds[-1], feeds[:-1]))


def trials_of(network: Network, inputs: Sequence[Input], are_rows: bool) -> Iterator[Trial]:
    """One for each window. A model with state is judged at the last window of a recording."""
    feeds = paired_feeds(inputs)
    if network.has_state and not are_rows:
        yield Trial.ending(network, feeds)
    else:
        yield from (Trial.ending(network, [feed]) for feed in feeds)


def paired_feeds(inputs: Sequence[Input]) -> list[Feed]:
    stored = feeds_of([each.windows for each in inputs])
    return list(zip(stored, feeds_of([each.real for each in inputs]), strict=True))


def stored_as(target: TensorSpec, real: Array) -> Array:
    """The nearest values that `target` can hold."""
    if is_quantized(target):
        return saturate(target, np.nan_to_num(real).reshape(target.shape))
    with np.errstate(all="ignore"):
        return real.astype(target.dtype).reshape(target.shape)


def _feed(network: Network, original: Network, real: Arrays) -> list[Array]:
    ours, theirs = network.entry, original.entry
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
