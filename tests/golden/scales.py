"""Compares motelite with the live runtimes over input and output scales from 2**-18 to 2**7.

It may differ from a runtime, or run where that one crashes, only with a warning.
"""

import argparse
import itertools
import re
import sys
import warnings
from collections import Counter

import numpy as np

import motelite
from tests.golden.answers import array_difference
from tests.golden.case import BACKENDS
from tests.golden.scaled_ops import FORMS, Operands
from tests.support import oracles
from tests.support.builder import Graph, build
from tests.support.data import random_array, type_range

RUNTIMES = ("litert", "tflm", "xnnpack")
LOWEST, HIGHEST = -18, 7
SILENT = "differed in silence"


def draw(name, seed, cell=(0, 0), steps=1):
    """A title, a model and a feed. Each scale is from its `cell`, of `steps` in all."""
    rng = np.random.RandomState([seed, *cell, *name.encode()])
    exponents = LOWEST + np.add(cell, rng.random_sample(2)) * (HIGHEST - LOWEST) / steps
    if rng.randint(4) == 0 or "shifted" in name:  # powers of two have paths of their own
        exponents = np.rint(exponents)
    form, type = FORMS[name]
    op = form(Operands(rng, type, *np.float32(2**exponents).tolist()))
    graph = Graph([op])
    feed = [_values(rng, op, position, x) for position, x in enumerate(graph.inputs)]
    return "{} from 2**{:.2f} to 2**{:.2f}".format(name, *exponents), build(graph), feed


def _values(rng, op, position, tensor):
    """Half are near zero, at any magnitude, so that some results are in range at every scale."""
    low, high = type_range(tensor.type)
    values = random_array(rng, tensor.type, tensor.shape)
    if tensor.type == "float32":
        return np.float32(values * op.outputs[0].scale * 2 ** rng.uniform(0, 15, tensor.shape))
    steps = rng.choice([-1, 1], tensor.shape) * (high - low) ** rng.uniform(-0.1, 1, tensor.shape)
    near = np.clip(tensor.zero_point + steps.astype(int), low, high)
    values = np.where(rng.randint(0, 2, tensor.shape), near, values)
    if op.name in ("SQRT", "RSQRT"):
        values = np.maximum(values, tensor.zero_point)
    if (op.name, position) == ("DIV", 1):
        values = np.where(values == tensor.zero_point, values ^ 1, values)
    return values.astype(tensor.type)


def judge(model, feed, runtime, backend):
    """One of a few verdicts, and the particulars."""
    theirs = oracles.run(runtime, model, [feed])
    crashed = "killed by" in (theirs.refusal or "")
    if theirs.refusal and not crashed:
        return "the runtime refused", theirs.refusal
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        try:
            ours = motelite.load(model, runtime, backend=backend).run(*feed)
        except motelite.MoteliteError as error:
            return "both failed" if crashed else "motelite refused", str(error)
    problem = theirs.refusal or array_difference(ours, theirs.outputs[0][0].reshape(ours.shape))
    if not problem:
        return "equal, with a warning" if warned else "equal", ""
    return "differed with a warning" if warned else SILENT, problem


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arithmetic", choices=RUNTIMES, nargs="+", default=RUNTIMES)
    parser.add_argument("--backend", choices=BACKENDS, default="numpy")
    parser.add_argument("--steps", type=int, default=8, help="how many scales for each side")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--match", default="", help="only forms whose name matches this pattern")
    parser.add_argument("--show", default=SILENT, help="a pattern for the verdicts to list")
    arguments = parser.parse_args()
    names = [name for name in FORMS if re.search(arguments.match, name)]
    counts = Counter()
    for name, *cell in itertools.product(names, *[range(arguments.steps)] * 2):
        title, model, feed = draw(name, arguments.seed, cell, arguments.steps)
        for runtime in arguments.arithmetic:
            verdict, particulars = judge(model, feed, runtime, arguments.backend)
            counts[verdict] += 1
            if re.search(arguments.show, verdict):
                print(f"{title}, {runtime}: {verdict}: {particulars}", flush=True)
    print(f"{counts.total()} runs of {len(names)} forms:", dict(counts.most_common()))
    return int(SILENT in counts or not counts)


if __name__ == "__main__":
    sys.exit(main())
