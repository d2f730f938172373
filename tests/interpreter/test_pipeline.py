"""Each step from a Graph to a run, by itself."""

import gc
import weakref

import numpy as np
import pytest

import motelite
from motelite.interpreter.context import ExecutionContext
from motelite.interpreter.plan_cache import SHAPES_KEPT, ShapeCache
from motelite.interpreter.task import Buffer, Task, buffers_of, lower, plan_memory
from motelite.schema.tensor import TensorSpec
from tests.golden.cases import _control as models
from tests.interpreter import samples
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op


def test_lowering_gives_each_op_a_task_that_owns_its_operands():
    graph = motelite.load(samples.shift_and_scale(), backend="numpy").plan.graph
    shift, scale = lower(graph, buffers_of(graph))
    assert [task.steps[0].op.name for task in (shift, scale)] == ["ADD", "MUL"]
    assert scale.inputs[0] is shift.outputs[0]
    assert [each.in_arena for each in shift.inputs] == [True, False]


def buffer(size, **fields):
    return Buffer(TensorSpec("uint8", (size,)), **fields)


def test_memory_planning_reuses_memory_and_keeps_an_alias_alive_with_its_host():
    x, host, middle, y = buffer(8), buffer(32), buffer(8), buffer(8)
    part = buffer(8, within=host, offset=16)
    pairs = [(x, host), (host, middle), (part, y)]
    offsets, size = plan_memory(
        [Task(None, (a,), (b,), ()) for a, b in pairs], [x], [y], alignment=8
    )
    assert (offsets[host], offsets[part], size) == (0, 16, 40)
    assert offsets[x] == offsets[middle] == offsets[y] == 32


def test_a_trace_runs_a_plan_with_no_passes():
    x, flat, y = Tensor("float32", (2, 2)), Tensor("float32", (4,)), Tensor("float32", (4,))
    model = build(Graph([Op("RESHAPE", [x, constant([4])], [flat]), Op("NEG", [flat], [y])]))
    plan = motelite.load(model, backend="numpy").plan
    assert (len(plan.tasks), len(plan.without_passes.tasks)) == (1, 2)


def test_the_oldest_shapes_give_way():
    cache = ShapeCache(max_bytes=1000)
    for key in range(SHAPES_KEPT + 1):
        cache.add("main", key, f"for {key}", 1)
    assert (cache.get("main", 0), cache.get("main", 1)) == (None, "for 1")
    cache.add("other", 0, "large", 995)
    assert (cache.get("main", 1), cache.get("other", 0)) == (None, "large")


def test_plans_and_arenas_for_old_shapes_are_freed_at_once(backend):
    x = Tensor("float32", (1,), shape_signature=(-1,))
    plans = motelite.load(one_op("NEG", [x], [Tensor("float32")]), backend=backend).plans
    context = ExecutionContext(plans)
    gc.disable()
    try:
        first = context.entry(0, ((1,),))
        watched = [weakref.ref(each) for each in (first, first.plan, first.executor.arena.base)]
        del first
        for size in range(2, SHAPES_KEPT + 2):
            context.entry(0, ((size,),))
        assert [each() is None for each in watched] == [True] * 3
    finally:
        gc.enable()


@pytest.mark.parametrize(("runs", "compiles"), [(1, False), (10**6, True)])
def test_auto_compiles_for_as_many_runs_as_repay_it(runs, compiles):
    pytest.importorskip("llvmlite")
    plan = motelite.load("digits_int8", expected_runs=runs).plan
    assert any(task.routine for task in plan.tasks) == compiles


def open_rnn():
    weights = [constant(np.eye(3, dtype=np.float32))] * 2 + [constant([0.0] * 3)]
    x = Tensor("float32", (1, 1, 3), shape_signature=(1, -1, 3))
    inputs = [x, *weights, Tensor("float32", (1, 3), is_variable=True)]
    return one_op("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [Tensor("float32")], {})


def open_op(name, options):
    x = Tensor("int16", (1, 4), shape_signature=(1, -1))
    return one_op(name, [x], [Tensor("int16", (1, 4))], options)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (open_rnn(), True),
        (open_op("SignalDelay", {"delay_length": 2}), True),
        (open_op("SQUEEZE", {}), False),
        (models.accumulator(), True),
        (models.growing_loop(), False),
    ],
    ids=["variable tensor", "the op's own", "none", "resource variable", "none in a loop"],
)
def test_state_is_known_before_the_first_run(model, expected):
    assert motelite.load(model, backend="numpy").has_state == expected


@pytest.mark.parametrize("limit", ["_MAX_FUNCTIONS", "_MAX_CALLS"])
def test_compiling_stops_at_its_limits(limit, monkeypatch):
    pytest.importorskip("llvmlite")
    monkeypatch.setattr(f"motelite.interpreter.native.{limit}", 0)
    net = motelite.load(samples.chain(3), backend="native")
    assert [bool(task.routine) for task in net.plan.tasks] == [True, False, False]
    assert net.run([1, 2, 3, 4]).tolist() == [-1, -2, -3, -4]


def test_the_shapes_of_a_loop_do_not_push_out_the_plans_from_loading():
    net = motelite.load(models.growing_loop(), backend="numpy")
    loaded = {group: dict(plans) for group, plans in net.plans.from_loading.groups.items()}
    net.run([2 * SHAPES_KEPT], [1, 2])
    assert net.plans.from_loading.groups == loaded
