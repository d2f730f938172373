"""Running a model along a recording, one window after another."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.binding import Input
from motelite.interpreter.tools.inputs.conversion import random_values
from motelite.interpreter.tools.inputs.spool import paged
from motelite.interpreter.tools.wiring import is_streaming
from motelite.interpreter.values import fits
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError, LimitError, OpError
from motelite.schema.tensor import Array, Shape


def feeds_of(inputs: Sequence[Input], real: bool = False) -> list[list[Array]]:
    """The inputs of each run, from the windows of each input. A single window goes to every run."""
    return list(_feeds([each.real if real else each.windows for each in inputs]))


def has_batch(network: Network, rows: Sequence[Shape]) -> bool:
    """Whether the inputs' first dimension is open, and counts samples rather than time steps.

    The file does not say which, so this tries whether a row of each shape is affected by another.
    """
    pairs = list(zip(network.inputs, rows, strict=True))
    if not all(row and fits(spec, (2, *row)) for spec, row in pairs):
        return False
    specs = [spec.with_shape((1, *row)) for spec, row in pairs]
    first, last = ([random_values(x, seed, 0).array for x in specs] for seed in (0, 1))
    with suppress(OpError, LimitError):
        pair = list(map(np.concatenate, zip(first, last, strict=True)))
        both, alone = (network.fresh(backend="numpy").run_arrays(x) for x in (pair, last))
        return all(
            a.shape == (2, *b.shape[1:]) and np.allclose(a[1:], b, atol=1e-3, equal_nan=True)
            for a, b in zip(both, alone, strict=True)
        )
    return False


def split_batch(network: Network, inputs: Sequence[Input]) -> Sequence[Input]:
    """The samples of a batch as windows, just as if the model took one at a time."""
    sizes = {len(x.array) if len(x.windows) == 1 and x.array.ndim else 1 for x in inputs}
    if (
        len(sizes) != 1
        or min(sizes) < 2
        or not has_batch(network, [x.array.shape[1:] for x in inputs])
    ):
        return inputs
    return [
        replace(
            each,
            windows=each.windows.swapaxes(0, 1),
            unquantized=None if each.unquantized is None else each.unquantized.swapaxes(0, 1),
            names=list(map(str, range(len(each.array)))),
        )
        for each in inputs
    ]


def run_windows(network: Network, windows: Arrays) -> list[Array]:
    """Run on each window in turn, carrying the network's state along, and stack each output."""
    stacks: list[Array] = []
    for run, feed in enumerate(_feeds(windows)):
        outputs = network.run_arrays(feed)
        stacks = stacks or [np.empty((_runs(windows), *each.shape), each.dtype) for each in outputs]
        for stack, output in zip(stacks, outputs, strict=True):
            if output.shape != stack.shape[1:]:
                raise InputError(
                    "the windows give outputs of different shapes, which cannot be stacked"
                )
            stack[run] = output
    return stacks


def _runs(windows: Arrays) -> int:
    counts = {len(each) for each in windows} - {1}
    if len(counts) > 1:
        raise InputError(f"the recordings give different numbers of windows: {sorted(counts)}")
    return max(counts, default=1)


def _feeds(windows: Arrays) -> Iterator[list[Array]]:
    sources = [repeat(each[0, ...]) if len(each) == 1 else _each_window(each) for each in windows]
    return (list(map(next, sources)) for _ in range(_runs(windows)))


def _each_window(windows: Array) -> Iterator[Array]:
    return (block[at, ...] for block in paged(windows) for at in range(len(block)))


def run_inputs(network: Network, inputs: Sequence[Input], keep_state: bool = False) -> list[Array]:
    """Each output of every window. A recording carries state along, and samples only if told to."""
    inputs = split_batch(network, inputs)
    windows = [each.windows for each in inputs]
    count = _runs(windows)
    if keep_state or count == 1 or not any(each.names for each in inputs):
        return run_windows(network.fresh(), windows)
    stored = network.run_batch(*(np.broadcast_to(w, (count, *w.shape[1:])) for w in windows))
    return list(stored) if isinstance(stored, tuple) else [stored]


def require_state_choice(network: Network, keep_state: bool | None) -> None:
    """For the rows of one file, which may be one stream or separate samples."""
    if keep_state is None and is_streaming(network):
        raise InputError(
            "the model has state, and these rows may be one stream or separate samples; give "
            "--keep-state to run them as a stream, or --reset-state to start afresh on each "
            "(in Python, keep_state=True or False)"
        )


def as_samples(files: Sequence[Input]) -> Input:
    """What several files give one input, end to end."""
    for each in files:
        if len(each.windows) > 1 and not each.names:
            raise InputError(f"{each.source}: a recording longer than a window must be run alone")
        if each.titles and files[0].titles and each.titles != files[0].titles:
            raise InputError(
                f"{each.source}: its columns are not {files[0].source}'s; give --columns"
            )
        if each.array.shape != files[0].array.shape:
            raise InputError(f"{each.source}: its shape is not that of {files[0].source}")
    names = [f"{each.source} {name}".strip() for each in files for name in each.names or [""]]
    return Input(files[0].spec, np.concatenate([each.windows for each in files]), names=names)


def overall_scores(scores: Array, has_state: bool) -> Array:
    """One score for each class, from a row for each window.

    A streaming model fires for a moment, so its peak counts. Any other is averaged.
    """
    return np.asarray(scores.max(axis=0) if has_state else scores.mean(axis=0))
