"""From motelite.load to the first result, and `motelite run` beside a LiteRT script."""

import argparse
import contextlib
import functools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import fresh, markdown, probes
from benchmarks.results import Paired
from benchmarks.runtimes import random_feed
from motelite.interpreter.entry import entry_point
from motelite.interpreter.network import find_model

_TURNS = 5
_LITERT_SCRIPT = """
import sys
import numpy as np
from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(sys.argv[1])
interpreter.allocate_tensors()
for details, file in zip(interpreter.get_input_details(), sys.argv[2:]):
    interpreter.set_tensor(details["index"], np.load(file))
interpreter.invoke()
for details in interpreter.get_output_details():
    print(interpreter.get_tensor(details["index"]))
"""


def report(args: argparse.Namespace) -> None:
    turns = args.turns or _TURNS
    loads: list[list[str]] = []
    processes: list[list[str]] = []
    with tempfile.TemporaryDirectory() as folder:
        # Installed packages have their bytecode compiled already, but a checkout may not.
        bytecode = {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        call = functools.partial(fresh.call, timeout=args.timeout, **bytecode)
        for path in args.models:
            inputs = _write_inputs(path, folder)
            trial = _Trial(str(path.resolve()), inputs, args.arithmetic, args.backend, call)
            for rows, measure in ((loads, trial.first_results), (processes, trial.whole_processes)):
                measure(1)  # This compiles the bytecode.
                rows.append([path.stem, *measure(turns)])
    print(
        "From `motelite.load` to the first result, which includes starting LLVM, with an empty "
        f"and a filled code cache. Each is the median of {turns} new processes.\n"
    )
    print(markdown.table(["model", "from motelite import load", "cold cache", "warm cache"], loads))
    print(
        "\nThe whole `motelite run` process, with an empty code cache, beside a minimal LiteRT "
        f"script. The ratio is the median of {turns} pairs, and memory is the resident peak.\n"
    )
    headers = ["model", "motelite run", "memory", "LiteRT script", "memory", "ratio"]
    print(markdown.table(headers, processes))


def _write_inputs(model: Path, folder: str) -> list[str]:
    files = []
    for position, array in enumerate(random_feed(entry_point(find_model(model)).inputs)):
        files.append(str(Path(folder, f"{position}.npy")))
        np.save(files[-1], array)
    return files


@dataclass(frozen=True)
class _Trial:
    """Measures one model. The results are cells of a table."""

    model: str
    inputs: list[str]
    arithmetic: str
    backend: str
    call: Callable[..., list[float]]

    def first_results(self, turns: int) -> list[str]:
        request = (probes.first_result, self.model, self.inputs, self.arithmetic, self.backend)
        figures = []
        for _ in range(turns):
            with tempfile.TemporaryDirectory() as cache:
                cold = self.call(*request, MOTELITE_CACHE_DIR=cache)[1]
                importing, warm = self.call(*request, MOTELITE_CACHE_DIR=cache)
            figures.append((importing, cold, warm))
        return [markdown.duration(median(column)) for column in zip(*figures, strict=True)]

    def whole_processes(self, turns: int) -> list[str]:
        options = ("--raw", "--arithmetic", self.arithmetic, "--backend", self.backend)
        ours, theirs = [], []
        for _ in range(turns):
            ours.append(self._process("-m", "motelite", "run", *options))
            with contextlib.suppress(fresh.Failure):
                theirs.append(self._process("-c", _LITERT_SCRIPT))
        if len(theirs) < turns:
            return [*_time_and_memory(ours), "cannot run", "", ""]
        paired = Paired.of([(one[0], other[0]) for one, other in zip(ours, theirs, strict=True)])
        return [*_time_and_memory(ours), *_time_and_memory(theirs), markdown.figure(paired.ratio)]

    def _process(self, *program: str) -> list[float]:
        with tempfile.TemporaryDirectory() as cache:
            arguments = [*program, self.model, *self.inputs]
            return self.call(probes.whole_process, arguments, MOTELITE_CACHE_DIR=cache)


def _time_and_memory(processes: Sequence[Sequence[float]]) -> list[str]:
    seconds, sizes = zip(*processes, strict=True)
    return [markdown.duration(median(seconds)), markdown.megabytes(max(sizes))]
