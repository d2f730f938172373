"""Runs models on the real runtimes, in another process, since they abort on some files.

    result = oracles.run("tflm", model, [[x], [next_x]])
    result.refusal            # None, or why the runtime did not run it, with its C++ log
    result.outputs[1][0]      # second feed, first output
    result.layers[1][5]       # second feed, tensor 5; needs keep_layers=True

The runtimes are "litert" (its reference kernels), "tflm" and "xnnpack" (its default
interpreter) and "optimized" (that interpreter with no delegate).
"""

import atexit
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np


@dataclass
class Result:
    outputs: list = field(default_factory=list)
    layers: list = field(default_factory=list)
    refusal: str | None = None


def installed():
    """Whether both wheels are there. They exist only for Linux on x86-64."""
    return all(find_spec(name) for name in ("ai_edge_litert", "tflite_micro"))


def has_avx2():
    """The default interpreter's integers are those of x86-64 with AVX2 or better."""
    return installed() and np._core._multiarray_umath.__cpu_features__.get("AVX2", False)


@cache
def _worker():
    worker = subprocess.Popen(
        [sys.executable, "-m", "tests.support.oracle_worker"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    atexit.register(worker.communicate)
    return worker


def run(runtime, model, feeds, keep_layers=False, timeout=60):
    """Loads `model` (bytes) once and runs each feed in turn, so that state carries over.

    A feed has an array for each input. LiteRT resizes an input to fit its array. An error, a
    crash, or a run longer than `timeout` seconds is a refusal.
    """
    feeds = [[np.array(array, order="C") for array in feed] for feed in feeds]
    worker = _worker()
    pickle.dump((timeout, (runtime, model, feeds, keep_layers)), worker.stdin)
    worker.stdin.flush()
    return pickle.load(worker.stdout)
