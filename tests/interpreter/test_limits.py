"""Each limit stops a model by name, before it can exhaust the machine."""

import json
import sys
import tracemalloc

import numpy as np
import pytest

import motelite
from tests.golden.cases import _control as models
from tests.interpreter import greedy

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
    refusals, within_the_limits = json.loads(in_new_process(UNDER_A_CAP, backend))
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
