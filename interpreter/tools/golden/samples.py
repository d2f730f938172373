"""A golden test's inputs, from a user's data or from a seed, and the layers that it checks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.binding import Input, InputBinding
from motelite.interpreter.tools.inputs.conversion import random_range, random_values
from motelite.interpreter.tools.inputs.datasets import Classes, DatasetSource, DatasetSpec, name_of
from motelite.interpreter.tools.inputs.streaming import feeds_of, require_state_choice, split_batch
from motelite.interpreter.tools.scoring.dataset_reader import DatasetReader
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import starting_value
from motelite.schema.errors import InputError, LimitError, located
from motelite.schema.tensor import Array, TensorSpec

_RANDOM_SAMPLES, _RANDOM_STEPS = 4, 28


class Sample(NamedTuple):
    inputs: Arrays
    resets: bool = True  # It starts from a fresh state, and does not go on from the sample before.


def samples_of(network: Network, inputs: Sequence[Input], keep_state: bool | None) -> list[Sample]:
    """The windows of a recording are a stream. The rows of an array are one if `keep_state`."""
    feeds = feeds_of(inputs := split_batch(network, inputs))
    if (are_rows := any(each.names for each in inputs)) and len(feeds) > 1:
        require_state_choice(network, keep_state)
    is_stream = keep_state or not are_rows
    return [Sample(feed, at == 0 or not is_stream) for at, feed in enumerate(feeds)]


def dataset_samples(
    bindings: Sequence[InputBinding],
    source: DatasetSource,
    keep_state: bool | None = None,
    label_column: str | None = None,
) -> list[Sample]:
    """Every sample of a dataset, whose labels are not used."""
    network, samples = bindings[0].network, list[Sample]()
    with located(name_of(source)):
        spec = DatasetSpec(bindings, Classes(0, None), label_column, needs_labels=False)
        for cases, groups in DatasetReader(source, spec, None).chunks(lambda label: label, False):
            if unread := next((case for case in cases if case.error), None):
                raise InputError(f"sample {unread.name}: {unread.error}")
            for _, (inputs,), are_rows in groups:
                if are_rows and len(cases) > 1:
                    require_state_choice(network, keep_state)
                for at, feed in enumerate(feeds_of(inputs)):
                    goes_on = keep_state if are_rows else at > 0
                    samples.append(Sample(feed, not (samples and goes_on)))
    return samples


def drawn_samples(network: Network, seed: int = 0) -> list[Sample]:
    """One stream of random inputs and then extreme ones, which is longer if there is state."""
    count = _RANDOM_STEPS if network.has_state else _RANDOM_SAMPLES
    columns = [list(_drawn(spec, seed, at, count)) for at, spec in enumerate(network.inputs)]
    rows = zip(*columns, strict=True) if columns else [()] * count
    feeds = [list(row) for at, row in enumerate(rows) if at < count or _ends(network, row)]
    return [Sample(feed, at == 0) for at, feed in enumerate(feeds)]


def _ends(network: Network, inputs: Arrays) -> bool:
    """An extreme input can make a model's loop endless, in any runtime."""
    try:
        if len(network.model.subgraphs) > 1:
            network.fresh().run_arrays(inputs)
    except LimitError:
        return False
    return True


def _drawn(spec: TensorSpec, seed: int, position: int, count: int) -> Iterator[Array]:
    for run in range(count):
        yield (values := random_values(spec, seed * count + run, position).array)
    low, high = (np.array(end, spec.dtype) for end in random_range(spec))
    yield np.where(values > (low.item() + high.item()) / 2, high, low)
    yield from (np.full(spec.shape, low), np.full(spec.shape, high), starting_value(spec))


def layer_tensors(network: Network, exact: bool = False) -> list[int]:
    """What the ops compute from the inputs or the state, in running order.

    If `exact`, they are only the integer tensors that no computed float precedes. Floats may differ
    in their last bits from one machine to another, so only these have one right checksum.
    """
    graph, found, inexact = network.subgraph, list[int](), set[int]()
    varying = {*graph.inputs, *(n for n, spec in enumerate(graph.tensors) if spec.is_variable)}
    for op in graph.operators:
        specs = {tensor: graph.tensors[tensor] for tensor in op.outputs}
        if not op.inputs or not varying.isdisjoint(op.inputs):
            varying.update(op.outputs)
            found += (tensor for tensor, spec in specs.items() if spec.type != "resource")
        is_float = any(spec.dtype.kind in "fc" for spec in specs.values())
        if exact and (is_float or not inexact.isdisjoint(op.inputs)):
            inexact.update(op.outputs)
    return [tensor for tensor in found if tensor not in inexact]
