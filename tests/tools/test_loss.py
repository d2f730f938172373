"""Quantized models with one known fault each, against their float originals."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.interpreter import tools
from motelite.interpreter.tools.debugging.loss import effects
from motelite.models import dataset_path
from tests.cli.conftest import cli  # noqa: F401
from tests.support.builder import Graph, Op, Tensor, build, constant


def both(make, *arguments, **named):
    """`make(tensor, weights, is_float)` gives the ops. The quantized model comes first."""

    def real(shape, *_, **fields):
        return Tensor("float32", shape, **fields)

    def int8(shape, *scales, **fields):
        return Tensor("int8", shape, *scales, **fields)

    def rounded(values, scale):
        return constant(np.rint(np.array(values) / scale).astype(np.int8), scale)

    sides = (int8, rounded, False), (real, lambda values, _: constant(np.float32(values)), True)
    return [build(Graph(make(*side, *arguments, **named))) for side in sides]


def loss_of(models, rows, **named):
    networks = (motelite.load(each, backend="numpy") for each in models)
    return tools.measure_loss(*networks, rows, **named)


def culprit_op(loss):
    return loss.culprit.layer.activation.identity()["op"]


def saved(models):
    for name, model in zip(("int8.tflite", "float.tflite"), models, strict=True):
        Path(name).write_bytes(model)


def head(tensor, _, is_float):
    boxes, scores = (
        tensor((1, 4), 2.5, -128, name="boxes"),
        tensor((1, 2), 1 / 256, -128, name="scores"),
    )
    rescaled = scores if is_float else tensor((1, 2), 2.5, -128)
    join = Op("CONCATENATION", [boxes, rescaled], [tensor((1, 6), 2.5, -128)], {"axis": 1})
    return [join] if is_float else [Op("QUANTIZE", [scores], [rescaled]), join]


@pytest.mark.parametrize("boxes", [[100, 200, 300, 400], [101.2, 203.7, 298.8, 401.2]])
def test_scores_lost_beside_boxes(cli, boxes):  # noqa: F811
    """In the second case the boxes' own rounding is larger than the scores are."""
    saved(both(head))
    Path("x.json").write_text(json.dumps({"boxes": boxes, "scores": [0.875, 0.125]}))
    result = cli("compare", "int8.tflite", "x.json", "--against", "float.tflite", "--json")
    culprit = result.json["culprit"]
    assert (result.status, result.json["equal"]) == (1, False)
    assert result.json["first_difference"]["op"] is not None
    assert (culprit["op"], culprit["op_name"], culprit["steps_used"]) == (0, "QUANTIZE", 1)
    assert culprit["effect"] == pytest.approx(0.5**0.5)  # all of one part of two
    assert "turns 0.875 into 0, 0.125 into 0" in culprit["evidence"]
    assert "CONCATENATION" in culprit["remedy"]


def sensor(tensor, weights, is_float, float_input=False):
    """The class is the sign of feature 1, which is tiny beside feature 0."""
    x = tensor((1, 2), 4, -128)
    dense = Op(
        "FULLY_CONNECTED",
        [x, weights([[0, -8], [0, 8]], 1 / 8), None],
        [tensor((1, 2), 1 / 32)],
        {},
    )
    quantize = Op("QUANTIZE", [Tensor("float32", (1, 2))], [x])
    return [quantize, dense] if float_input and not is_float else [dense]


@pytest.mark.parametrize(("float_input", "op"), [(False, None), (True, 0)])
def test_an_input_scale_that_erases_a_feature(cli, float_input, op):  # noqa: F811
    saved(both(sensor, float_input))
    x = np.random.default_rng(0).uniform([0, -0.4], [1000, 0.4], (40, 2)).astype(np.float32)
    y = (x[:, 1] > 0).astype(int)
    np.savez("data.npz", x=x, y=y)
    np.save("one.npy", x[0])
    whole, one = (
        cli("compare", "int8.tflite", data, "--against", "float.tflite", "--json").json
        for data in ("data.npz", "one.npy")
    )
    for report in (whole, one):
        assert (report["culprit"]["op"], report["culprit"]["cause"]) == (op, "rounding")
        assert "erases feature 1," in report["culprit"]["evidence"]
        assert report["tensors"][-1]["effect"] == 0
    assert (whole["samples"], whole["original_accuracy"], whole["accuracy"]) == (
        40,
        1,
        np.mean(y == 0),
    )
    noise = np.rint(x / 4) * 4 - x
    snr = 10 * np.log10(np.sum(x**2) / np.sum(noise**2))
    assert whole["culprit"]["snr_db"] == pytest.approx(snr, abs=0.01)


def chain(tensor, weights, _, scales=(1 / 64, 1 / 64, 1 / 64), factor=1, weight_scale=1 / 64):
    """Each op should pass its input on. Op 1 multiplies it by `factor`."""
    values = [tensor((1, 4), scale) for scale in (1 / 128, *scales)]
    matrices = [(np.eye(4), 1 / 64), (factor * np.eye(4), weight_scale), (np.eye(4), 1 / 64)]
    return [
        Op("FULLY_CONNECTED", [x, weights(*matrix), None], [y], {})
        for x, y, matrix in zip(values, values[1:], matrices, strict=False)
    ]


ROWS = np.random.default_rng(1).uniform(-0.99, 0.99, (12, 4)).astype(np.float32)


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"),
    [
        ({"scales": (1 / 64, 1 / 512, 1 / 64)}, "clipping", "representative dataset"),
        ({"scales": (1 / 64, 1 / 2, 1 / 64)}, "rounding", "outliers"),
        ({"factor": 0.7, "weight_scale": 1}, "arithmetic", "a scale for each channel"),
    ],
)
def test_the_cause_is_named(fault, cause, remedy):
    loss = loss_of(both(chain, **fault), ROWS)
    assert (culprit_op(loss), loss.culprit.cause) == (1, cause)
    assert remedy in loss.culprit.remedy
    assert loss.culprit.layer.effect == pytest.approx(loss.output_error, rel=0.05)
    clipped = np.mean((ROWS < -129.5 / 512) | (ROWS > 128.5 / 512)) if cause == "clipping" else 0
    assert loss.culprit.layer.clipped == pytest.approx(clipped)


def test_few_mixed_runs_still_find_the_culprit(monkeypatch):
    monkeypatch.setattr(effects, "MAX_MIXED_RUNS", 2)
    loss = loss_of(both(chain, (1 / 64, 1 / 2, 1 / 64)), ROWS)
    assert culprit_op(loss) == 1
    assert loss.layers[0].effect is None  # never singled out


def test_noise_that_the_output_never_feels_is_not_blamed():
    def with_tiny_branch(tensor, weights, _):
        x, tiny, coarse, y = (tensor((1, 4), scale) for scale in (1 / 128, 1e-3, 1 / 8, 1 / 128))
        return [
            Op("FULLY_CONNECTED", [x, weights(1e-6 * np.eye(4), 1e-8), None], [tiny], {}),
            Op("FULLY_CONNECTED", [x, weights(np.eye(4), 1 / 64), None], [coarse], {}),
            Op("ADD", [tiny, coarse], [y], {}),
        ]

    loss = loss_of(both(with_tiny_branch), ROWS)
    assert min(loss.layers, key=lambda each: each.own_snr_db) is loss.layers[1]
    assert culprit_op(loss) == 1


def test_a_pool_that_keeps_a_wide_scale():
    def pool(tensor, *_):
        window = {"filter_height": 8, "filter_width": 8, "stride_h": 8, "stride_w": 8}
        x, y = tensor((1, 8, 8, 1), 0.5), tensor((1, 1, 1, 1), 0.5)
        return [Op("AVERAGE_POOL_2D", [x], [y], {"padding": "VALID", **window})]

    peak = np.zeros((1, 8, 8, 1))
    peak[0, 0, 0] = 12
    loss = loss_of(both(pool), peak)
    assert (culprit_op(loss), loss.output_error) == (0, pytest.approx(1))
    assert "MEAN" in loss.culprit.remedy


def test_earlier_runs_get_their_real_values_too(cli):  # noqa: F811
    def running_sum(tensor, _, is_float):
        x, real, one = tensor((1, 1), 1.0), Tensor("float32", (1, 1)), constant([[1.0]])
        state = Tensor("float32", (1, 1), is_variable=True)
        operands = [x if is_float else real, one, one, constant([0.0]), state]
        total = Op("RNN", operands, [Tensor("float32", (1, 1))], {})
        return [total] if is_float else [Op("DEQUANTIZE", [x], [real]), total]

    saved(both(running_sum))
    Path("before.txt").write_text("0.25")
    Path("now.txt").write_text("1.0")
    arguments = ("now.txt", "--earlier", "before.txt", "--against", "float.tflite", "--json")
    report = cli("compare", "int8.tflite", *arguments).json
    assert report["output_error"] == pytest.approx(0.25 / 1.25)


def test_a_model_loses_nothing_against_itself(cli):  # noqa: F811
    result = cli("compare", "digits_int8", "--against", "digits_int8")
    assert (result.status, "No difference" in result.out, "Culprit" in result.out) == (
        0,
        True,
        False,
    )


def test_a_healthy_quantization_passes(cli):  # noqa: F811
    assert cli("compare", "digits_int8", "--against", "digits_float").status == 0
    saved(both(chain, (1 / 64, 1 / 2, 1 / 64)))
    np.save("x.npy", ROWS)
    assert cli("compare", "int8.tflite", "x.npy", "--against", "float.tflite").status == 1


def test_the_report_as_a_table_and_a_figure():
    pytest.importorskip("matplotlib")

    def named(tensor, *_):
        return [
            Op("RELU", [tensor((1, 4), 0.5, name="model/" * 9 + "<b>$x^$")], [tensor((1, 4), 0.5)])
        ]

    loss = loss_of(both(named), ROWS)
    assert "&lt;b&gt;$x^$</td>" in loss._repr_html_()
    assert len(repr(loss)) < 80
    assert loss.plot().axes[2].lines[0].get_ydata().mask.all()  # Nothing is marked as clipped.
    bars = loss.plot().axes[0].patches
    assert [bar.get_height() for bar in bars] == [100 * each.effect for each in loss.layers]


def test_a_small_target_is_judged_by_its_own_spread():
    def targets(tensor, weights, is_float):
        x, y = tensor((1, 2), 1 / 128), tensor((1, 2), 8)
        matrix = (
            weights([[1000, 0], [0, 1]], 8)
            if is_float
            else constant(np.int8([[125, 0], [0, 125]]), [8, 1 / 125])
        )
        return [Op("FULLY_CONNECTED", [x, matrix, None], [y], {})]

    rows = np.random.default_rng(0).uniform(-0.99, 0.99, (200, 2))
    loss = loss_of(both(targets), rows)
    lost = np.mean(rows[:, 1] ** 2) / rows[:, 1].var()
    assert loss.output_error == pytest.approx((lost / 2) ** 0.5, rel=0.01) and not loss.healthy
    assert "erases value 1," in loss.culprit.evidence


def test_an_op_that_only_cancels_the_inputs_error_is_not_blamed():
    """The input's rounding sends op 0 far off, and its clipping brings it back."""

    def cancelling(tensor, weights, _):
        x, y = tensor((1, 2), 1.0), tensor((1, 1), 1 / 128)
        return [Op("FULLY_CONNECTED", [x, weights([[32, -32]], 1), None], [y], {})]

    first = np.random.default_rng(0).uniform(0.47, 0.53, 100)
    loss = loss_of(both(cancelling), np.stack([first, np.full(100, 0.499)], axis=1))
    assert loss.layers[1].effect > loss.output_error
    assert culprit_op(loss) is None


def test_it_says_what_float_would_gain_and_how_to_convert(cli):  # noqa: F811
    saved(both(chain, (1 / 64, 1 / 2, 1 / 64)))
    np.savez("data.npz", x=ROWS, y=ROWS)
    arguments = ("int8.tflite", "data.npz", "--against", "float.tflite")
    found = cli("compare", *arguments, "--json").json["in_float"]
    r2 = 1 - np.mean(np.mean((np.rint(ROWS * 2) / 2 - ROWS) ** 2, axis=0) / ROWS.var(axis=0))
    assert found["ops"] == [1, 2] and found["metrics"]["r2"] == pytest.approx([1, r2], abs=0.01)
    printed = cli("compare", *arguments).out
    assert "With ops 1 and 2 in float" in printed
    compile(printed[printed.index("# To convert") :], "lines", "exec")
    gates = (f"r2_drop<={bound}" for bound in (1 - r2 - 0.02, 1 - r2 + 0.02))
    assert [cli("eval", *arguments, "--require", gate).status for gate in gates] == [1, 0]
    assert cli("eval", *arguments, "--require", "mae_drop<=0.05").status == 1
    assert "--against" in cli("eval", *arguments[:2], "--require", "r2_drop<=1").err


def test_a_gate_on_the_drop_allows_disagreements(cli):  # noqa: F811
    saved(both(sensor))
    np.savez("data.npz", x=np.float32([[0, 0.3], [0, -0.3], [8, -0.2], [8, -0.1]]), y=[1, 0, 0, 0])
    arguments = ("eval", "int8.tflite", "data.npz", "--against", "float.tflite", "--require")
    assert [cli(*arguments, f"accuracy_drop<={x}%").status for x in (24, 25)] == [1, 0]


@pytest.mark.parametrize("seed", range(4))
def test_no_op_stands_out_of_many_alike(seed):
    def rotations(tensor, weights, _):
        turn = np.rint(64 * np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]) / 64
        values = [tensor((1, 4), 1 / 8) for _ in range(13)]
        return [
            Op("FULLY_CONNECTED", [x, weights(turn, 1 / 64), None], [y], {})
            for x, y in pairwise(values)
        ]

    loss = loss_of(both(rotations), np.random.default_rng(seed).uniform(-1, 1, (30, 4)))
    assert loss.culprit is None and not loss.healthy and "No op stands out" in str(loss)


def test_a_constant_that_sets_an_absurd_scale_is_named():
    def masked(tensor, weights, _):
        x, wide, y = tensor((1, 4), 1 / 128), tensor((1, 4), 1e9 / 128), tensor((1, 4), 1 / 128)
        return [
            Op("ADD", [x, weights([0, 0, 0, -1e9], 1e9 / 128)], [wide], {}),
            Op("RELU", [wide], [y]),
        ]

    culprit = loss_of(both(masked), ROWS).culprit
    assert "constant -1e+09 of op 0 ADD" in culprit.evidence and "outliers" not in culprit.remedy


def test_quantized_weights_inside_a_loop_are_named():
    def model(weights):
        def carried():
            return [Tensor("int32", (1,)), Tensor("float32", (1, 4))]

        (_, x), (done, y), tested, (before, value), (after, result) = (carried() for _ in range(5))
        goes_on = Tensor("bool", (1,))
        body = [
            Op("ADD", [before, constant([1])], [after], {}),
            Op("FULLY_CONNECTED", [value, weights, None], [result], {}),
        ]
        subgraphs = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
        return build(
            Graph([Op("WHILE", [constant([0]), x], [done, y], subgraphs)], [x], [y]),
            Graph([Op("LESS", [tested[0], constant([2])], [goes_on])], tested, [goes_on]),
            Graph(body, [before, value], [after, result]),
        )

    rounded = constant(np.eye(4, dtype=np.int8), 1.0, name="kernel")
    loss = loss_of([model(rounded), model(constant(0.7 * np.eye(4, dtype="f4")))], ROWS)
    assert "'kernel' int8[4, 4]" in loss.culprit.evidence and "WHILE" in loss.culprit.remedy
    assert not loss.converter_lines()


def test_a_detector_is_healthy_on_background_alone():
    def detector(tensor, *_):
        return [Op("LOGISTIC", [tensor((1, 1), 0.1)], [tensor((1, 1), 1 / 256, -128)])]

    assert loss_of(both(detector), np.linspace(-12, -7, 20).reshape(-1, 1)).healthy


def test_a_waveform_of_open_length_is_one_sample(cli):  # noqa: F811
    def open_length(tensor, *_):
        x, y = (tensor((1,), 1 / 128, shape_signature=(-1,)) for _ in range(2))
        return [Op("RELU", [x], [y])]

    saved(both(open_length))
    np.save("x.npy", ROWS.ravel())
    found = cli("compare", "int8.tflite", "x.npy", "--against", "float.tflite", "--json").json
    assert found["samples"] == 1


def test_no_accuracy_is_given_if_the_order_of_classes_is_in_doubt():
    digits = np.load(dataset_path("digits_int8"))
    shifted = (digits["x"][:80], (digits["y"][:80] + 1) % 10)
    with pytest.warns(UserWarning, match="another order"):
        loss = loss_of(("digits_int8", "digits_float"), shifted)
    assert loss.healthy and loss.accuracy is None


def test_samples_that_may_mislead_are_called_so():
    assert "few samples" in str(loss_of(both(chain), ROWS[:2]))
    assert "much alike" in str(loss_of(both(chain), 0.5 + ROWS / 100))
    assert loss_of(both(chain), ROWS).caveat is None


def test_a_sample_with_a_nan_fails_the_check_and_blames_no_op():
    def float_input(tensor, weights, is_float):
        ops = chain(tensor, weights, is_float)
        return (
            ops
            if is_float
            else [Op("QUANTIZE", [Tensor("float32", (1, 4))], ops[0].inputs[:1]), *ops]
        )

    with pytest.warns(UserWarning, match="12: .*NaN"):
        loss = loss_of(both(float_input), np.vstack([ROWS, [np.nan] * 4]))
    assert not loss.healthy and "which is healthy" in str(loss) and "Remedy" not in str(loss)


def test_an_outlier_in_calibration_is_blamed_on_the_input():
    def stretched(tensor, weights, _):
        x, y = tensor((1, 4), 1 / 8), tensor((1, 4), 1 / 2)
        return [Op("FULLY_CONNECTED", [x, weights(np.eye(4), 1 / 64), None], [y], {})]

    loss = loss_of(both(stretched), ROWS)
    assert culprit_op(loss) is None and "outliers" in loss.culprit.remedy
    assert not loss.converter_lines()  # They would leave nothing to quantize.
