import multiprocessing
import tracemalloc
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite import InputError
from motelite.interpreter.tools import InputOptions, evaluate
from motelite.models import model_path
from tests.golden import recording
from tests.golden.cases.bundled import held_out_digits
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op
from tests.support.links import link_or_skip
from tests.support.small_models import echo, linear_model, pair_model, running_sum_model

DIGITS = model_path("digits_int8").with_name("digits_test.npz")
NAMES = ["zebra", "cat", "big dog"]
# An echo of these is classed 0, 1, 2, 0, 1.
SCORES = np.array([[0.75, 0, 0.5], [0, 0.5, 0.25], [0.5, 0, 1.5], [1.5, 0, 0.25], [0.25, 1, 0.5]])
TRUE = np.array([0, 1, 2, 1, 1])
CONFUSION = [[1, 0, 0], [1, 2, 0], [0, 0, 1]]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def network():
    return echo("int8", (1, 3), 0.25)


def predictions(*arguments, **options):
    found = []
    evaluate(*arguments, observer=lambda _, chunk: found.extend(chunk), **options)
    return found


@pytest.mark.parametrize("runtime", ["litert", "tflm"])
def test_the_confusion_matrix_is_the_real_runtimes(runtime):
    outputs = recording.recorded_answers("bundled", "digits_int8-held-out")[runtime].values()
    expected = np.zeros((10, 10))
    np.add.at(expected, (held_out_digits()[1], [output.argmax() for output in outputs]), 1)
    result = evaluate(motelite.load("digits_int8", runtime), DIGITS)
    np.testing.assert_array_equal(result.confusion, expected)


def test_figures(network):
    np.savez("d.npz", x=SCORES, y=TRUE)
    result = evaluate(network, "d.npz")
    assert (result.samples, result.correct, result.accuracy) == (5, 4, 0.8)
    np.testing.assert_allclose(result.precision, [0.5, 1, 1])
    np.testing.assert_allclose(result.recall, [1, 2 / 3, 1])
    np.testing.assert_allclose(result.f1, [2 / 3, 0.8, 1])


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": np.asfortranarray(SCORES), "Y": TRUE[:, None].astype(float)},
        {"arr_0": SCORES[:, None], "arr_1": np.eye(3)[TRUE]},
        {"labels": np.take(NAMES, TRUE), "anything": np.int8(SCORES * 4)},
        {"x_train": -SCORES, "y_train": TRUE, "x_test": SCORES, "y_test": TRUE},
    ],
)
def test_npz_forms(network, arrays):
    np.savez_compressed("d.npz", **arrays)
    assert evaluate(network, "d.npz", labels=NAMES).confusion.tolist() == CONFUSION


def table(row, header="", decimal="."):
    cells = [[f"{score:g}".replace(".", decimal) for score in scores] for scores in SCORES]
    rows = [row.format(*cells[at], n=TRUE[at], name=NAMES[TRUE[at]], at=at) for at in range(5)]
    with open("d.csv", "w", encoding="utf-8", newline="") as file:
        file.write(header + "".join(rows))
    return "d.csv"


@pytest.mark.parametrize(
    "form",
    [
        ("{},{},{},{n}\n",),
        ("{n},{},{},{}\n",),
        ("{},{},{},{name}\n\n",),
        ("{};{name};{};{}\r\n", "\ufeffTest set;;;\r\n;;;\r\na;Label;b;c\r\n", ","),
        ("{at},{},{},{},{n}\n", ",0,1,2,label\n"),
        ("f{at}.png,{},{},{},{n}.0\n", "file,a,b,c,class\n"),
        ("{},{},{},{name}\n", "x,y,z,gesture\n"),
    ],
)
def test_csv_forms(network, form):
    result = evaluate(network, table(*form), labels=NAMES)
    assert (result.confusion.tolist(), result.unreadable) == (CONFUSION, 0)


def test_an_unclear_label_column_is_not_guessed(network, tmp_path):
    (tmp_path / "d.csv").write_text("0,2,0,1\n1,0,1,2\n")
    with pytest.raises(InputError, match="--label-column"):
        evaluate(network, "d.csv")
    assert [each.true for each in predictions(network, "d.csv", label_column="4")] == [1, 2]


@pytest.mark.parametrize(
    ("folders", "labels"), [("012", None), ("abc", None), (["Zebra", "cat", "big_dog"], NAMES)]
)
def test_folders(network, tmp_path, folders, labels):
    for at, true in enumerate(TRUE):
        (tmp_path / folders[true] / "more").mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / folders[true] / "more" / f"{at}.npy", SCORES[at])
    for name in (".DS_Store", "Thumbs.db", "broken.npy"):
        (tmp_path / folders[0] / name).write_text("?")
    result = evaluate(network, tmp_path, labels=labels)
    assert result.confusion.tolist() == CONFUSION
    assert [each.sample for each in result.first_unreadable] == [f"{folders[0]}/broken.npy"]


def test_unreadable_rows_do_not_lose_the_run(network):
    bad = "a,b,c,label\n#N/A,0,0,0\n0,nan,0,0\n0,0,0,7\n0,0,0\n0,0,0,fox\n"
    result = evaluate(network, table("{},{},{},{n}\n", bad), labels=NAMES)
    assert (result.confusion.tolist(), result.samples, result.unreadable) == (CONFUSION, 10, 5)
    causes = ["#N/A", "NaN", "class 7", "3 cells", "'fox'"]
    for line, (each, cause) in enumerate(zip(result.first_unreadable, causes, strict=True), 2):
        assert each.sample == f"line {line}" and cause in each.error


def test_a_sample_that_an_op_refuses_is_a_wrong_answer():
    operands = [constant(np.eye(2, dtype=np.float32)), Tensor("int32", (1,))]
    network = motelite.load(one_op("GATHER", operands, [Tensor("float32", (1, 2))], {}))
    np.savez("d.npz", x=np.int32([[1], [9], [0]]), y=[1, 1, 0])
    with pytest.warns(UserWarning, match="index 9 is outside"):
        assert [each.predicted for each in predictions(network, "d.npz")] == [1, None, 0]
        assert evaluate(network, "d.npz").accuracy == 2 / 3


@pytest.mark.filterwarnings("ignore:the model failed")
def test_a_nan_is_a_wrong_answer():
    scores = np.where(np.arange(5)[:, None] == 0, np.nan, SCORES)
    result = evaluate(echo("float32", (1, 3)), (scores, TRUE))
    assert (result.accuracy, result.failed, result.recall[0]) == (0.6, 1, 0)
    assert evaluate(echo("float32", (1, 3)), (scores, SCORES)).failures("max_error<1e30")


def test_rows_for_a_model_with_state_need_a_choice():
    network = motelite.load(running_sum_model(3))
    np.savez("d.npz", x=SCORES, y=TRUE)
    with pytest.raises(InputError, match="--keep-state"):
        evaluate(network, "d.npz")
    assert evaluate(network, "d.npz", keep_state=False).confusion.tolist() == CONFUSION
    kept = [each.score for each in predictions(network, "d.npz", keep_state=True)]
    assert kept == SCORES.cumsum(axis=0).max(axis=1).tolist()
    assert not network.run(np.zeros((1, 3), np.float32)).any()


def test_a_single_score_needs_a_threshold():
    np.savez("d.npz", x=[0.25, 0.75, 0.875], y=[0, 1, 0])
    network = echo("float32", (1, 1))
    with pytest.raises(InputError, match="--threshold 0 "):
        evaluate(network, "d.npz")
    assert evaluate(network, "d.npz", threshold=0.5).confusion.tolist() == [[1, 1], [0, 1]]


def test_several_inputs_and_outputs():
    np.savez("d.npz", b=SCORES, a=SCORES[:, :2], y=[0, 1, 0, 0, 1])
    with pytest.raises(InputError, match="--output-tensor 'a out' or --output-tensor 'b out'"):
        evaluate(pair_model(), "d.npz")
    assert evaluate(pair_model(), "d.npz", output="a out").accuracy == 1


def test_the_only_softmax_among_the_outputs_is_scored():
    x, embedding, scores = (Tensor("float32", (1, 3)) for _ in range(3))
    ops = [Op("NEG", [x], [embedding]), Op("SOFTMAX", [x], [scores], {"beta": 1.0})]
    assert evaluate(build(Graph(ops)), (SCORES, TRUE)).confusion.tolist() == CONFUSION


@pytest.mark.parametrize("samples", [SCORES, np.int8(SCORES * 4)])
def test_disagreements(network, samples):
    np.savez("d.npz", x=samples, y=TRUE)
    # With steps of 2, every score but 1 and 1.5 is 0, and the first of equals wins.
    result = evaluate(network, "d.npz", against=echo("int8", (1, 3), 2.0))
    assert [(each.sample, each.against) for each in result.first_disagreements] == [("1", 0)]
    assert (result.disagreements, result.accuracy_against) == (1, 0.6)


def test_heavy_clipping_is_refused(network):
    np.savez("d.npz", x=SCORES * 255, y=TRUE)
    with pytest.raises(InputError, match="11 of 15 values would be clipped"):
        evaluate(network, "d.npz")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": SCORES, "y": TRUE[:4]}, "4 rows"),
        ({"x": SCORES[:, :2], "y": TRUE}, "takes 3 values"),
        ({"p": SCORES, "q": TRUE}, "--label-column"),
        ({"x": SCORES, "y": SCORES > 0.4}, "several classes at once"),
        ({"x": SCORES, "y": TRUE.astype(object)}, "pickled"),
    ],
)
def test_refusals(network, arrays, cause):
    np.savez("d.npz", **arrays)
    with pytest.raises(InputError, match=f"^d.npz: .*{cause}"):
        evaluate(network, "d.npz")


def many(count):
    generator = np.random.default_rng(0)
    np.savez_compressed("d.npz", x=generator.random((count, 3)), y=generator.integers(0, 3, count))
    return "d.npz"


def test_memory_does_not_grow_with_the_dataset(network):
    peaks = []
    for count in (10, 3_000, 10_000):  # the first run warms up
        dataset = many(count)
        tracemalloc.start()
        evaluate(network, dataset)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_work_in_flight_is_bounded(network):
    class Counting(Executor):
        submitted = 0

        def submit(self, function, *arguments):
            self.submitted += 1
            future = Future()
            future.set_result(function(*arguments))
            return future

    pool, seen = Counting(), []
    options = {"executor": pool, "in_flight": 2, "observer": lambda *_: seen.append(pool.submitted)}
    evaluate(network, many(4_500), **options)
    assert seen == [2, 3, 4, 5, 5]


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        distributed = pytest.importorskip("distributed")
        with (
            distributed.LocalCluster(
                n_workers=2,
                threads_per_worker=2,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client.get_executor(pure=False)
    elif request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool


def test_executors_give_the_serial_results(executor):
    images, labels = held_out_digits()
    noise = np.random.default_rng(0).normal(0, 0.2, (7, *images.shape))
    np.savez("d.npz", x=np.concatenate(images + noise).clip(0, 1), y=np.tile(labels, 7))
    digits = motelite.load("digits_int8"), "d.npz"
    against = motelite.load("digits_int16", "tflm")
    serial = predictions(*digits, against=against)
    assert predictions(*digits, against=against, executor=executor) == serial
    for task, truth in (("regress", SCORES), ("anomaly", TRUE > 0)):
        small = linear_model(np.eye(3) / 2), (SCORES, truth)
        assert predictions(*small, task=task, executor=executor) == predictions(*small, task=task)
    stateful = motelite.load(running_sum_model(3)), many(3_000)
    serial = predictions(*stateful, keep_state=False)
    assert predictions(*stateful, keep_state=False, executor=executor) == serial


def test_arrays_and_models_by_name():
    images, labels = held_out_digits()
    for data in ((images, labels), {"x": list(images), "y": np.eye(10)[labels]}):
        result = evaluate("digits_int8", data, against="digits_float")
        assert repr(result) == "<Evaluation: accuracy 98.89% (356 of 360)>"


@pytest.mark.parametrize("order", [1, -1])
def test_both_models_get_pixels_only_in_a_stated_range(tmp_path, order):
    (tmp_path / "2").mkdir()
    pytest.importorskip("PIL.Image").fromarray(np.uint8([[0, 200, 30]])).save("2/a.png")
    first, second = [echo("float32", (1, 3)), echo("int8", (1, 3), 1.0, -128)][::order]
    with pytest.raises(InputError, match="--pixels"):
        evaluate(first, ".", against=second, task="classify")
    options = InputOptions(pixels="0..255")
    assert predictions(first, ".", against=second, task="classify", options=options)[0].scores == (
        0,
        200,
        30,
    )


def test_linked_folders_are_followed_once(network, tmp_path):
    for folder in ("d/0", "elsewhere/deep"):
        (tmp_path / folder).mkdir(parents=True)
        np.save(tmp_path / folder / "two.npy", SCORES[[0, 3]])
    for link, target in (
        ("d/0/more", "elsewhere"),
        ("d/0/up", "d"),
        ("elsewhere/self", "elsewhere"),
    ):
        link_or_skip(tmp_path / link, tmp_path / target)
    assert evaluate(network, "d", labels=NAMES).correct == 4


def test_numbered_folders_that_keras_would_sort_as_text(tmp_path):
    as_text = sorted(map(str, range(12)))
    for index, name in enumerate(as_text):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "a.npy", np.eye(12)[index])
    with pytest.raises(InputError, match=r"--labels 0,1,2,.* or --labels 0,1,10,11,2,"):
        evaluate(echo("float32", (1, 12)), ".")
    result = evaluate(echo("float32", (1, 12)), ".", labels=",".join(as_text))
    assert (result.correct, result.warnings) == (12, [])


def test_sorted_names_that_are_not_the_models_order(network):
    with pytest.raises(InputError, match="--labels 'zebra,cat,big dog'"):
        evaluate(network, (SCORES, np.take(NAMES, TRUE)))


def test_class_numbers_in_another_order(network):
    with pytest.raises(InputError, match="--labels 1,2,0"):
        evaluate(network, (np.eye(3).repeat(9, 0), np.repeat([1, 2, 0], 9)))
    with pytest.raises(InputError, match="counted from 1; if so, give --labels 1,2,3"):
        evaluate(network, (SCORES, TRUE + 1))
    assert evaluate(network, (SCORES, TRUE + 1), labels="1,2,3").confusion.tolist() == CONFUSION


def test_a_broken_model_is_not_taken_for_another_order_of_classes():
    x, y = Tensor("float32", (1, 2)), Tensor("float32", (1, 2))
    broken, labels = build(Graph([Op("NEG", [x], [y])])), np.repeat([0, 1], 20)
    result = evaluate(broken, (np.eye(2)[labels], labels), against=echo("float32", (1, 2)))
    assert result.failures("accuracy_drop<=1%") == ["accuracy_drop is 1, and must be <= 0.01"]
    for cannot_fail in ("accuracy_drop<=1", "false_positive_rate<5"):
        with pytest.raises(InputError, match=r"can never fail.*write \d%"):
            result.failures(cannot_fail)


def test_files_may_be_named_by_a_class_number_and_a_count(network):
    Path("d").mkdir()
    for label in range(3):
        for take in (1, 17):
            np.save(f"d/{label}_{take}.npy", np.eye(3)[label])
    assert evaluate(network, "d").confusion.tolist() == (2 * np.eye(3)).tolist()


def test_splits_are_not_classes(network, tmp_path):
    for folder in ("train/a", "test/a", "val/a"):
        (tmp_path / "d" / folder).mkdir(parents=True)
    with pytest.raises(InputError, match=r"such as d.test"):
        evaluate(network, "d")
