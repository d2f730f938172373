"""The arena figures against TFLM's wheel, and against sums worked by hand."""

import io
import zipfile

import numpy as np
import pytest

from motelite.interpreter.tools.device.arena import measure_arena, with_offline_plan
from motelite.schema.errors import InputError, ModelError
from motelite.schema.files import open_model
from motelite.schema.metadata import attached_files
from tests.golden import recording
from tests.support import oracles
from tests.support.builder import Graph, Op, build, constant, one_op
from tests.support.data import random_feeds
from tests.tools import fit_models as models
from tests.tools import tflm_wheel
from tests.tools.fit_models import floats
from tests.tools.tflm_wheel import needs_wheel

AMPLE = 1 << 26


def arena_of(content):
    return measure_arena(open_model(content))


def assert_as_in_wheel(contents, feeds=None):
    """The head is equal, the tail is within the estimate, and the sufficient size runs."""
    rng = np.random.RandomState(0)
    feeds = feeds or [random_feeds(rng, content)[0] for content in contents]
    arenas = list(map(arena_of, contents))
    sizes = [arena.sufficient_bytes or AMPLE for arena in arenas]
    used = tflm_wheel.usage(zip(contents, sizes, feeds, strict=True))
    assert [arena.activation_bytes for arena in arenas] == [each.head for each in used]
    for arena, each in zip(arenas, used, strict=True):
        assert each.tail <= arena.persistent_estimate <= 1.3 * each.tail + 256


@needs_wheel
@pytest.mark.parametrize("module", recording.selected_modules())
def test_golden_cases(module):
    cases = recording.current_cases(module).values()
    runnable = [case for case in cases if "tflm" in recording.recorded_answers(module, case.id)]
    assert_as_in_wheel([case.model for case in runnable], [case.feeds[0] for case in runnable])


@needs_wheel
def test_random_graphs_with_and_without_a_plan():
    rng = np.random.RandomState(0)
    originals = [models.random_graph(rng) for _ in range(40)]
    planned = [with_offline_plan(open_model(content)) for content in originals]
    assert_as_in_wheel(originals + planned)

    improved = [pair for pair in zip(originals, planned, strict=True) if pair[0] != pair[1]]
    assert len(improved) >= 10
    for pair in improved:
        before, after = map(arena_of, pair)
        assert after.lower_bound <= after.activation_bytes < before.activation_bytes
        feeds = random_feeds(rng, pair[0])
        expected, actual = (oracles.run("tflm", content, feeds).outputs[0] for content in pair)
        np.testing.assert_equal(actual, expected)


@needs_wheel
def test_special_models():
    stale = [floats(9, 8), constant([4, 1, 0])], [floats(1, 1)]
    assert_as_in_wheel(
        [
            models.branches(),
            models.stateful(),
            models.chain(*[1] * 300),  # planning it takes more room than running it
            models.chain(4, 8, metadata=models.offline_plan(1024, -1, -1)),
            one_op("GATHER", *stale, {}),
        ]
    )


def test_figures_of_a_chain():
    arena = arena_of(models.wasteful_chain())
    assert (arena.activation_bytes, arena.lower_bound) == (512, 4 * (32 + 64))
    assert (arena.peak.index, arena.peak.op, arena.peak.live_bytes) == (2, "FULLY_CONNECTED", 384)
    assert [(each.first, each.last) for each in arena.buffers][:3] == [(-1, 0), (0, 1), (1, 2)]
    assert not arena.has_offline_plan


def test_scratch_counts():
    x = floats(4)
    arena = arena_of(one_op("ADD_N", [x] * 5, [floats(4)], {}))
    assert [(each.tensor, each.size) for each in arena.buffers] == [(0, 16), (1, 16), (None, 48)]
    assert arena.activation_bytes == 80


def test_a_plan_keeps_the_rest_of_the_file():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("labels.txt", "yes\nno\n")
    content = models.wasteful_chain(metadata={"note": b"kept"}) + archive.getvalue()
    planned = open_model(with_offline_plan(open_model(content)))
    arena = measure_arena(planned)
    assert (arena.activation_bytes, arena.has_offline_plan) == (384, True)
    assert planned.content.endswith(content)
    assert planned.metadata["note"] == b"kept"
    assert attached_files(planned) == {"labels.txt": b"yes\nno\n"}
    assert with_offline_plan(planned) == planned.content


def test_a_poor_offline_plan_is_reported_and_replaced():
    content = models.chain(4, 8, metadata=models.offline_plan(1024, -1, -1))
    assert arena_of(content).activation_bytes == 1024 + 16
    assert arena_of(with_offline_plan(open_model(content))).activation_bytes == 16 + 32


@pytest.mark.parametrize(
    "metadata",
    [models.offline_plan(0, -1), models.offline_plan(0, -1, -7), {"OfflineMemoryAllocation": b"1"}],
)
def test_a_damaged_offline_plan_is_refused(metadata):
    with pytest.raises(ModelError, match="model: its offline memory plan"):
        arena_of(models.chain(4, 8, metadata=metadata))


def test_no_size_is_sufficient_for_a_model_that_tflm_refuses():
    arena = arena_of(one_op("GELU", [floats(4)], [floats(4)], {}))
    assert (arena.activation_bytes, arena.sufficient_bytes) == (32, None)


def test_a_model_that_loads_but_goes_wrong_has_a_sufficient_size():
    arena = arena_of(one_op("ADD", [floats(4, 2), floats(2)], [floats(1, 2)], {}))
    assert [problem.kind for problem in arena.problems] == ["wrong"]
    assert arena.sufficient_bytes > arena.activation_bytes + arena.persistent_estimate


def test_velas_offsets_are_left_alone():
    with pytest.raises(InputError, match="Vela"):
        with_offline_plan(open_model(one_op("ethos-u", [floats(4)], [floats(4)])))


def test_a_model_with_no_ops():
    x = floats(5)
    arena = arena_of(build(Graph([], [x], [x])))
    assert (arena.activation_bytes, arena.peak) == (32, None)


def test_unused_tensors_may_overlap_in_a_plan():
    graph = Graph([Op("SIN", [floats(4)], [floats(4)])])
    graph.tensors += [floats(64), floats(64)]
    model = open_model(build(graph))
    assert (measure_arena(model).activation_bytes, measure_arena(model).lower_bound) == (512, 256)
    assert arena_of(with_offline_plan(model)).activation_bytes == 256
