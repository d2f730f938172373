from pathlib import Path

import numpy as np
import pytest

from motelite.models import NAMES, model_path
from tests.golden import recording
from tests.schema.samples import with_zip, xxd
from tests.support.small_models import (
    echo_model,
    linear_model,
    pair_model,
    quantizing_model,
    running_sum_model,
)


@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_model_reads_its_sample(cli, name):
    finished = cli("run", name)
    assert finished.status == 0 and finished.err.count("\n") == 1
    assert "@@" in finished.out and finished.out.splitlines()[-3].startswith("  class 7  ")


@pytest.mark.parametrize("runtime", ["litert", "tflm"])
def test_the_integers_are_the_runtimes(cli, runtime):
    expected, *_ = recording.recorded_answers("bundled", "digits_int8-held-out")[runtime].values()
    finished = cli("run", "digits_int8", "--arithmetic", runtime, "--json", "--output", "o.npz")
    assert finished.json["outputs"][0]["stored"] == expected.tolist()
    with np.load("o.npz") as saved:
        np.testing.assert_array_equal(saved["probabilities"], expected, strict=True)


def test_a_c_array_and_an_image(cli):
    pytest.importorskip("PIL")
    Path("m.cc").write_text(xxd(model_path("digits_int8").read_bytes(), "digits"))
    finished = cli("run", "m.cc:digits", "--json", model_path("digits_int8").with_name("digit.png"))
    assert finished.json["outputs"][0]["top"][0]["index"] == 7


def test_outputs_by_value_and_by_name(cli):
    Path("m.tflite").write_bytes(with_zip(echo_model("int8", (3,), 0.5), {"labels.txt": "a\nb\nc"}))
    Path("x.csv").write_text("1,-2,3.5")
    Path("l.txt").write_text("x\ny\n\x1b[2J")
    assert cli("run", "m.tflite", "x.csv", "--top", 2).out.splitlines() == [
        "output 'x out' int8[3] (scale 0.5, zero point 0)",
        "  quantized  [2, -4, 7]",
        "  real       [1, -2, 3.5]",
        "  class 2  3.5000  c",
        "  class 0  1.0000  a",
    ]
    assert r"class 2  3.5000  \x1b[2J" in cli("run", "m.tflite", "x.csv", "--labels", "l.txt").out


def test_outputs_are_saved_under_their_names(cli):
    Path("m.tflite").write_bytes(pair_model())
    assert cli("run", "m.tflite", "--seed", 1, "--output", "o.npz").status == 0
    with np.load("o.npz") as saved:
        assert {name: array.shape for name, array in saved.items()} == {
            "a out": (2,),
            "b out": (3,),
        }


@pytest.mark.parametrize("given", ["x.npz", "image=x.npz", "image=x.npz:image"])
def test_an_input_is_not_written_over(cli, given):
    np.savez("x.npz", image=np.zeros(64))
    before = Path("x.npz").read_bytes()
    finished = cli("run", "digits_int8", given, "--output", "./x.npz")
    assert finished.status == 2 and "would replace" in finished.err
    assert Path("x.npz").read_bytes() == before


def test_scores_over_time(cli):
    pytest.importorskip("soundfile").write("x.wav", [0.25, 0.5, -0.5], 10)
    Path("m.tflite").write_bytes(running_sum_model(1))
    lines = cli("run", "m.tflite", "x.wav", "--sample-rate", 10).out.splitlines()
    assert [line.split()[:3] for line in lines[1:]] == [
        *(["0.10", "s", "0.2500"], ["0.20", "s", "0.7500"], ["0.30", "s", "0.2500"]),
        *(["peak", "over", "3"], ["0.7500", "#" * 22]),
    ]


@pytest.mark.parametrize("name", ["x.csv", "x.npy"])
def test_clipping_in_the_first_quantize_is_refused(cli, tmp_path, name):
    (tmp_path / "m.tflite").write_bytes(quantizing_model((1, 4), 1 / 128, 0))
    (tmp_path / "x.csv").write_text("1,100,-200,255")  # 1 is only one LSB too high
    np.save(tmp_path / "x.npy", np.float32([1, 100, -200, 255]))
    refused = cli("run", "m.tflite", name)
    assert refused.status == 2 and "-1 to 0.9922, so 3 of 4 values would be clipped" in refused.err
    assert cli("run", "m.tflite", name, "--real").status == 0


@pytest.mark.parametrize("signature", [None, (-1, 1)])
@pytest.mark.parametrize("files", [["x.csv"], ["x.npy"], ["a.json", "b.json"]])
def test_a_row_for_each_sample(cli, files, signature):
    Path("m.tflite").write_bytes(linear_model([[0.5]], shape_signature=signature))
    for name, text in {"x.csv": "x\n1\n6\n3\n", "a.json": "[1]", "b.json": "[6, 3]"}.items():
        Path(name).write_text(text)
    np.save("x.npy", np.float32([[1], [6], [3]]))
    lines = cli("run", "m.tflite", *files).out.splitlines()
    assert [line.split()[-1] for line in lines] == ["y", "0.5", "3", "1.5"]
    found = cli("run", "m.tflite", *files, "--json").json
    is_one_run = signature and files == ["x.npy"]
    assert found["outputs"][0]["real"] == [[y] if is_one_run else [[y]] for y in (0.5, 3, 1.5)]
    assert len(found["samples"]) == 3 and found["outputs"][0]["top"] == []


def test_rows_for_a_model_with_state_need_a_flag(cli):
    Path("m.tflite").write_bytes(running_sum_model(1))
    Path("x.csv").write_text("1\n2\n4\n")
    assert cli("run", "m.tflite", "x.csv").status == 2
    for flags, expected in ((["--reset-state"], "1 2 4"), (["--keep-state"], "1 3 7")):
        lines = cli("run", "m.tflite", "x.csv", *flags).out.splitlines()
        assert [line.split()[-1] for line in lines[1:]] == expected.split()


def test_events(cli):
    scores = np.zeros(600)
    scores[[99, 101, 299, 300, 499, 550]] = 0.75, 0.875, 0.75, 0.75, 0.625, 0.25
    Path("m.tflite").write_bytes(echo_model("float32", (1, 1)))
    np.savetxt("x.csv", scores)
    arguments = ["run", "m.tflite", "x.csv", "--threshold", 0.5]
    assert "--sample-rate" in cli(*arguments).err
    events = cli(*arguments, "--sample-rate", 10, "--json").json["events"]
    assert [(each["time"], each["score"]) for each in events] == [
        (10, 0.875),
        (30, 0.75),
        (50, 0.625),
    ]
    pytest.importorskip("matplotlib")
    finished = cli(*arguments, "--sample-rate", 10, "--plot", "p.svg")
    assert finished.out.startswith("3 events") and "3 events" in Path("p.svg").read_text("utf-8")
