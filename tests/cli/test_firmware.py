"""`motelite firmware`. TFLM's sources are not here, so a few lines of C stand in for it."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools import measure_arena, record_run, write_firmware
from motelite.schema.files import open_model
from tests.backends.c.machines import STRICT, require_toolchain
from tests.golden.cases._control import strided_stream
from tests.support.builder import Graph, Op, Tensor, build, one_op
from tests.tools import fit_models as models
from tests.tools.fit_models import floats

# The model below, by hand. FAULT is added to the first op's first value.
STAND_IN = """
#include <stdio.h>
#include "net.h"
static int8_t x[3], y[3];
static float z[3];
void net_reset(void *arena) { (void)arena; }
int8_t *net_input0(void *arena) { (void)arena; return x; }
float *net_output0(void *arena) { (void)arena; return z; }
int net_invoke(void *arena) { return net_invoke_observed(arena, 0); }
int net_invoke_observed(void *arena, net_observer *observe) {
    (void)arena;
    for (int n = 0; n < 3; n++) y[n] = (int8_t)((x[n] < -5 ? -5 : x[n]) + (n ? 0 : FAULT));
    if (observe) observe(1, y);
    for (int n = 0; n < 3; n++) z[n] = NET_INPUT0_SCALE * (float)(y[n] - NET_INPUT0_ZERO_POINT);
    if (observe) observe(2, z);
    return 0;
}
static void print(const char *text) { fputs(text, stdout); }
int main(void) { return net_self_test(0, print, DETAIL); }
"""


def write_model():
    x, y = (Tensor("int8", (3,), 0.3, -5, name=name) for name in ("*/ #error ??/\n", "y"))
    ops = [Op("RELU", [x], [y]), Op("DEQUANTIZE", [y], [floats(3)])]
    Path("model.tflite").write_bytes(build(Graph(ops)))
    np.save("x.npy", np.int8([100, -128, -4]))


@pytest.mark.parametrize(
    ("language", "detail", "fault"),
    [("c", "VALUES", 0), ("c++", "CHECKSUMS", 0), ("c", "CHECKSUMS", 1)],
)
def test_the_self_test_and_its_log(cli, language, detail, fault):
    write_model()
    options = "--target", "tflm-32", "--output", ".", "--name", "net"
    assert cli("firmware", "model.tflite", "x.npy", *options).status == 0
    Path("main.c").write_text(STAND_IN)
    standard = "-std=c99" if language == "c" else "-std=c++11"
    compiler = "gcc", "-x", language, standard, "-O2", "-fsanitize=undefined"
    require_toolchain(compiler)
    flags = *STRICT, "-Wconversion", f"-DFAULT={fault}", f"-DDETAIL=NET_{detail}"
    subprocess.run([*compiler, *flags, "main.c", "net_test.c", "-o", "board"], check=True)
    board = subprocess.run(["./board"], capture_output=True, text=True)
    assert (board.returncode, "self-test passed" in board.stdout) == (fault, not fault)
    assert board.stdout.startswith("tensor 0:\n100 -128 -4\n")

    Path("board.log").write_text(board.stdout)
    compared = cli("compare", "model.tflite", "--against", "board.log", "--target", "tflm-32")
    assert compared.status == fault
    assert ("First difference: op 0" if fault else "3 of 3 tensors") in compared.out


def test_the_array_has_the_better_plan_and_the_header_its_arena(cli):
    Path("chain.tflite").write_bytes(models.wasteful_chain())
    written = cli(
        "firmware", "chain.tflite", "--target", "tflm-32", "--output", "out", "--json"
    ).json
    assert written["files"] == ["model.h", "model_test.c", "model.cc", "model_data.cc"]
    model = open_model("out/model_data.cc")
    arena = measure_arena(model, target="tflm-32")
    assert (arena.activation_bytes, model.unaligned_array) == (384, None)
    assert written["arena_bytes"] > arena.sufficient_bytes  # It allows for larger structs.
    assert f"MODEL_ARENA_BYTES {written['arena_bytes']}\n" in Path("out/model.h").read_text()
    assert "resolver.AddFullyConnected();" in Path("out/model.cc").read_text()


def test_state_takes_resource_variables_and_several_runs(cli):
    Path("state.tflite").write_bytes(models.stateful())
    np.save("x.npy", np.float32([1, 2, 3]))
    cli("firmware", "state.tflite", "--earlier", "x.npy", "--target", "tflm", "--output", ".")
    assert "MicroResourceVariables::Create(allocator, 2)" in Path("model.cc").read_text()
    test = Path("model_test.c").read_text()
    assert "RANDOM_RUNS = 32, RUNS = 34" in test
    assert "golden_output0[6] = { /* [2, 3] */\n    1.0f, 2.0f, 3.0f, " in test


def test_runs_that_end_early_are_not_checked(cli):
    Path("stream.tflite").write_bytes(strided_stream(2))
    command = "firmware", "stream.tflite", "--target", "tflm", "--output", "."
    assert cli(*command, "--earlier", "random").status == 0
    assert "has_outputs[34] = { /* [34] */\n    0, 1, 0, 1," in Path("model_test.c").read_text()


@pytest.mark.parametrize(
    ("op", "options", "cause"),
    [
        ("GELU", "--target tflm-32", "op 0 (GELU) has no kernel; use x * sigmoid"),
        ("SIN", "", "required: --target"),
        ("SIN", "--target tflm-32 --name 2x", "must be a letter"),
        ("SIN", "--target tflm-32 --arithmetic litert", "unrecognized arguments: --arithmetic"),
    ],
)
def test_refusals_write_nothing(cli, op, options, cause):
    Path("model.tflite").write_bytes(one_op(op, [floats(2)], [floats(2)]))
    finished = cli("firmware", "model.tflite", "--output", "out", *options.split())
    assert (finished.status, cause in finished.err, Path("out").exists()) == (2, True, False)


def test_a_self_test_of_another_arithmetic_is_refused(tmp_path):
    network = motelite.load("digits_int8", "litert", backend="numpy")
    recording = record_run(network, np.zeros((1, 8, 8, 1), np.int8))
    with pytest.raises(motelite.InputError, match="bit-exact with tflm"):
        write_firmware(recording, tmp_path, target="tflm-32")
