"""--target on the commands that run a model."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from tests.support.builder import Graph, Op, Signature, Tensor, build, constant, one_op
from tests.tools.device_models import CONV, layer
from tests.tools.fit_models import floats


@pytest.mark.parametrize(
    ("options", "arithmetic"),
    [
        ("", "default"),
        ("--target TFLM-32", "tflm"),
        ("--target tflm-32 --arithmetic litert", "litert"),
        ("--arithmetic litert --target tflm-32", "litert"),
    ],
)
def test_a_target_picks_the_arithmetic_unless_one_is_named(cli, options, arithmetic):
    finished = cli("trace", "digits_int8", "--json", *options.split())
    assert (finished.json["arithmetic"], "warning" in finished.err) == (arithmetic, False)


@pytest.mark.parametrize("command", [["run", "x.npy"], ["eval", "data.npz"]], ids=["run", "eval"])
@pytest.mark.parametrize(
    ("options", "status", "mentions"),
    [("", 0, 0), ("--arithmetic tflm", 0, 1), ("--target tflm-32", 2, 1)],
)
def test_a_model_that_the_device_cannot_load(cli, command, options, status, mentions):
    Path("gelu.tflite").write_bytes(one_op("GELU", [floats(1, 2)], [floats(1, 2)], {}))
    x = np.float32([[1, 2], [2, 1]])
    np.save("x.npy", x[:1])
    np.savez("data.npz", x=x, y=[1, 0])
    finished = cli(command[0], "gelu.tflite", command[1], *options.split())
    assert finished.status == status
    assert finished.err.count("cannot run this model: op 0 (GELU) has no kernel") == mentions


@pytest.mark.parametrize(
    "command",
    [
        "inspect",
        "inspect --rounding",
        "arena",
        "bench --duration 0.01",
        "firmware random -o out",
        "trace random",
        "export random --output out",
        "explain random --op 0 --at 0,0",
        "compare random --against litert",
    ],
)
@pytest.mark.parametrize(
    "content",
    [
        one_op("GELU", [floats(1, 2)], [floats(1, 2)], {}),
        one_op("ADD", [floats(1, 2), floats(1, 3)], [floats(1, 2)], {}),
    ],
    ids=["not-in-tflm", "malformed"],
)
def test_every_command_fails_on_a_model_that_cannot_run(cli, command, content):
    Path("m.tflite").write_bytes(content)
    name, *options = command.split()
    finished = cli(name, "m.tflite", *options, "--target", "cortex-m4")
    assert finished.status in (1, 2) and "op 0" in finished.out + finished.err
    assert not Path("out").exists()


@pytest.mark.parametrize("command", ["run random", "trace random", "firmware -o out"])
def test_a_bug_that_motelite_cannot_copy_is_refused(cli, command):
    Path("row.tflite").write_bytes(layer(CONV, (1, 16, 4), (1, 3), 4, (1, 2), "VALID"))
    name, *options = command.split()
    finished = cli(name, "row.tflite", *options, "--target", "cortex-m55")
    assert (finished.status, finished.out, Path("out").exists()) == (2, "", False)
    assert "Cortex-M55 may give wrong values: op 0 (CONV_2D)" in finished.err
    assert "with --arithmetic cmsis-nn" in finished.err
    assert cli("run", "row.tflite", "random", "--arithmetic", "cmsis-nn").status == 0
    assert cli(name, "row.tflite", *options, "--target", "cortex-m4").status == 0


def test_a_bug_that_motelite_copies_is_run_with_a_warning(cli):
    x, y = (Tensor("int8", (2, 2), 1.0) for _ in range(2))
    Path("m.tflite").write_bytes(one_op("TRANSPOSE", [x, constant([0, 1])], [y]))
    np.save("x.npy", np.int8([[1, 2], [3, 4]]))
    finished = cli("run", "m.tflite", "x.npy", "--target", "cortex-m4", "--json")
    assert finished.json["outputs"][0]["real"] == [[1, 3], [2, 4]]
    assert any("swaps two axes" in each for each in finished.json["warnings"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "--signature negate or --signature 'square it'"),
        ("--signature negate", [-3]),
        ("--signature 'square it'", [9]),
        ("--target tflm", [-3]),
        ("--target tflm --signature 'square it'", "only the main subgraph"),
    ],
)
def test_one_of_several_signatures_must_be_chosen(cli, options, expected):
    graphs, signatures = [], []
    for number, (key, op) in enumerate({"negate": "NEG", "square it": "SQUARE"}.items()):
        x, y = floats(1), floats(1)
        graphs.append(Graph([Op(op, [x], [y])]))
        signatures.append(Signature(key, {"x": x}, {"y": y}, number))
    Path("m.tflite").write_bytes(build(*graphs, signatures=signatures))
    np.save("x.npy", np.float32([3]))
    finished = cli("run", "m.tflite", "x.npy", "--json", *shlex.split(options))
    if isinstance(expected, str):
        assert (finished.status, expected in finished.err) == (2, True)
    else:
        assert finished.json["outputs"][0]["real"] == expected


def test_a_path_with_the_name_of_an_arithmetic_is_ambiguous(cli):
    Path("tflm").mkdir()
    finished = cli("compare", "digits_int8", "--against", "tflm")
    assert finished.status == 2 and "./tflm" in finished.err and "--against TFLM" in finished.err
    assert cli("compare", "digits_int8", "--against", "TFLM").status == 0


def test_the_arena_of_a_target(cli):
    arena = cli("arena", "digits_int8", "--target", "cortex-m55", "--json").json
    # The depthwise op has two tensors, and Helium gathers 4 x 124 channels for each of 9 taps.
    assert arena["peak"]["live_bytes"] == 2 * 1024 + 4 * 124 * 9
    assert (arena["target"], arena["pointer_bits"]) == ("cortex-m55", 32)
