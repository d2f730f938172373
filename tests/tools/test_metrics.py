"""Each task's figures against scikit-learn's, on models whose outputs are their inputs."""

import csv
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import motelite
from motelite import InputError
from motelite.interpreter.tools import InputOptions, evaluate
from motelite.interpreter.tools.scoring.predictions import write_predictions
from tests.support.builder import Graph, Op, Signature, Tensor, build, constant, one_op
from tests.support.small_models import echo, linear_model

sklearn = pytest.importorskip("sklearn.metrics")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def ending_in(name, width, options=None):
    floats = [Tensor("float32", (1, width)) for _ in range(2)]
    return one_op(name, floats[:1], floats[1:], options)


def saved_predictions(*arguments, **options):
    file = io.BytesIO()
    result = evaluate(*arguments, observer=partial(write_predictions, file), **options)
    return result, list(csv.DictReader(file.getvalue().decode().splitlines()))


def test_classes(random):
    true = random.integers(0, 12, 500)
    scores = np.float32(random.normal(size=(500, 12)) + 2 * np.eye(12)[true])
    result, rows = saved_predictions(echo("float32", (1, 12)), (scores, true))
    expected = {f"top{k}": sklearn.top_k_accuracy_score(true, scores, k=k) for k in (2, 3, 5, 10)}
    expected["accuracy"] = sklearn.accuracy_score(true, scores.argmax(axis=1))
    expected["macro_f1"] = sklearn.f1_score(true, scores.argmax(axis=1), average="macro")
    assert result.metrics == pytest.approx(expected)
    saved = [[row[f"score_{at}"] for at in range(12)] for row in rows]
    np.testing.assert_array_equal(np.float32(saved), scores)


@pytest.mark.parametrize("steps", [4, 10_000])  # few steps make many ties
@pytest.mark.parametrize("kind", ["probability", "logit", "two probabilities", "two logits"])
def test_two_classes(random, kind, steps):
    true = random.integers(0, 2, 300)
    logit = np.round(steps * (random.normal(size=300) + 2 * true - 1)) / steps
    probability = 1 / (1 + np.exp(-logit))
    offset = np.round(random.normal(size=300) * 4)
    scores = {
        "probability": [probability],
        "logit": [logit],
        "two probabilities": [1 - probability, probability],
        "two logits": [offset, offset + logit],
    }[kind]
    network, data = echo("float32", (1, len(scores))), (np.transpose(scores), true)
    threshold = {"probability": 0.5 + 1e-7, "logit": 1e-7}.get(kind)
    metrics = evaluate(network, data, threshold=threshold).metrics
    expected = {
        "accuracy": sklearn.accuracy_score(true, logit > 0),
        "precision": sklearn.precision_score(true, logit > 0),
        "recall": sklearn.recall_score(true, logit > 0),
        "f1": sklearn.f1_score(true, logit > 0),
        "auc": sklearn.roc_auc_score(true, logit),
        "partial_auc": sklearn.roc_auc_score(true, logit, max_fpr=0.1),
        "threshold": 0.5 if kind == "probability" else 0,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    false, found, _ = sklearn.roc_curve(true, logit)
    best = evaluate(network, data, threshold=metrics["best_threshold"]).metrics
    assert best["recall"] - best["false_positive_rate"] == pytest.approx(max(found - false))


def test_a_model_that_gives_the_class_number():
    operands = [Tensor("float32", (1, 3)), constant(np.int32(1))]
    model = one_op("ARG_MAX", operands, [Tensor("int32", (1,))], {"output_type": "int32"})
    assert evaluate(model, (np.eye(3), [0, 2, 2])).confusion.tolist() == [
        [1, 0, 0],
        [0, 0, 0],
        [0, 1, 1],
    ]


@pytest.mark.parametrize("width", [1, 3])
def test_regression(random, width):
    true = 1e6 + random.normal(size=(5000, width)) * np.arange(1, width + 1)
    given = np.float32(true + random.normal(size=true.shape))
    result, rows = saved_predictions(echo("float32", (1, width)), (given, true))
    predicted = given.astype(float)
    assert result.metrics == pytest.approx(
        {
            "mae": sklearn.mean_absolute_error(true, predicted),
            "rmse": sklearn.mean_squared_error(true, predicted) ** 0.5,
            "r2": sklearn.r2_score(true, predicted),
            "max_error": sklearn.max_error(true.ravel(), predicted.ravel()),
        }
    )
    each = sklearn.r2_score(true, predicted, multioutput="raw_values")
    assert [value["r2"] for value in result.by_value] == pytest.approx(each)
    assert np.float32(rows[7]["predicted" if width == 1 else "predicted_2"]) == given[7, -1]


def test_several_outputs_go_by_their_names_not_their_places():
    x, first, second = (Tensor("float32", (1, 1)) for _ in range(3))
    graph = Graph([Op("NEG", [x], [second]), Op("ABS", [x], [first])])
    model = build(
        graph, signatures=[Signature("s", {"x": x}, {"output_0": first, "output_1": second})]
    )
    given = np.array([0.5, 1.5, -4])
    for data in (
        (given, abs(given), -given),
        {"output_1": -given, "x": given, "output_0": abs(given)},
    ):
        assert evaluate(model, data).metrics["max_error"] == 0


def test_anomalies(random):
    true = random.random(400) < 0.2
    samples = np.float32(random.normal(size=(400, 16)) * (1 + 0.4 * true[:, None]))
    errors = np.mean((samples / 2.0).astype(float) ** 2, axis=1)
    model = linear_model(np.eye(16) / 2)
    result, rows = saved_predictions(model, (samples, true))
    assert result.task == "anomaly"
    assert [float(row["score"]) for row in rows] == pytest.approx(errors)
    assert result.metrics["auc"] == pytest.approx(sklearn.roc_auc_score(true, errors))
    partial_auc = sklearn.roc_auc_score(true, errors, max_fpr=0.1)
    assert result.metrics["partial_auc"] == pytest.approx(partial_auc)
    names = np.where(true, np.resize(["bearing", "leak"], 400), "Normal")
    with ThreadPoolExecutor(2) as pool:
        named = evaluate(model, (samples, names), threshold=0.3, executor=pool).metrics
    assert named["recall"] == pytest.approx(sklearn.recall_score(true, errors >= 0.3))


def test_no_accuracy_comes_from_a_threshold_fitted_to_the_labels():
    result = evaluate(linear_model(np.eye(2) / 2), ([[0.0, 1], [0, 9]], [0, 1]), task="anomaly")
    assert result.metrics["auc"] == 1 and result.failures("accuracy>=0")


def test_an_anomaly_that_the_input_clips_still_counts():
    result = evaluate(
        echo("int8", (1, 2), 1.0),
        ([[0.0, 1], [0, 227]], [0, 1]),
        task="anomaly",
        options=InputOptions(real=True),
    )
    assert [each["largest"] for each in result.details()["classes"]] == [0, 100**2 / 2]


def test_normal_samples_alone_have_no_auc():
    result = evaluate(linear_model(np.eye(3) / 2), (np.eye(3),), task="anomaly")
    assert "no AUC" in result.warnings[0] and result.failures("auc>0.5") == [
        "auc is undefined, and must be > 0.5"
    ]


@pytest.mark.parametrize(
    ("model", "true", "task"),
    [
        (ending_in("ABS", 1), [0.5, 1, 1, 0], "regress"),
        (ending_in("ABS", 1), [20, 21, 25, 21], "regress"),
        (ending_in("LOGISTIC", 1), [0, 1, 1, 0], "classify"),
        (ending_in("ABS", 1), [1, 2, 2, 1], None),
        (ending_in("ABS", 4), np.eye(4), "classify"),
        (ending_in("ABS", 4), np.eye(4) * 3, "regress"),
        (ending_in("ABS", 4), [0, 1, 1, 0], None),
        (ending_in("ABS", 4), [0.5, 1.5, 2.5, 3.5], None),
        (ending_in("ABS", 16), [0, 1, 1, 0], "anomaly"),
        (ending_in("ABS", 16), [0, 1, 2, 3], None),
        (ending_in("SOFTMAX", 16, {"beta": 1.0}), [0, 1, 1, 0], "classify"),
        (ending_in("LOGISTIC", 4), np.tri(4), None),
    ],
    ids=lambda each: "" if isinstance(each, bytes) else None,
)
def test_the_task_is_inferred_only_where_it_is_unambiguous(model, true, task):
    data = np.ones((4, motelite.load(model).inputs[0].size)), true
    if task:
        assert evaluate(model, data).task == task
    else:
        with pytest.raises(InputError, match="say --task"):
            evaluate(model, data)


def test_requirements():
    result = evaluate(echo("float32", (1, 1)), ([0.25, 1.0, 1.0, 0.0], [0, 1, 0, 0]), threshold=0.5)
    assert result.failures("accuracy>=75%", " Recall > .5") == []
    assert result.failures("accuracy>0.75") == ["accuracy is 0.75, and must be > 0.75"]
    for bad, cause in (("mae<1", "no 'mae' to require, only accuracy"), ("accuracy", "in quotes")):
        with pytest.raises(InputError, match=cause):
            result.failures(bad)


@pytest.mark.parametrize(("bad", "failures"), [(5, 0), (6, 1)])
def test_too_much_unreadable_data_fails(bad, failures):
    true = np.where(np.arange(100) < bad, np.nan, np.arange(100.0))
    result = evaluate(echo("float32", (1, 1)), (np.ones(100), true))
    assert len(result.failures()) == failures
    assert result.failures("mae<1000") == [f"{bad} of 100 samples are unreadable"]


def test_events(tmp_path):
    soundfile = pytest.importorskip("soundfile")
    # A score each tenth of a second. The dip at 2.1 s is too short to end the event.
    background = np.zeros(1800)
    background[[20, 22, 100, 900]] = 0.75, 0.625, 0.375, 0.875
    recordings = {"noise/a": background, "go/a": [0, 0.875, 0], "go/b": [0.25, 0.4375, 0]}
    for name, scores in recordings.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{name}.wav", scores, 10)
    options = {"labels": ["noise", "go"], "options": InputOptions(sample_rate=10), "threshold": 0.5}
    result = evaluate(echo("float32", (1, 1)), tmp_path, **options)
    rows = {row["threshold"]: (row["false_accepts"], row["misses"]) for row in result.events.rows()}
    assert [rows[each] for each in (0.3, 0.4, 0.5, 0.8, 0.9)] == [
        (3, 0),
        (2, 0),
        (2, 1),
        (1, 1),
        (0, 2),
    ]
    assert (result.metrics["false_accepts_per_hour"], result.metrics["miss_rate"]) == (40, 0.5)
    found = [(name, event.time, event.end) for name, event in result.events.first_false_accepts]
    assert found == [("noise/a.wav", 2.1, 2.3), ("noise/a.wav", 90.1, 90.1)]
    if pytest.importorskip("matplotlib"):
        assert result.plot().axes[2].get_ylabel() == "false accepts an hour"


def test_a_word_in_a_long_recording_is_its_class(tmp_path):
    (tmp_path / "go").mkdir()
    samples = np.tile([0.875, -0.875], 10)
    samples[6:8] *= -1
    pytest.importorskip("soundfile").write(tmp_path / "go" / "a.wav", samples, 10)
    model, options = ending_in("SOFTMAX", 2, {"beta": 1.0}), InputOptions(sample_rate=10)
    assert evaluate(model, tmp_path, labels=["silence", "go"], options=options).accuracy == 1


@pytest.mark.parametrize(
    ("task", "true", "panels"),
    [
        ("classify", [0, 1, 1], ["true", "true positive rate"]),
        ("regress", np.eye(3, 2), ["predicted", "predicted"]),
        ("anomaly", [0, 1, 1], ["samples", "true positive rate"]),
    ],
)
def test_results_in_a_notebook(task, true, panels):
    model, labels = linear_model(np.eye(2) / 2), None if task == "regress" else ["<b>", "$a{$"]
    result = evaluate(
        model, ([[1, 0], [0, 2], [1, 3]], true), task=task, labels=labels, against=model
    )
    assert len(repr(result)) < 100 and str(result.metrics) == str(result.against.metrics)
    assert "<table>" in result._repr_html_() and "<b>" not in result._repr_html_()
    pytest.importorskip("matplotlib")
    figure = result.plot()
    figure.savefig(io.BytesIO(), format="svg")
    assert [axes.get_ylabel() for axes in figure.axes[:2]] == panels


def test_a_regression_keeps_no_more_for_more_samples(random):
    values, network = random.random((9_000, 8)), echo("float32", (1, 8))
    few, many = (pickle.dumps(evaluate(network, (part, part))) for part in (values[:3_000], values))
    assert len(many) < len(few) and pickle.loads(many).evaluated == 9_000
