"""Running a model along a recording, one window after another."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.binding import Input
from motelite.interpreter.tools.inputs.spool import paged
from motelite.interpreter.tools.wiring import is_streaming
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError, LimitError, OpError
from motelite.schema.tensor import Array

_PROBED_VALUES = 1 << 16


def feeds_of(inputs: Sequence[Input], real: bool = False) -> list[list[Array]]:
    """The inputs of each run, from the windows of each input. A single window goes to every run."""
    return list(_feeds([each.real if real else each.windows for each in inputs]))


def is_batch(network: Network, arrays: Arrays) -> bool:
    """Whether the arrays' first axis counts samples rather than time steps.

    The file does not say which, so this tries whether leaving out rows changes the others' results.
    """
    count = min(len(arrays[0]), max(_PROBED_VALUES // max(arrays[0][0].size, 1), 4))
    with suppress(OpError, LimitError):
        network = network.fresh(backend="numpy")
        whole, odd = (
            network.fresh().run_arrays([each[rows] for each in arrays])
            for rows in (slice(count), slice(1, count, 2))
        )
        pairs = list(zip(whole, odd, strict=True))
        if all(a.shape[:1] == (count,) and a[1::2].shape == b.shape for a, b in pairs):
            # A float's last bits depend on the batch's size, and hybrid layers amplify them.
            reals = (np.nan_to_num(np.array([a[1::2], b], complex)) for a, b in pairs)
            return all(np.allclose(a, b, atol=0.01 * abs(a).max(initial=0)) for a, b in reals)
    return False


def split_batch(network: Network, inputs: Sequence[Input]) -> Sequence[Input]:
    """The samples of a batch as windows, just as if the model took one at a time."""
    sizes = {each.batch_size for each in inputs}
    if len(sizes) != 1 or min(sizes) < 2 or not is_batch(network, [each.array for each in inputs]):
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
    windows = [each.windows for each in inputs]
    count = _runs(windows)
    if keep_state or count == 1 or not any(each.names for each in inputs):
        stacks = run_windows(network.fresh(), windows)
        size = inputs[0].batch_size if inputs else 1  # The rows of one run are shown as windows.
        has_rows = count == 1 < size and all(each.shape[:2] == (1, size) for each in stacks)
        return [each.swapaxes(0, 1) for each in stacks] if has_rows else stacks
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
