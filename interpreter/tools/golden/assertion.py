"""A golden test as one call, which the pytest fixture makes."""

import os
from collections.abc import Sequence
from pathlib import Path

from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE
from motelite.interpreter.tools.golden.check import Tolerance
from motelite.interpreter.tools.golden.files import read_golden, write_golden
from motelite.interpreter.tools.golden.samples import (
    Sample,
    dataset_samples,
    drawn_samples,
    samples_of,
)
from motelite.interpreter.tools.golden.verification import replay, verify
from motelite.interpreter.tools.inputs.binding import InputOptions, bindings_of
from motelite.interpreter.tools.inputs.datasets import DatasetSource, may_be_dataset
from motelite.interpreter.tools.inputs.reading import read_into
from motelite.interpreter.tools.writing.files import PathLike
from motelite.schema.errors import InputError


def assert_golden(
    path: PathLike,
    model: Network | Source,
    inputs: DatasetSource | None = None,
    *,
    runtime: str | Sequence[str] | None = None,
    update: bool = False,
    lsb: int = 0,
    tolerance: float = DEFAULT_TOLERANCE,
    keep_state: bool | None = None,
    options: InputOptions | None = None,
) -> None:
    """Fail unless the model gives the answers in a golden file, which `update` records first.

    `inputs` is a file, or a dataset as `evaluate` takes it, with no need for labels. With none,
    seeded inputs are drawn.
    """
    __tracebackhide__ = True  # This makes pytest point at the caller.
    network, wanted = as_network(model), [runtime] if isinstance(runtime, str) else runtime or ()
    ops = {op.name for graph in network.model.subgraphs for op in graph.operators}
    if (own := network.settings.kernels) and ops.isdisjoint(own):
        raise InputError(f"the model has no {' or '.join(own)}, so your kernels would not run")
    samples = _samples(network, inputs, options or InputOptions(), keep_state)
    remedy = "record it with `pytest --update-golden`, where the runtime is installed"
    if update:
        result = verify(network, samples, wanted, Tolerance(tolerance, lsb))
        if result.passed:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            golden = result.golden._replace(is_drawn=inputs is None)
            write_golden(path, network, golden, [network.model.source])
    elif not os.path.exists(path):
        raise AssertionError(f"there is no golden file {path}; {remedy}")
    else:
        golden = read_golden(path, network)
        result = replay(network, golden, wanted, Tolerance(tolerance, lsb))
        # Another version of NumPy may draw other inputs from the same seed.
        is_same = golden.is_drawn if inputs is None else _same(network, samples, golden.samples)
        if result.passed and not is_same:
            raise AssertionError(f"the test's inputs are not those of {path}; {remedy}")
    if not result.passed:
        raise AssertionError(str(result))


def _samples(
    network: Network, inputs: DatasetSource | None, options: InputOptions, keep_state: bool | None
) -> list[Sample]:
    if inputs is None:
        return drawn_samples(network)
    bindings = bindings_of(network, options)
    if isinstance(inputs, str | os.PathLike) and not may_be_dataset(inputs):
        return samples_of(network, read_into(bindings, [inputs]), keep_state)
    return dataset_samples(bindings, inputs, keep_state)


def _same(network: Network, *streams: Sequence[Sample]) -> bool:
    first, second = (
        [(array.tobytes(), x.resets and network.has_state) for x in stream for array in x.inputs]
        for stream in streams
    )
    return first == second
