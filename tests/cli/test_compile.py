"""`motelite compile`, from the command to a program that runs."""

from pathlib import Path

import numpy as np
import pytest

from tests.backends.c.machines import MACHINES, SANITIZED
from tests.support.builder import Graph, Op, Tensor, build, constant

MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include "digits.h"
#include "odd.h"
static void print(const char *text) { fputs(text, stdout); }
static void ignore(const char *text) { (void)text; }
int main(void) {
    void *first = malloc(DIGITS_ARENA_BYTES), *second = malloc(ODD_ARENA_BYTES);
    const int status = digits_self_test(first, print, DIGITS_VALUES);
    const int other = odd_self_test(second, ignore, ODD_CHECKSUMS);
    free(first), free(second);
    return status || other;
}
"""


@pytest.mark.parametrize("machine", [SANITIZED, MACHINES["clang-c++"]], ids=["c", "c++"])
def test_two_models_in_one_program_pass_their_self_tests(cli, machine):
    x, y = (Tensor("int8", (3,), 0.3, -5, name=name) for name in ("*/ #error ??/\n", "é\\"))
    Path("odd.tflite").write_bytes(build(Graph([Op("RELU", [x], [y])])))
    for model, name in (("digits_int8", "digits"), ("odd.tflite", "odd")):
        assert cli("compile", model, "--name", name, "--output", ".").status == 0
    Path("main.c").write_text(MAIN)
    log = machine.run(".", *sorted(Path().glob("*.c")))
    assert "self-test passed" in log

    Path("board.log").write_text(log)
    compared = cli("compare", "digits_int8", "--against", "board.log", "--arithmetic", "tflm")
    assert (compared.status, "No difference" in compared.out) == (0, True)


def test_only_the_kernels_in_use_are_written_and_the_sizes_are_told(cli):
    told = cli("compile", "digits_int8", "--target", "cortex-m4", "--output", "c", "--json").json
    assert told["arithmetic"] == "tflm"
    assert sorted(told["files"]) == sorted(path.name for path in Path("c").glob("*.[ch]"))
    assert "mote_conv_s8.h" in told["files"]
    assert not {"mote_fft.h", "mote_recurrent.h"} & set(told["files"])
    assert f"#define MODEL_ARENA_BYTES {told['arena_bytes']}" in Path("c/model.h").read_text()


def test_every_op_without_a_kernel_is_listed_and_nothing_is_written(cli):
    x, top = Tensor("float32", (5,)), Tensor("float32", (2,))
    ops = [
        Op("TOPK_V2", [x, constant(np.int32(2))], [top, Tensor("int32", (2,))]),
        Op("COMPLEX_ABS", [Tensor("complex64", (2,))], [Tensor("float32", (2,))]),
    ]
    Path("rare.tflite").write_bytes(build(Graph(ops)))
    done = cli("compile", "rare.tflite", "--output", "c", "--arithmetic", "litert")
    assert done.status == 2
    assert all(word in done.err for word in ("rare.tflite", "TOPK_V2", "COMPLEX_ABS"))
    assert not Path("c").exists()


@pytest.mark.parametrize("name", ["MODEL_V2", "model_", "Model", "tensor", "print", "n" * 100])
def test_a_name_that_is_accepted_builds(cli, name):
    assert cli("compile", "digits_int8", "--name", name, "--output", ".").status == 0
    Path("main.c").write_text("int main(void) { return 0; }\n")
    assert SANITIZED.run(".", *sorted(Path().glob("*.c"))) == ""


def test_a_name_that_would_hide_a_system_header_is_refused(cli):
    done = cli("compile", "digits_int8", "--name", "features", "--output", "c")
    assert (done.status, "--name features_model" in done.err) == (2, True)


def test_one_command_keeps_the_output_of_another(cli):
    assert cli("compile", "digits_int8", "--output", "c").status == 0
    header = Path("c/model.h").read_text()
    done = cli("export", "digits_int8", "--output", "c")
    assert (done.status, Path("c/model.h").read_text()) == (2, header)
    assert cli("export", "digits_int8", "--output", "c", "--force").status == 0
    assert [path.name for path in Path("c").glob("*.[ch]")] == ["model.h"]
