from pathlib import Path

import pytest

from tests.golden import recording
from tests.golden.cases._control import nested_loops
from tests.support.builder import Tensor, one_op
from tests.tools import fit_models as models
from tests.tools.fit_models import floats


def test_table(cli):
    finished = cli("inspect", "digits_int8")
    assert finished.status == 0
    assert "serving_default.image" in finished.out
    (row,) = (line for line in finished.out.splitlines() if " CONV_2D" in line)
    assert f"{8 * 8 * 16 * 9:,}" in row


def test_json(cli):
    (graph,) = cli("inspect", "digits_int8", "--json").json["subgraphs"]
    assert graph["inputs"][0]["quantization"]["zero_points"] == [-128]
    assert graph["ops"][0]["options"]["padding"] == "SAME"


def test_a_c_array_gives_the_same_report(cli):
    content = models.stateful()
    Path("model.tflite").write_bytes(content)
    Path("model.cc").write_text(f"const unsigned char model[] = {{{str(list(content))[1:-1]}}};")
    assert "resource variable  last" in cli("inspect", "model.cc").out
    assert cli("inspect", "model.cc") == cli("inspect", "model.tflite")


def test_a_model_that_cannot_run_with_odd_text(cli):
    options = {"blob": b"\xff\x00", "nested": [1.5, {"inner": b"\x01"}]}
    ports = [Tensor("string", (1,), name="[bold]\x1b[2J")], [floats(1)]
    Path("odd.tflite").write_bytes(one_op("Odd\n", *ports, options))
    finished = cli("inspect", "odd.tflite")
    assert finished.status == 1
    assert "[bold]?[2J" in finished.out
    assert "motelite cannot run this model" in finished.out
    assert cli("inspect", "odd.tflite", "--json").json["subgraphs"][0]["ops"][0]["name"] == "Odd\n"


def test_long_names_are_shortened_but_not_in_json(cli):
    name = "sequential/dense/MatMul;" * 20
    Path("long.tflite").write_bytes(models.chain(4, 2, name=name))
    for command in (["inspect"], ["arena", "--target", "tflm"]):
        assert max(map(len, cli(*command, "long.tflite").out.splitlines())) < 160
        assert name in cli(*command, "long.tflite", "--json").out


def test_tflm_passes(cli):
    finished = cli("inspect", "digits_int8", "--target", "TFLM")
    assert finished.status == 0
    assert "MicroMutableOpResolver<8>" in finished.out
    assert "resolver.AddPrelu();" in finished.out


@pytest.mark.parametrize("as_json", [False, True])
def test_tflm_fails(cli, as_json):
    Path("gelu.tflite").write_bytes(models.branches("GELU"))
    finished = cli("inspect", "gelu.tflite", "--target", "tflm", *["--json"] * as_json)
    assert finished.status == 1
    if as_json:
        assert finished.json["runs_in_tflm"] is False
        assert finished.json["problems"][0]["subgraph"] == 2
    else:
        assert "GELU has no kernel\n  at: subgraph 2 op 0\n  remedy: " in finished.out


def test_macs_own_up_to_loops(cli):
    Path("loop.tflite").write_bytes(nested_loops())
    assert "count one pass of each loop" in cli("inspect", "loop.tflite").out
    assert not cli("inspect", "digits_int8", "--json").json["has_loops"]


def test_an_lstm_loses_its_state_only_with_cmsis_nn(cli):
    cases = recording.current_cases("recurrent_lstm_integer")
    Path("lstm.tflite").write_bytes(cases["int8-cell-11-gain1"].model)
    finished = cli("inspect", "lstm.tflite", "--target", "cortex-m4")
    assert (finished.status, "loses its state" in finished.out) == (1, True)
    assert cli("inspect", "lstm.tflite", "--target", "esp32").status == 0
    assert cli("arena", "lstm.tflite", "--target", "cortex-m4", "--json").json["sufficient_bytes"]


@pytest.mark.parametrize(("prefix", "notes"), [("", 1), ("alignas(16) ", 0)])
def test_an_array_that_is_not_aligned_gets_a_note(cli, prefix, notes):
    values = str(list(models.chain(4, 2)))[1:-1]
    Path("model.h").write_text(f"{prefix}const unsigned char weights[] = {{{values}}};")
    finished = cli("inspect", "model.h", "--target", "tflm")
    assert (finished.status, finished.out.count("array weights, which is not aligned")) == (
        0,
        notes,
    )


def test_op_versions(cli):
    Path("sine.tflite").write_bytes(one_op("SIN", [floats(1)], [floats(1)], version=7))
    assert cli("inspect", "sine.tflite", "--json").json["subgraphs"][0]["ops"][0]["version"] == 7
    assert "Op versions: SIN 7" in cli("inspect", "sine.tflite", "--target", "tflm").out


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ([], "float64 product"),
        (["--arithmetic", "tflm"], "double rounding"),
        (["--target", "tflm-32"], "double rounding"),
    ],
)
def test_roundings(cli, options, rule):
    assert (
        f"FULLY_CONNECTED    {rule}\n" in cli("inspect", "digits_int8", "--rounding", *options).out
    )
