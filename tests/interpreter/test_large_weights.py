"""A large model stays within three times its file. Here "large" is scaled down to 4 MB."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest

import motelite
from motelite.kernels.common import accumulators, budget
from tests.golden import recording
from tests.golden.answers import ask_motelite, difference, right_answer
from tests.golden.case import load_cases
from tests.support.builder import Graph, Op, Tensor, build
from tests.support.data import random_feeds

FILE_BYTES = 4_000_000
WORKING_BYTES = 1_000_000  # slabs, activations and generated code
BITS = {"int4": 4, "int8": 8, "uint8": 8, "float32": 32}


@pytest.fixture
def no_free_copies(monkeypatch):
    monkeypatch.setattr(budget, "_BYTES_FOR_COPIES", 0)
    monkeypatch.setattr(accumulators, "_SLAB_VALUES", 2**13)


def layers(rng, op, input_type, weight_type, count, block_size=0):
    taps = (3, 3) if op == "CONV_2D" else ()
    width = math.isqrt(FILE_BYTES * 8 // BITS[weight_type] // count // math.prod(taps)) // 32 * 32
    scale = None if input_type == "float32" else 0.05
    values = [Tensor(input_type, (1, *taps, width), scale) for _ in range(count + 1)]
    options = {"stride_h": 1, "stride_w": 1} if taps else {}
    ops = []
    for x, y in itertools.pairwise(values):
        weights = Tensor(weight_type, (width, *taps, width), block_size=block_size)
        if weight_type == "float32":
            weights.value = rng.randn(*weights.shape) / width
        else:
            weights.value = rng.bytes(math.prod(weights.shape) * BITS[weight_type] // 8)
            weights.scale = np.full((width, width // block_size) if block_size else 1, 1e-3)
            weights.zero_point = 131 * (weight_type == "uint8")
        ops.append(Op(op, [x, weights, None], [y], options))
    return build(Graph(ops))


@pytest.mark.parametrize("backend", ["numpy", "auto"])
@pytest.mark.parametrize(
    "form",
    [
        ("FULLY_CONNECTED", "int8", "int8", 1),
        ("FULLY_CONNECTED", "int8", "int8", 8),
        ("FULLY_CONNECTED", "int8", "int4", 1),
        ("FULLY_CONNECTED", "float32", "float32", 1),
        ("FULLY_CONNECTED", "float32", "int8", 1),
        ("CONV_2D", "int8", "int8", 1),
        ("CONV_2D", "uint8", "uint8", 1),
        ("CONV_2D", "float32", "float32", 3),
    ],
    ids=lambda form: "-".join(map(str, form)),
)
def test_peak_memory(form, backend, request):
    rng = np.random.RandomState(0)
    model = layers(rng, *form)
    (feed,) = random_feeds(rng, model)
    expected = motelite.load(model, backend=backend).run(*feed)  # this also does the importing
    request.getfixturevalue("no_free_copies")
    peak = math.inf
    for _ in range(2):  # one of Python's own tables may happen to grow during a load
        tracemalloc.start()
        try:
            result = motelite.load(model, backend=backend).run(*feed)
            peak = min(peak, tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert len(model) + peak <= 3 * len(model) + WORKING_BYTES
    np.testing.assert_allclose(result, expected, atol=1e-5 * np.abs(expected).max(), rtol=0)


@pytest.mark.parametrize("allowance", [0, 1.5])
def test_rationed_layers_give_the_runtimes_values(allowance, monkeypatch):
    monkeypatch.setattr("motelite.interpreter.loader.copy_allowance", lambda model: allowance)
    monkeypatch.setattr(accumulators, "_SLAB_VALUES", 100)
    for module, wanted in ("linear_convolution", "conv"), ("newer_forms", "dense"):
        cases = [case for case in load_cases(module).values() if wanted in case.id]
        for case in cases[:: 6 if allowance else 1]:
            expected = right_answer(case, "litert", recording.recorded_answers(module, case.id))
            actual = ask_motelite(case, "litert", "auto" if allowance else "numpy")
            assert difference(actual, expected, case.tolerance) is None, case.id
