"""A new process that loads a model and runs it once, beside the same script on LiteRT."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import fresh, markdown, probes
from benchmarks.results import Paired

_TURNS = 7
_OURS, _LITERT = "motelite.litert", "ai_edge_litert.interpreter"
_SCRIPT = """
import sys
import numpy as np
from {} import Interpreter

interpreter = Interpreter(sys.argv[1])
interpreter.allocate_tensors()
for details in interpreter.get_input_details():
    interpreter.set_tensor(details["index"], np.zeros(details["shape"], details["dtype"]))
interpreter.invoke()
"""


def report(args: argparse.Namespace) -> None:
    turns = args.turns or _TURNS
    print(
        "A process that imports, loads and runs once, over the same script on LiteRT, with a "
        f"filled and an empty code cache. A ratio is the median of {turns} pairs, and memory is "
        "the resident peak.\n"
    )
    rows = [_row(path, turns, args.timeout) for path in args.models]
    print(markdown.table(["model", "memory", "LiteRT", "warm cache", "cold cache"], rows))


def _row(model: Path, turns: int, timeout: float) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:

        def process(module: str, cache: str = folder) -> list[float]:
            # Installed packages have their bytecode compiled already, but a checkout may not.
            bytecode = {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
            arguments = ["-c", _SCRIPT.format(module), str(model.resolve())]
            variables = bytecode | {"MOTELITE_CACHE_DIR": cache}
            return list(fresh.call(probes.whole_process, arguments, timeout=timeout, **variables))

        process(_OURS)
        cells = [model.stem, markdown.megabytes(process(_OURS)[1])]
        try:
            process(_LITERT)
        except fresh.Failure:
            return [*cells, "cannot run", "", ""]
        warm, cold = (
            Paired.of([(process(_OURS, cache)[0], process(_LITERT)[0]) for cache in caches])
            for caches in ([folder] * turns, [tempfile.mkdtemp(dir=folder) for _ in range(turns)])
        )
    ratios = map(markdown.figure, (warm.ratio, cold.ratio))
    return [*cells, markdown.duration(warm.seconds), *ratios]
