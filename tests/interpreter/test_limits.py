"""Each limit stops a model by name, before it can exhaust the machine."""

import itertools
import json
import sys
import tracemalloc

import numpy as np
import pytest

import motelite
from tests.golden.cases import _control as models
from tests.interpreter import greedy
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op

UNDER_A_CAP = """
    import json, resource
    import numpy as np
    import motelite
    from tests.interpreter.greedy import CASES

    backend = sys.argv[1]
    motelite.load("digits_int8", backend=backend)
    with open("/proc/self/statm") as sizes:
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + (256 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    if resource.getrlimit(resource.RLIMIT_AS)[0] != cap:  # qemu ignores it
        sys.exit()

    def refusal(model, limits):
        try:
            net = motelite.load(model, backend=backend, limits=motelite.Limits(**limits))
            net.run(*(np.ones(spec.shape, spec.dtype) for spec in net.inputs))
        except motelite.LimitError as error:
            return str(error)

    refusals = {name: refusal(make(), limits) for name, (_, make, limits) in CASES.items()}
    print(json.dumps([refusals, refusal(CASES["many constants"][1](), {})]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_each_limit_is_named_under_a_cap_on_memory_and_time(in_new_process, backend):
    if not (printed := in_new_process(UNDER_A_CAP, backend)):
        pytest.skip("the address space cannot be capped here")
    refusals, within_the_limits = json.loads(printed)
    for name, (limit, _, _) in greedy.CASES.items():
        assert refusals[name].startswith("model: "), name
        assert f"above the limit {limit}=" in refusals[name], name
    assert "more memory than this process can get" in within_the_limits


def test_the_deepest_nesting_runs():
    assert motelite.load(greedy.nested(32), backend="numpy").run([4]).tolist() == [8]


def test_iterations_are_counted_over_all_loops_of_one_run(backend):
    limits = motelite.Limits(while_iterations=8)
    net = motelite.load(models.nested_loops(), backend=backend, limits=limits)
    for _ in range(2):
        assert net.run([2], [1, 0, 0])[0].tolist() == [64, 0, 0]
        with pytest.raises(motelite.LimitError, match="while_iterations=8"):
            net.run([3], [1, 0, 0])


@pytest.mark.parametrize(("shape", "limit"), [([2**40], "tensor_bytes"), ([1] * 17, "rank")])
def test_a_resize_is_limited_too(shape, limit):
    net = motelite.load("digits_int8", backend="numpy")
    with pytest.raises(motelite.LimitError, match=rf"digits_int8.tflite: .*limit {limit}="):
        net.resized(shape)


def test_a_growing_loop_does_not_hoard_its_old_shapes():
    limits = motelite.Limits(tensor_bytes=8 * greedy.MEGABYTE)
    net = motelite.load(models.growing_loop(), backend="numpy", limits=limits)
    start = np.ones(greedy.MEGABYTE // 4, np.float32)
    tracemalloc.start()
    try:
        assert net.run([30], start)[0].size == start.size + 30
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * limits.tensor_bytes


def test_the_arena_of_a_trace_is_limited_too():
    tensors = [Tensor("int8", (greedy.MEGABYTE,)) for _ in range(21)]
    ops = [Op("RESHAPE", [x], [y], {"new_shape": [-1]}) for x, y in itertools.pairwise(tensors)]
    for op in ops[1:]:  # all stay alive until the end
        ops.append(Op("SQUEEZE", op.inputs, [Tensor("int8")], {}))
    model = build(Graph(ops, outputs=tensors[-1:]))
    limits = motelite.Limits(tensor_bytes=8 * greedy.MEGABYTE)
    net = motelite.load(model, backend="numpy", limits=limits)
    with pytest.raises(motelite.LimitError, match="the size of the arena"):
        net.trace(np.zeros(greedy.MEGABYTE, np.int8))


def test_the_arenas_of_all_subgraphs_count_together():
    model = models.repeat(models.floats(greedy.MEGABYTE // 4), models.doubled)
    with pytest.raises(motelite.LimitError, match="the memory for all tensors"):
        motelite.load(model, limits=motelite.Limits(tensor_bytes=7 * greedy.MEGABYTE))


def test_the_memory_of_a_call_is_given_back_after_it():
    model = models.repeat(models.floats(1000, shape_signature=(-1,)), models.appended)
    net = motelite.load(model, backend="numpy", limits=motelite.Limits(tensor_bytes=200_000))
    assert net.run([100], np.ones(1000, np.float32))[0].size == 1100


def test_preparing_large_constants_counts_as_work():
    weights = constant(np.ones((1000, 1000), np.float32))
    model = one_op("FULLY_CONNECTED", [models.floats(1, 1000), weights], [models.floats()], {})
    with pytest.raises(motelite.LimitError, match="the work of loading"):
        motelite.load(model, backend="numpy", limits=motelite.Limits(work=10**8))
