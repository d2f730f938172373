"""Each target against what its firmware printed in an emulator.

A recorded name is one of `device_models.layers()`, or "module/id" for a golden case.
"""

import json
from functools import cache
from pathlib import Path

import pytest

from motelite import InputError, Limits
from motelite.interpreter.tools import check_tflm, measure_arena, summarize, with_offline_plan
from motelite.interpreter.tools.device.devices import DEVICES
from motelite.interpreter.tools.device.kernel_types import KERNEL_TYPES
from tests.golden import recording
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op
from tests.tools import device_models, fit_models
from tests.tools.device_models import CONV, TRANSPOSED, dense, layer

RECORDED = json.loads((Path(__file__).parent / "recorded" / "devices.json").read_text())
layers = cache(device_models.layers)


def model_named(name):
    module, _, id = name.partition("/")
    return recording.current_cases(module)[id].model if id else layers()[name]


def causes(content, target):
    return [problem.cause for problem in check_tflm(content, target=target).problems]


def int8(*shape, scale=0.5, zero_point=0):
    return Tensor("int8", shape, scale, zero_point)


@pytest.mark.parametrize("target", RECORDED["targets"])
def test_arenas(target):
    misses = {}
    for name, by_target in RECORDED["head_and_smallest_arena"].items():
        head, smallest = by_target[RECORDED["targets"].index(target)]
        arena = measure_arena(model_named(name), target=target)
        is_enough = smallest <= arena.sufficient_bytes <= 1.03 * smallest + 320
        if arena.activation_bytes != head or not is_enough:
            misses[name] = (arena.activation_bytes, head, arena.sufficient_bytes, smallest)
    assert misses == {}


def test_scratch_of_the_esp32_s3():
    for name, asked in RECORDED["esp32-s3_scratch"].items():
        buffers = measure_arena(model_named(name), target="esp32-s3").buffers
        assert [each.size for each in buffers if each.tensor is None] == [asked + -asked % 16], name


@pytest.mark.parametrize("target", RECORDED["refused_or_wrong"])
def test_what_firmware_refuses_or_gets_wrong_is_flagged(target):
    spoilt = RECORDED["refused_or_wrong"][target]
    assert [name for name in spoilt if not causes(model_named(name), target)] == []
    # Some transposed shapes only write past a buffer, which need not show.
    sound = (name for name in layers().keys() - spoilt if not name.startswith("transposed"))
    assert [name for name in sound if causes(model_named(name), target)] == []


@pytest.mark.parametrize(
    ("target", "faulty", "remedied"),
    [
        (
            "cortex-m4",
            layer(TRANSPOSED, (4, 4, 8), (4, 4), 4, (2, 2)),
            layer(TRANSPOSED, (4, 4, 8), (4, 4), 4, (2, 2), "VALID"),
        ),
        (
            "cortex-m55",
            layer(CONV, (1, 16, 4), (1, 3), 4, (1, 2), "VALID"),
            layer(CONV, (1, 15, 4), (1, 3), 4, (1, 2), "VALID"),
        ),
        (
            "esp32",
            *(
                one_op(
                    "SOFTMAX",
                    [int8(*shape)],
                    [int8(*shape, scale=2**-8, zero_point=-128)],
                    {"beta": 1},
                )
                for shape in ((1, 1, 40), (1, 40))
            ),
        ),
    ],
    ids=["transposed", "row", "softmax"],
)
def test_a_fault_of_one_device_and_its_remedy(target, faulty, remedied):
    assert [len(causes(faulty, each)) for each in (target, "tflm-32")] == [1, 0]
    assert causes(remedied, target) == []


def test_a_plan_leaves_room_for_the_targets_scratch():
    content = fit_models.convolutions()
    before = measure_arena(content, target="esp32-s3")
    after = measure_arena(with_offline_plan(content, target="esp32-s3"), target="esp32-s3")
    assert measure_arena(content).activation_bytes < after.activation_bytes
    assert after.lower_bound <= after.activation_bytes < before.activation_bytes


def enlarged(size):
    options = {"half_pixel_centers": True}
    operands = [int8(1, 2, 2, 1), constant([size, size])], [int8(1, size, size, 1)]
    return one_op("RESIZE_NEAREST_NEIGHBOR", *operands, options)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (dense((1,), 4, 3, per_channel=True), "before June 2024 gives every channel the first"),
        (dense((1,), 4, 3, per_channel=False), None),
        (enlarged(3), "ignores half_pixel_centers"),
        (enlarged(4), None),
        (one_op("RELU", [Tensor("int16", (2,), 0.5)], [Tensor("int16", (2,), 0.5)]), "April 2025"),
        (one_op("RELU", [int8(2)], [int8(2)]), None),
    ],
    ids=["channels", "one-scale", "uneven", "doubled", "int16", "int8"],
)
def test_notes_on_older_copies(content, note):
    check = check_tflm(content)
    assert check.problems == ()
    assert [note in each.cause for each in check.notes] == ([True] if note else [])


@pytest.mark.parametrize("target", DEVICES)
@pytest.mark.parametrize("rank", [0, 4])
def test_ops_with_senseless_operands_raise_nothing(target, rank):
    names = sorted(KERNEL_TYPES.keys() - {"CALL_ONCE", "IF", "WHILE"})
    ops = [
        Op(name, [int8(*[2] * rank) for _ in range(count)], [int8(*[3] * rank)])
        for name in names
        for count in (0, 3)
    ]
    arena = measure_arena(build(Graph(ops)), target=target)
    assert arena.sufficient_bytes is None


def test_an_unknown_target():
    with pytest.raises(InputError, match=r"'m4' is not one of tflm, .*cortex-m4"):
        measure_arena("digits_int8", target="m4")


def test_the_target_or_arithmetic_may_follow_the_model():
    assert check_tflm("digits_int8", "cortex-m4").target == "cortex-m4"
    planned = with_offline_plan("digits_int8", "cortex-m4")
    assert measure_arena(planned, "cortex-m4").pointer_bits == 32
    fully_connected = summarize("digits_int8", "tflm").subgraphs[0].ops[6]
    assert set(fully_connected.roundings.values()) == {"double rounding"}


@pytest.mark.parametrize("tool", [check_tflm, measure_arena, with_offline_plan, summarize])
@pytest.mark.parametrize("wrong", ["m4", None, Limits()], ids=["unknown", "none", "limits"])
def test_a_wrong_target_or_arithmetic_lists_the_right_ones(tool, wrong):
    with pytest.raises(InputError, match="tflm"):
        tool("digits_int8", wrong)
