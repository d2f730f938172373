"""trace, compare, explain and export."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.builder import Graph, Op, Tensor, build, constant

# With this input LiteRT and TFLM part by 1 LSB in op 6.
MISMATCH = ("digits_int8", "--seed", 773)


@pytest.fixture
def layers(cli):
    assert cli("trace", *MISMATCH, "--arithmetic", "tflm", "--output", "tflm.npz").status == 0
    with np.load("tflm.npz") as trace:
        return dict(trace)


def test_compare_names_the_op_and_its_rounding_rule(cli):
    finished = cli("compare", *MISMATCH, "--against", "TFLM")
    assert finished.status == 1
    assert "First difference: op 6 FULLY_CONNECTED" in finished.out
    assert "double rounding in place of float64 product" in finished.out


def test_a_trace_brings_its_own_input(cli, layers):
    assert (
        cli("compare", "digits_int8", "--against", "tflm.npz", "--arithmetic", "tflm").status == 0
    )
    report = cli("compare", "digits_int8", "--against", "tflm.npz", "--json").json
    first = report["first_difference"]
    assert (report["equal"], first["op"], first["difference"]["count"]) == (False, 6, 1)
    assert report["tensors"][-1]["origin"] == "inherited"


def test_a_folder_with_missing_layers_and_a_changed_value(cli, layers):
    Path("board").mkdir()
    layers["t3_conv"].tofile("board/op0.bin")
    layers["t9_residual"][0, 6, 1, 9] += 3
    np.savetxt("board/residual.csv", layers["t9_residual"].reshape(-1, 16), "%d", ";")
    Path("board/notes.md").write_text("from the board")
    finished = cli("compare", *MISMATCH, "--against", "board")
    assert finished.status == 1
    assert "1 value differs, at [0, 6, 1, 9]" in finished.out
    assert "No known cause reproduces op 3." in finished.out


def test_every_sample_is_checked(cli, layers):
    same = np.full((1, 8, 8, 1), -128, np.int8)
    np.save("same.npy", np.concatenate([same] * 3))
    np.save("mixed.npy", np.concatenate([same, same, layers["t0_image"]]))
    agreed = cli("compare", "digits_int8", "same.npy", "--against", "tflm")
    assert (agreed.status, "All 3 samples agree" in agreed.out) == (0, True)
    found = cli("compare", "digits_int8", "mixed.npy", "--against", "tflm", "--json")
    assert (found.status, found.json["sample"], found.json["first_difference"]["op"]) == (1, 2, 6)
    arguments = ("compare", "digits_int8", "mixed.npy", "--against", "tflm.npz")
    assert "--window 2" in cli(*arguments).err
    assert cli(*arguments, "--window", 2, "--arithmetic", "tflm").status == 0


@pytest.mark.parametrize(
    ("files", "against", "status"),
    [
        ({"op0.txt": "{conv}", "output.txt": "{output}", "op0_weights.txt": "1"}, "", 0),
        ({"op0.txt": "{conv}"}, "op0.txt", 0),
        ({"a.log": "op0:\n{conv}\noutput:\n{output}"}, "a.log", 0),
        ({"output.txt": "{output}", "result.txt": "1 2 3"}, "", 1),
        ({"output.txt": "{output}", "op6.json": "[1, 2, 3]"}, "", 1),
        ({"op0.txt": "{conv}"}, "", 1),
        ({"a.log": "op0:\n{conv}\nHardFault"}, "a.log", 1),
        ({"a.log": "input:\n{image}\nHardFault"}, "a.log", 1),
        ({"a.log": "op0:\n{conv}\noutput:\n-121 -128 -"}, "a.log", 1),
        ({"output.txt": "{rounded}"}, "output.txt", 1),
    ],
)
def test_what_is_not_checked_in_full_is_inconclusive(cli, layers, files, against, status):
    keys = {"image": "t0_image", "conv": "t3_conv", "output": "t16_probabilities"}
    texts = {name: " ".join(map(str, layers[key].flat)) for name, key in keys.items()}
    rounded = " ".join(f"{each / 256 + 0.5:.2f}" for each in layers[keys["output"]].flat)
    Path("board").mkdir()
    for name, text in files.items():
        Path("board", name).write_text(text.format(**texts, rounded=rounded))
    arguments = ("compare", *MISMATCH, "--arithmetic", "tflm", "--against", Path("board", against))
    finished, report = cli(*arguments), cli(*arguments, "--json").json
    assert (finished.status, "Inconclusive" in finished.out) == (status, bool(status))
    assert (report["equal"], report["first_difference"]) == (not status, None)


def test_exported_hex_files_are_dumps_too(cli):
    assert cli("export", "digits_int16", "--format", "hex", "--output", "vectors").status == 0
    finished = cli("compare", "digits_int16", "--against", "vectors", "--arithmetic", "tflm")
    assert (finished.status, "8 of 9 tensors" in finished.out) == (0, True)


def test_against_the_float_original(cli):
    report = cli("compare", "digits_int8", "--against", "digits_float", "--json").json
    layers = report["tensors"][1:]
    assert [each["match"]["name"] for each in layers] == [each["name"] for each in layers]
    assert len(layers) == 8
    assert all(25 < each["snr_db"] < 60 for each in layers)


def running_sum():
    x, y = Tensor("float32", (1, 1)), Tensor("float32", (1, 1), name="\x1b[2Jtotal")
    state, one = Tensor("float32", (1, 1), is_variable=True), constant([[1.0]])
    return build(Graph([Op("RNN", [x, one, one, constant([0.0]), state], [y], {})]))


def test_earlier_runs_fill_the_state(cli):
    Path("rnn.tflite").write_bytes(running_sum())
    for name, number in {"now.txt": 1, "before.txt": 5, "output.dec": 6}.items():
        Path(name).write_text(f"{number}\n")
    arguments = ("compare", "rnn.tflite", "now.txt", "--against", "output.dec")
    fresh = cli(*arguments)
    assert (fresh.status, "--earlier" in fresh.out, "\x1b" in fresh.out) == (1, True, False)
    assert cli(*arguments, "--earlier", "before.txt").status == 0


def test_explain_ends_at_the_traced_value(cli, layers):
    arguments = ("explain", *MISMATCH, "--arithmetic", "tflm", "--op", 2, "--at", "[0, 3, 4, 5]")
    stored = layers["t8_depthwise"][0, 3, 4, 5]
    assert cli(*arguments, "--json").json["stages"][-1]["value"] == stored
    assert cli(*arguments).out.splitlines()[-1].split()[:2] == ["output", str(stored)]


def test_export_is_for_tflm_unless_told_otherwise(cli):
    arguments = ("export", "digits_int8", "--op", 6, "--name", "dense", "--output", "port")
    assert "--arithmetic tflm" in cli(*arguments, "--arithmetic", "litert").err
    assert "warning" not in cli(*arguments).err
    header = Path("port/dense.h").read_text()
    assert ("dense_op6_weights[2560]" in header, "op0" in header) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compare", "--against", "default"], "both sides would be default"),
        (["compare", "--against", "tfml"], "tfml is not"),
        (["compare", "--against", "gone.npz"], "gone.npz: cannot open"),
        (["compare", "--against", "."], "nothing here is named after a layer"),
        (["compare", "--against", "tflm", "--tolerance", "nan"], "at least 0"),
        (["trace", "--output", "layers.txt"], "must end in .npz"),
        (["trace", "--window", "1"], "no window 1"),
        (["explain", "--op", "0", "--at", "x"], "not an index"),
        (["export", "--name", "Aux", "--output", "port"], "on Windows"),
        (["export", "--op", "8", "--output", "port"], "no op 8"),
        (["export", "--golden", "g.npz", "--output", "port"], "unrecognized arguments: --golden"),
        (["export", "--labels", "l.txt", "--output", "port"], "unrecognized arguments: --labels"),
        (["export", "--package", "cmake", "-o", "port"], "unrecognized arguments: --package"),
    ],
)
def test_refusals_write_nothing(cli, arguments, cause):
    finished = cli(arguments[0], "digits_int8", *arguments[1:])
    assert (finished.status, cause in finished.err) == (2, True)
    assert not list(Path().iterdir())


def test_a_trace_never_replaces_its_input(cli):
    np.savez("x.npz", image=np.zeros((1, 8, 8, 1), np.int8))
    before = Path("x.npz").read_bytes()
    assert cli("trace", "digits_int8", "x.npz", "--output", "x.npz").status == 2
    assert Path("x.npz").read_bytes() == before


def test_every_window_of_an_earlier_recording_is_run(cli):
    soundfile = pytest.importorskip("soundfile")
    Path("rnn.tflite").write_bytes(running_sum())
    soundfile.write("before.wav", [0.5, 0.25, 0.125], 16_000)
    Path("now.txt").write_text("1")
    earlier = ("--earlier", "before.wav", "--sample-rate", 16_000)
    finished = cli("trace", "rnn.tflite", "now.txt", *earlier, "--json")
    assert finished.json["tensors"][-1]["highest"] == 1.875
    assert "before.wav: " in finished.err
