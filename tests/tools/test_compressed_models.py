"""The arena and the device check, for TFLM's two forms of compressed constants."""

import numpy as np
import pytest

from motelite.interpreter.tools.device.arena import measure_arena
from motelite.interpreter.tools.device.preflight import check_tflm
from tests.support.builder import Tensor, constant, one_op
from tests.support.compression import PALETTE, by_metadata, encodings, operands, with_palette
from tests.support.data import random_feeds
from tests.tools.tflm_wheel import needs_wheel, usage

RNG = np.random.RandomState(0)
BY_METADATA = dict(by_metadata(RNG))
DECODED = {name: one_op("TFLM_DECODE", inputs, [y]) for name, *inputs, y, _ in encodings(RNG)}


@needs_wheel
def test_the_arena_is_the_wheels():
    models = [*BY_METADATA.values(), *DECODED.values()]
    arenas = [measure_arena(model) for model in models]
    pairs = zip(models, arenas, strict=True)
    used = usage((model, a.sufficient_bytes, random_feeds(RNG, model)[0]) for model, a in pairs)
    assert [arena.activation_bytes for arena in arenas] == [each.head for each in used]
    assert all(a.persistent_estimate >= each.tail for a, each in zip(arenas, used, strict=True))


@pytest.mark.parametrize("target", ["tflm", "tflm-32", "cortex-m4", "esp32-s3"])
def test_the_metadata_form_needs_a_build_and_kernels_that_know_it(target):
    check = check_tflm(BY_METADATA["CONV_2D-int8"], target=target)
    assert any("USE_TFLM_COMPRESSION" in note.cause for note in check.notes)
    assert [each.kind for each in check.problems] == ([] if "tflm" in target else ["wrong"])
    assert not check_tflm(DECODED["palette-int8-2-0"], target=target).problems


def test_what_tflm_misreads_or_refuses():
    x, y = Tensor("float32", (8,)), Tensor("float32", (8,))
    blocks = constant(np.ones((2, 8)), np.ones(4), type="int8", block_shape=(1, 4))
    dense = [Tensor("int8", (1, 8), 1), blocks, None], [Tensor("int8", (1, 2), 1)]
    inner = Tensor("int8", (2, 2, 2), [1, 1], axis=1)
    for kind, cause, model in (
        (
            "wrong",
            "as uncompressed",
            one_op("ADD", [x, with_palette(RNG, "float32", (8,), 2)], [y]),
        ),
        ("wrong", "blockwise", one_op("FULLY_CONNECTED", *dense, {})),
        (
            "refused",
            "first axis or the last",
            one_op("TFLM_DECODE", operands(PALETTE, b"\0", np.int8([1] * 4), 1, 2), [inner]),
        ),
    ):
        (problem,) = check_tflm(model).problems
        assert problem.kind == kind
        assert cause in problem.cause
