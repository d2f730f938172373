"""`motelite compile`, from the command to a program that runs."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools import check_tflm
from tests.backends.c.machines import MACHINES, SANITIZED, Batch, Machine, checked
from tests.backends.c.test_rows import inverted_residuals
from tests.golden.case import load_cases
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
    assert told["arithmetic"] == "cmsis-nn" and "-mfloat-abi=hard" in told["flags"]
    assert sum(op["constant_bytes"] for op in told["ops"]) > 0.95 * told["constant_bytes"]
    assert max(op["live_bytes"] for op in told["ops"]) <= told["arena_bytes"]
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


SELF_TEST = """
#include <stdio.h>
#include "model.h"
static uint64_t arena[MODEL_ARENA_BYTES / 8 + 1];
static void print(const char *text) { fputs(text, stdout); }
int main(void) { model_self_test((char *)arena + OFFSET, print, MODEL_VALUES); }
"""


def self_test_after(file, pattern, replacement, offset=0):
    """What the self-test prints once the generated code has been broken in this way."""
    text, count = re.subn(pattern, replacement, Path(file).read_text(), flags=re.DOTALL)
    assert count
    Path(file).write_text(text)
    Path("main.c").write_text(SELF_TEST)
    return Machine(("gcc", f"-DOFFSET={offset}")).run(".", *sorted(Path().glob("*.c")))


@pytest.mark.parametrize("type", ["int8", "float32"])
@pytest.mark.parametrize("op", [2, 7])
def test_the_self_test_names_a_layer_whose_weights_are_zeroed(cli, type, op):
    Path("m.tflite").write_bytes(inverted_residuals(type))
    assert "row by row" in cli("compile", "m.tflite", "-o", ".").out
    log = self_test_after("model.c", rf"(model_op{op}_weights\[\d+\][^=]*= \{{).*?\}}", r"\g<1>0}")
    assert f"FAILED: op {op} " in log


def test_the_log_of_layers_that_run_row_by_row_is_compared(cli):
    Path("m.tflite").write_bytes(inverted_residuals())
    cli("compile", "m.tflite", "-o", ".")
    Path("board.log").write_text(self_test_after("model.c", "^", ""))
    compared = cli("compare", "m.tflite", "--against", "board.log", "--arithmetic", "tflm")
    assert compared.status == 0 and "9 of 9 tensors" in compared.out


def test_the_self_test_fails_if_rounding_is_truncated(cli):
    cli("compile", "digits_int8", "-o", ".")
    assert "FAILED: op 0 " in self_test_after(
        "mote_portable.h", r"zero_point \+ 1\)", "zero_point)"
    )


def test_the_self_test_fails_if_state_is_not_kept(cli):
    x, y = Tensor("int16", (8,)), Tensor("int16", (8,))
    delay = Op("SignalDelay", [x], [y], {"delay_length": 100})  # It outlasts a dozen runs.
    Path("m.tflite").write_bytes(build(Graph([delay])))
    cli("compile", "m.tflite", "-o", ".")
    assert "passed" in self_test_after("model.c", "^", "")
    forgetting = self_test_after("model.c", "const int status = ", r"model_reset(arena); \g<0>")
    assert "FAILED: op 0 " in forgetting


def test_a_misaligned_arena_is_an_error(cli):
    cli("compile", "digits_int8", "-o", ".")
    assert "misaligned" in self_test_after("model.c", "^", "", offset=4)


def test_a_golden_file_becomes_the_self_test(cli):
    golden = Path(__file__).with_name("golden_v1.npz")
    assert cli("compile", "digits_int8", "--golden", golden, "-o", ".").status == 0
    expected = ", ".join(map(str, np.load(golden)["tflm_output0"][1:].ravel()[:12]))
    assert expected in Path("model_test.c").read_text()
    assert "self-test passed" in self_test_after("model.c", "^", "")
    assert cli("compile", "digits_int16", "--golden", golden, "-o", "other").status == 2


def test_the_header_quantizes_with_rounding_and_has_shapes_and_labels(cli):
    x, y = (Tensor("int8", (1, 2), 0.5, 3) for _ in "xy")
    Path("m.tflite").write_bytes(build(Graph([Op("RELU", [x], [y])])))
    Path("labels.txt").write_text('say "no"\n*/ yes\\\n')
    cli("compile", "m.tflite", "--labels", "labels.txt", "-o", ".")
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "model.h"\nint main(void) {\n'
        "const char *names[] = MODEL_OUTPUT0_LABELS; const int shape[] = MODEL_INPUT0_SHAPE;\n"
        'printf("%d %d %d %g %d %s %s", model_quantize_input0(-1.25f),\n'
        "model_quantize_input0(.4f), model_quantize_input0(1e9f), model_dequantize_output0(-1),\n"
        "shape[1], names[0], names[1]); }"
    )
    assert SANITIZED.run(".", "main.c") == '0 4 127 -2 2 say "no" */ yes\\'


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
def test_the_cmake_package_builds_and_passes_its_self_test(cli):
    cli("compile", "digits_int8", "--package", "cmake", "--name", "all", "-o", "package")
    checked("cmake", "-S", "package", "-B", "build", folder=".")
    checked("cmake", "--build", "build", folder=".")
    assert checked("build/all_example", folder=".") == "all: self-test passed\n"


@pytest.mark.parametrize("package", ["esp-idf", "zephyr", "arduino"])
def test_each_package_lists_its_sources_and_each_file_its_origin(cli, package):
    files = cli("compile", "digits_int8", "--package", package, "-o", ".", "--json").json["files"]
    texts = {name: Path(name).read_text() for name in files}
    assert sorted(n for n in files if re.match(r"src/.*c$", n)) == [
        "src/model.c",
        "src/model_test.c",
    ]
    assert package == "arduino" or "src/model_test.c src/model.c" in texts["CMakeLists.txt"]
    assert any("model_self_test(arena" in texts[name] for name in files if "example" in name)
    assert all(
        "MIT" in text and ("digits_int8.tflite" in text or "mote_" in name)
        for name, text in texts.items()
    )


def test_a_fault_of_the_targets_library_is_compiled_in_only_on_request(cli):
    Path("m.tflite").write_bytes(
        next(
            case.model
            for case in load_cases("recurrent_lstm_integer").values()
            if any(
                "zero" in str(each) or "state" in str(each)
                for each in check_tflm(case.model, "cortex-m4").problems
                if each.kind == "wrong"
            )
            and not check_tflm(case.model).problems
        )
    )
    refused = cli("compile", "m.tflite", "--target", "cortex-m4", "-o", "c")
    assert refused.status == 2 and "--arithmetic tflm" in refused.err
    assert (
        cli(
            "compile", "m.tflite", "--target", "cortex-m4", "--arithmetic", "tflm", "-o", "c"
        ).status
        == 0
    )


def test_a_bug_of_tflm_is_compiled_in_only_on_request(cli):
    x, y = Tensor("int8", (4,), 0.1), Tensor("int8", (4,), 0.05)
    Path("m.tflite").write_bytes(build(Graph([Op("RELU6", [x], [y])])))
    refused = cli("compile", "m.tflite", "-o", "c")
    assert refused.status == 2 and "--arithmetic default for the right result" in refused.err
    for arithmetic in ("default", "tflm"):
        assert cli("compile", "m.tflite", "--arithmetic", arithmetic, "-o", "c").status == 0


def test_it_does_not_claim_to_equal_a_library_that_gives_garbage(cli):
    x, stale = Tensor("int8", (1, 4), 0.1), Tensor("int8", (1, 2), 0.1)
    Path("m.tflite").write_bytes(build(Graph([Op("RELU", [x], [stale])])))
    found = cli("compile", "m.tflite", "-o", "c")
    assert "except as the warning says" in found.out and "op 0 (RELU)" in found.err


def test_a_golden_file_must_agree_in_the_targets_own_runtime(cli):
    arrays = dict(np.load(Path(__file__).with_name("golden_v1.npz")))
    arrays["litert_output0"], arrays["litert_checksums"] = (
        arrays[f"tflm_{name}"] for name in ("output0", "checksums")
    )
    np.savez("g.npz", **arrays | {"tflm_output0": ~arrays["tflm_output0"]})
    assert "recorded answers" in cli("compile", "digits_int8", "--golden", "g.npz", "-o", "c").err


def test_an_int16_table_with_no_formula_is_packed(cli):
    x, y = Tensor("int16", (72,), 1 / 512, 0), Tensor("int16", (72,), 1 / 1024, 0)
    Path("m.tflite").write_bytes(build(Graph([Op("RSQRT", [x], [y])])))
    every = np.arange(1, 32768, dtype=np.int16)[: 72 * 455].reshape(-1, 72)
    np.save("x.npy", every[0])
    assert cli("compile", "m.tflite", "x.npy", "-o", ".", "--json").json["constant_bytes"] < 20_000
    network, batch = motelite.load("m.tflite", "tflm", backend="numpy"), Batch()
    batch.add(0, "m.tflite", [[row] for row in every[::7]])
    Path("batch").mkdir()
    outputs = batch.run(SANITIZED, Path("batch"))[0]
    assert np.array_equal(np.array(outputs)[:, 0], network.run_batch(every[::7]))


@pytest.mark.parametrize("machine", [SANITIZED, MACHINES["clang-c++"]], ids=["c", "c++"])
def test_the_manuals_example_builds(cli, machine):
    page = (Path(__file__).parents[2] / "docs/deploy.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```c\n(.*?)```", page, re.DOTALL)
    cli("compile", "digits_int8", "-o", ".")
    main = "int main(void) { const float blank[64] = {0}; return score_of(0, blank) < 0; }\n"
    Path("main.c").write_text(example + main)
    standard = ["-std=c11"] if machine is SANITIZED else []
    assert machine.run(".", *standard, "main.c", "model.c") == ""
