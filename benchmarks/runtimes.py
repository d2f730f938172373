"""Each runtime as one function that sets the inputs, invokes, and fetches the outputs."""

import itertools
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import motelite
from motelite.interpreter.entry import entry_point
from motelite.interpreter.network import find_model
from motelite.interpreter.tools.inputs.conversion import random_values
from motelite.schema.tensor import Array, TensorSpec

Run = Callable[[Sequence[Array]], object]

XNNPACK, REFERENCE, TFLM = PEERS = ("XNNPACK", "LiteRT reference", "TFLM")
_TFLM_ARENA_BYTES = 512 << 20
_TURN_SECONDS = 0.01
_FEEDS = 4


def random_feed(inputs: Sequence[TensorSpec], seed: int = 0) -> list[Array]:
    return [random_values(spec, seed, position).array for position, spec in enumerate(inputs)]


def time_in_turns(
    path: str, peer: str | None, options: dict[str, Any], turns: int
) -> list[list[float]]:
    """For each turn, the seconds for one call of motelite, and then of the peer if there is one.

    Turns are short, so whatever else the machine is doing slows both alike.
    """
    entry = entry_point(find_model(path))
    runs = [_like_litert(motelite.Interpreter(path, **options))]
    if peer == TFLM:
        runs.append(_tflm(path, len(entry.outputs)))
    elif peer:
        runs.append(_litert(path, peer, options["num_threads"]))
    feeds = [random_feed(entry.inputs, seed) for seed in range(_FEEDS)]
    for run in runs:
        run(feeds[0])
    return [[_one_turn(run, feeds) for run in runs] for _ in range(turns)]


def _one_turn(run: Run, feeds: Sequence[Sequence[Array]]) -> float:
    changing, calls, start = itertools.cycle(feeds), 0, perf_counter()
    while True:
        run(next(changing))
        calls += 1
        if (elapsed := perf_counter() - start) >= _TURN_SECONDS:
            return elapsed / calls


def _like_litert(interpreter: Any) -> Run:
    interpreter.allocate_tensors()
    inputs = [details["index"] for details in interpreter.get_input_details()]
    outputs = [details["index"] for details in interpreter.get_output_details()]

    def run(feed: Sequence[Array]) -> object:
        for tensor, array in zip(inputs, feed, strict=True):
            interpreter.set_tensor(tensor, array)
        interpreter.invoke()
        return list(map(interpreter.get_tensor, outputs))

    return run


def _litert(path: str, peer: str, threads: int) -> Run:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    if peer == XNNPACK:
        return _like_litert(Interpreter(path, num_threads=threads))
    return _like_litert(Interpreter(path, experimental_op_resolver_type=OpResolverType.BUILTIN_REF))


def litert_batch(path: str, batches: Sequence[Array], size: int) -> Callable[[], float] | None:
    """Times LiteRT on all samples, `size` at a time. It is None if LiteRT cannot take so many."""
    parts = [[x[at : at + size, 0] for x in batches] for at in range(0, len(batches[0]), size)]
    parts = [part for part in parts if len(part[0]) == size]
    try:
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(path, num_threads=1)
        for details, array in zip(interpreter.get_input_details(), parts[0], strict=True):
            interpreter.resize_tensor_input(details["index"], array.shape)
        (run := _like_litert(interpreter))(parts[0])
    except (ImportError, IndexError, RuntimeError, ValueError):
        return None

    def seconds() -> float:
        start = perf_counter()
        for part in parts:
            run(part)
        return (perf_counter() - start) * len(batches[0]) / (size * len(parts))

    return seconds


def _tflm(path: str, output_count: int) -> Run:
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    interpreter = Interpreter.from_file(path, arena_size=_TFLM_ARENA_BYTES)

    def run(feed: Sequence[Array]) -> object:
        for position, array in enumerate(feed):
            interpreter.set_input(array, position)
        interpreter.invoke()
        return list(map(interpreter.get_output, range(output_count)))

    return run
