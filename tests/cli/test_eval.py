import csv
from pathlib import Path

import numpy as np
import pytest

from tests.support.small_models import echo_model, linear_model


@pytest.fixture
def arguments(cli):
    Path("m.tflite").write_bytes(echo_model("float32", (2,)))
    Path("d.csv").write_text("a,b,label\n0.25,0.5,1\n0.5,0,0\n0.5,0,1\n")
    Path("l.txt").write_text("=1+1\n$\\bad{$\n")
    return ["eval", "m.tflite", "d.csv", "--labels", "l.txt", "--backend", "numpy"]


def test_a_bundled_model_has_its_own_dataset(cli):
    finished = cli("eval", "digits_int8")
    assert finished.status == 0 and "accuracy 98.89% (356 of 360)" in finished.out


def test_json_and_predictions(cli, arguments):
    Path("d.csv").write_text(Path("d.csv").read_text() + "x,0,0\n")
    finished = cli(*arguments, "--json", "--predictions", "p.csv")
    assert finished.status == 1 and "skipped sample line 5" in finished.err
    assert (finished.json["confusion"], finished.json["unreadable"]) == ([[1, 0], [1, 1]], 1)
    rows = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    assert [row["predicted"] for row in rows] == ["$\\bad{$", "'=1+1", "'=1+1", ""]
    assert "'x'" in rows[3]["error"]


def test_the_picture(cli, arguments):
    pytest.importorskip("matplotlib")
    assert cli(*arguments, "--plot", "c.png").status == 0
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_a_disagreement_is_a_difference(cli, arguments):
    Path("coarse.tflite").write_bytes(echo_model("int8", (2,), 4.0))
    finished = cli(*arguments, "--against", "coarse.tflite")
    assert finished.status == 1 and finished.out.splitlines()[-1].startswith("line 2 ")
    assert cli(*arguments, "--against", "tflm").status == 0


@pytest.mark.parametrize("name", ["d.csv", "l.txt", "m.tflite", "missing/p.csv", "."])
def test_outputs_that_are_refused(cli, arguments, name):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    finished = cli(*arguments, "--predictions", name)
    assert (finished.status, finished.err.count("\n")) == (2, 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_many_classes_are_listed_by_mistake(cli):
    Path("m.tflite").write_bytes(echo_model("float32", (30,)))
    np.savez("d.npz", x=np.eye(30), y=[*range(29), 4])
    lines = cli("eval", "m.tflite", "d.npz").out.splitlines()
    assert lines[-4].split() == ["4", "29", "1"]


def test_a_regression_as_a_gate(cli):
    Path("m.tflite").write_bytes(linear_model([[0.5]]))
    Path("d.csv").write_text("x,y\n0,0\n0.5,9.25\n1,9.5\n1.5,9.75\n")
    finished = cli("eval", "m.tflite", "d.csv", "--require", "mae<=7")
    assert finished.status == 0 and "mean absolute error 6.75," in finished.out
    finished = cli(
        "eval", "m.tflite", "d.csv", "--require", "mae<=7", "--require", "r2>0", "--json"
    )
    assert (finished.status, finished.json["task"]) == (1, "regress")
    assert finished.json["metrics"]["mae"] == 6.75 and len(finished.json["failures"]) == 1


def test_a_file_for_each_class(cli):
    Path("m.tflite").write_bytes(linear_model([[1, -1], [1, 1]]))
    Path("d").mkdir()
    Path("d/down.csv").write_text("a,b\n1,-2\n2,-3\n")
    Path("d/up.csv").write_text("a,b\n1,2\n2,3\n")
    found = cli("eval", "m.tflite", "d", "--json").json
    assert [(each["label"], each["samples"]) for each in found["classes"]] == [
        ("down", 2),
        ("up", 2),
    ]
    assert found["metrics"]["accuracy"] == found["metrics"]["auc"] == 1
