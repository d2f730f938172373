import numpy as np
import pytest

import motelite
from motelite.interpreter.tools import assert_same_layers, measure_loss
from motelite.interpreter.tools.debugging.compare.layers import compare_layers
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.models import model_path
from motelite.schema.errors import InputError
from tests.support import oracles
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op
from tests.support.data import random_array, random_constant

DIGITS = model_path("digits_int8").read_bytes()
IMAGE = random_array(np.random.RandomState(0), "int8", (1, 8, 8, 1))
CONV, DEPTHWISE, POOL, OUTPUT = 3, 8, 10, 16  # tensors of DIGITS
needs_runtimes = pytest.mark.skipif(not oracles.installed(), reason="needs LiteRT and TFLM")


def recorded(model, *inputs, arithmetic="litert", earlier=(), backend="numpy"):
    return record(Run(motelite.load(model, arithmetic, backend=backend), inputs, earlier))


def starts(ours, theirs):
    findings = compare_layers(ours, theirs)
    return {each.activation.tensor: each for each in findings if each.origin == "starts here"}


def likeliest(ours, theirs):
    return {tensor: [*each.causes, None][0] for tensor, each in starts(ours, theirs).items()}


def dense(rows=5, scales=(1.0, 1.0, 4.0), zero_point=0, bias=None, type="int8"):
    """Its accumulator is bias + x - zero_point. Its output is its last tensor."""
    weights = constant(np.ones((1, 1), np.int8), scales[1])
    bias = None if bias is None else constant([bias], scales[0] * scales[1])
    x, y = Tensor(type, (rows, 1), scales[0], zero_point), Tensor(type, (rows, 1), scales[2])
    return one_op("FULLY_CONNECTED", [x, weights, bias], [y], {})


def column(*values):
    return np.int8(values).reshape(-1, 1)


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        ([-2, -1, 1, 1, 2], "the tflm arithmetic: double rounding in place of float64 product"),
        ([-2, 0, 0, 0, 1], "the xnnpack arithmetic: float32 product in place of float64 product"),
        (
            [-1, 0, 1, 1, 2],
            "the arithmetic of tflite-runtime 2.14: "
            "double rounding with all ties upward in place of float64 product",
        ),
        ([-1, 0, 0, 1, 1], "another rounding rule: single rounding"),  # floor(x / 4 + 0.5)
        ([-1, 0, 0, 0, 1], None),  # truncation, which no runtime does
    ],
)
def test_rounding_rules_are_told_apart(theirs, cause):
    ours = recorded(dense(), column(-6, -2, 1, 2, 5))
    assert likeliest(ours, {2: column(*theirs)}) == {2: cause}


@pytest.mark.parametrize(
    ("op", "options", "theirs"),
    [
        ("QUANTIZE", None, [-2, 0, 0, 0, 1]),
        ("RELU", None, [0, 0, 0, 0, 1]),
        ("LEAKY_RELU", {"alpha": 0.5}, [-1, 0, 0, 0, 1]),
        ("ABS", None, [2, 0, 0, 0, 1]),
    ],
)
def test_rounding_rules_are_tried_on_tables(op, options, theirs):
    """`theirs` is the real result over 4, with ties to even."""
    model = one_op(op, [Tensor("int8", (5, 1), 1.0, 3)], [Tensor("int8", (5, 1), 4.0)], options)
    ours = recorded(model, column(-6, -2, 1, 2, 5) + 3)
    assert likeliest(ours, {1: column(*theirs)}) == {1: "another rounding rule: float32 product"}


def test_multipliers_formed_in_float32():
    scales = np.float32([0.0123, 0.00771, 0.0371])
    x = np.arange(-(2**15), 2**15).reshape(-1, 1)
    multiplier = float(scales[0] * scales[1] / scales[2])
    theirs = np.floor((x + 10**7) * multiplier + 0.5).astype(np.int16)
    ours = recorded(dense(len(x), scales, bias=10**7, type="int16"), x.astype(np.int16))
    assert likeliest(ours, {3: theirs}) == {3: "multipliers formed in float32"}


@pytest.mark.parametrize(
    ("accumulators", "cause"),
    [
        ([1 - 8 + 128, 9 - 8 + 128], "the input's zero point is off by 128"),
        ([1 + 8, 9 + 8], "the input's zero point has the wrong sign"),
    ],
)
def test_wrong_input_offsets(accumulators, cause):
    ours = recorded(dense(2, zero_point=8), column(1, 9))
    assert likeliest(ours, {2: column(*np.round(np.divide(accumulators, 4)))}) == {2: cause}


@pytest.mark.parametrize("backend", ["numpy", "auto"])
def test_one_value_changed_deep_in_a_layer_is_found_and_no_cause_is_claimed(backend):
    ours = recorded(DIGITS, IMAGE, backend=backend)
    theirs = {tensor: value.copy() for tensor, value in ours.values.items()}
    theirs[DEPTHWISE][0, 5, 2, 11] += 1
    (found,) = starts(ours, theirs).values()
    assert (found.difference.index, found.difference.count) == ((0, 5, 2, 11), 1)
    assert found.difference.theirs == found.difference.ours + 1
    assert (found.suspects, found.causes) == ([2], [])


@pytest.mark.parametrize("backend", ["numpy", "auto"])
def test_errors_from_another_input_are_inherited(backend):
    theirs = recorded(DIGITS, IMAGE // 2).values
    findings = compare_layers(recorded(DIGITS, IMAGE, backend=backend), theirs)
    assert [each.origin for each in findings][:8] == ["starts here"] + ["inherited"] * 7


def test_pixels_fed_as_uint8_are_recognized_from_one_late_layer():
    theirs = recorded(DIGITS, (IMAGE.astype(int) + 128).astype(np.int8)).values
    found = starts(recorded(DIGITS, IMAGE), {POOL: theirs[POOL]})[POOL]
    assert found.suspects == [0, 1, 2, 3, 4]
    assert "off by 128" in found.causes[0]


@pytest.mark.parametrize(
    ("recode", "cause"),
    [
        (lambda x: (x.astype(int) + 128).astype(np.int8), "off by 128"),
        (lambda x: x.transpose(0, 3, 1, 2).reshape(x.shape), "channels first"),
        (lambda x: x[..., ::-1], "reversed"),
    ],
)
def test_values_saved_in_another_layout(recode, cause):
    ours = recorded(DIGITS, IMAGE)
    theirs = {tensor: recode(ours.values[tensor]) for tensor in (CONV, DEPTHWISE, POOL)}
    causes = likeliest(ours, theirs)
    assert CONV in causes
    assert all(cause in each and "saved values" in each for each in causes.values())


def running_total():
    handle = Tensor("resource", ())
    x, old, new = (Tensor("float32", (2,)) for _ in range(3))
    ops = [
        Op("VAR_HANDLE", [], [handle], {"shared_name": "total"}),
        Op("READ_VARIABLE", [handle], [old]),
        Op("ADD", [x, old], [new], {}),
        Op("ASSIGN_VARIABLE", [handle, new], []),
    ]
    return build(Graph(ops, outputs=[new]))


def test_stale_and_lost_state():
    x, total = np.float32([1, 2]), 3
    ours = recorded(running_total(), x)
    assert likeliest(ours, {total: 3 * x}) == {
        total: "stale state, left by 2 earlier runs on this input"
    }
    ours = recorded(running_total(), x, earlier=[[10 * x]])
    assert likeliest(ours, {total: 11 * x}) == {}
    assert likeliest(ours, {total: x})[total].startswith("lost state")


def test_recording_leaves_the_networks_state_alone():
    network, x = motelite.load(running_total()), np.float32([1, 2])
    network.run(x)
    assert record(Run(network, [x])).values[3].tolist() == [1, 2]
    assert network.run(x).tolist() == [2, 4]


@pytest.mark.parametrize(
    ("ours", "theirs", "passes"),
    [
        ([100, 1, 0], [100.005, 1.0001, 1e-5], True),
        ([np.inf, 1], [np.inf, 1], True),
        ([640, 0.06], [640, 0], False),
        ([1e9, 0.06], [1e9, 0], False),
        ([1e-9, 2e-9], [0, 0], False),
        ([np.inf, 1], [5, 1], False),
        ([1, 2], [1, np.nan], False),
        ([1, np.nan], [1, np.nan], False),
    ],
)
def test_floats_are_compared_element_by_element(ours, theirs, passes):
    x, y = (Tensor("float32", (len(ours),)) for _ in "xy")
    recording = recorded(one_op("ABS", [x], [y]), np.float32(ours))
    assert compare_layers(recording, {1: np.float32(theirs)}).passed == passes


class Zeros(motelite.Kernel):
    def configure(self, node):
        return [node.output.with_shape(node.inputs[0].shape)]

    def execute(self, inputs, outputs):
        outputs[0][...] = 0


@pytest.mark.parametrize("arithmetic", ["tflm", "default"])
def test_a_kernel_that_writes_zeros_is_caught(arithmetic):
    network = motelite.load(DIGITS, arithmetic, backend="numpy", kernels={"PRELU": Zeros})
    with pytest.raises(AssertionError, match=r"(?s)op 1 PRELU.*Cause: .*your own \(PRELU\)"):
        assert_same_layers(record(Run(network, [IMAGE])), "tflm")


def test_a_custom_op_cannot_check_itself():
    x, y = (Tensor("float32", (2,)) for _ in "xy")
    network = motelite.load(one_op("Mine", [x], [y]), kernels={"Mine": Zeros})
    with pytest.raises(InputError, match="tflm has no kernel of its own for Mine"):
        assert_same_layers(record(Run(network, [np.float32([1, 2])])), "tflm")


def test_a_runtime_is_named_before_the_default_arithmetic():
    ours = recorded(dense(), column(-6, -2, 1, 2, 5), arithmetic="tflm")
    (cause,) = starts(ours, "default")[2].causes[:1]
    assert cause == "the litert arithmetic: float64 product in place of double rounding"


def test_an_op_that_refuses_the_other_sides_values_leaves_the_origin_unknown():
    at, picked = Tensor("int32", (1,)), Tensor("float32", (1,))
    model = one_op("GATHER", [constant([1.0, 2.0]), at], [picked], {})
    findings = compare_layers(
        recorded(model, np.int32([0])), {1: np.int32([9]), 2: np.ones(1, "f") * 5}
    )
    assert [each.origin for each in findings] == ["starts here", "unknown"]


def test_what_was_not_checked_fails_the_assertion():
    ours = recorded(DIGITS, IMAGE)
    assert_same_layers(ours, {CONV: ours.values[CONV]})
    for theirs in ({}, {0: IMAGE}, {CONV: ours.values[CONV], "logits": IMAGE}):
        with pytest.raises(AssertionError, match="inconclusive"):
            assert_same_layers(ours, theirs)


def test_xnnpack_on_arm_is_told_from_xnnpack():
    """On Arm, MUL rounds once with ties upward; on x86, in float32 with ties to even."""
    x, y = Tensor("int8", (5, 1), 1.0), Tensor("int8", (5, 1), 4.0)
    model = one_op("MUL", [x, constant(np.int8([1]), 1.0)], [y], {})
    ours = recorded(model, column(-6, -2, 1, 2, 5), arithmetic="xnnpack")
    cause = "the arithmetic of XNNPACK on Arm: single rounding in place of float32 product"
    assert likeliest(ours, {2: column(-1, 0, 0, 1, 1)}) == {2: cause}


def filter_bank():
    """A convolution whose shifts are small, so that the rounding rules often part."""
    rng = np.random.RandomState(1)
    weights = random_constant(rng, "int8", (8, 1, 1, 4), 0.013, low=-2, high=2)
    operands = [Tensor("int8", (1, 9, 9, 4), 0.7, 3), weights, constant([0] * 8, 0.0091)]
    options = {"stride_h": 1, "stride_w": 1}
    model = one_op("CONV_2D", operands, [Tensor("int8", (1, 9, 9, 8), 0.05)], options)
    return model, random_array(rng, "int8", (1, 9, 9, 4))


@pytest.mark.skipif(not oracles.has_avx2(), reason="needs LiteRT on x86-64 with AVX2")
def test_litert_default_kernels_are_traced_to_their_rounding():
    model, x = filter_bank()
    (theirs,) = oracles.run("xnnpack", model, [[x]], keep_layers=True).layers
    cause = "the xnnpack arithmetic: float32 product in place of double rounding"
    assert likeliest(recorded(model, x), theirs) == {3: cause}


@needs_runtimes
@pytest.mark.parametrize("name", ["digits_int8", "digits_int16", "digits_float"])
def test_the_layers_of_tflm_compare_clean(name):
    network = motelite.load(name, "tflm")
    x = random_array(np.random.RandomState(2), network.inputs[0].type, (1, 8, 8, 1))
    (theirs,) = oracles.run("tflm", model_path(name).read_bytes(), [[x]], keep_layers=True).layers
    findings = compare_layers(record(Run(network, [x])), theirs)
    assert [each.origin for each in findings[1:]] == ["equal"] * 8


def test_models_are_matched_across_conversions_and_without_names():
    x, y, z = (Tensor("float32", (4,)) for _ in range(3))
    original = build(Graph([Op("ADD", [x, x], [y], {}), Op("MUL", [y, y], [z], {})]))
    qx, qy, qz = (Tensor("int8", (4,), scale) for scale in (0.25, 0.5, 1.0))
    ops = [Op("QUANTIZE", [x], [qx]), Op("ADD", [qx, qx], [qy], {}), Op("MUL", [qy, qy], [qz], {})]
    quantized = build(Graph([*ops, Op("DEQUANTIZE", [qz], [z])]))
    loss = measure_loss(quantized, original, np.float32([[0.25, 0.5, 0.75, 1]]))
    _, _, doubled, squared, output = loss.layers
    assert [each.match.layer.step.index for each in (doubled, squared, output)] == [0, 1, 1]
    assert (doubled.largest_error, doubled.snr_db) == (0, np.inf)
    exact = np.array([0.25, 1, 2.25, 4])  # double rounding takes two up by 0.75
    assert squared.largest_error == 0.75
    assert squared.rms_error == pytest.approx(0.75 / 2**0.5)
    assert squared.snr_db == pytest.approx(10 * np.log10((exact**2).sum() / 1.125))


def test_a_model_with_another_input_is_refused():
    with pytest.raises(InputError, match=r"takes int8\[5, 1\], but .* takes 'image'"):
        measure_loss(DIGITS, dense(), IMAGE)
