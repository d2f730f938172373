import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.interpreter import tools
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.schema.errors import InputError
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op
from tests.support.data import random_array, random_constant, random_scale

HOSTILE = '../*/ #error "x" /* ??/\n@0 é\\'
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")


def recorded(model, *inputs):
    return record(Run(motelite.load(model, "tflm", backend="numpy"), inputs))


def exported(recording, folder, format):
    written = tools.export_layers(recording, folder, format)
    return {name: (folder / name).read_bytes() for name in written.files}


@pytest.fixture(scope="module")
def two_layers():
    rng = np.random.RandomState(0)
    x = Tensor("int8", (1, 9, 6, 3), 0.05, -9, name=HOSTILE)
    y = Tensor("int8", (1, 5, 6, 4), 0.04, -20, name=HOSTILE)
    z = Tensor("int8", (5, 7), 0.1, 11, name=HOSTILE)
    scales = random_scale(rng, 0.001, 0.003, channels=4)
    filters = random_constant(rng, "int8", (4, 3, 2, 3), scales, low=-127)
    filter_bias = random_constant(rng, "int32", (4,), 0.05 * scales, low=-999, high=999)
    weights = random_constant(rng, "int8", (7, 24), 0.004, low=-127)
    bias = random_constant(rng, "int32", (7,), 0.00016, low=-999, high=999)
    window = {"stride_h": 2, "stride_w": 1, "dilation_w_factor": 3}
    ops = [
        Op(
            "CONV_2D",
            [x, filters, filter_bias],
            [y],
            window | {"fused_activation_function": "RELU6"},
        ),
        Op("FULLY_CONNECTED", [y, weights, bias], [z], {}),
    ]
    return recorded(build(Graph(ops)), random_array(rng, "int8", x.shape))


def compile_and_run(source, recording, folder):
    tools.export_layers(recording, folder, "c")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["gcc", *strict, "-I", folder, source, "-o", folder / "port.exe"], check=True)
    return subprocess.run([folder / "port.exe"], check=True, capture_output=True, text=True).stdout


@needs_gcc
def test_a_c_program_gets_the_golden_vectors_from_the_header_alone(two_layers, tmp_path):
    assert all(
        len(np.unique(tools.layer_parameters(two_layers, op)["output0"])) > 20 for op in (0, 1)
    )
    source = Path(__file__).with_name("export_check.c")
    assert compile_and_run(source, two_layers, tmp_path) == "120 of 120, 35 of 35\n"


@needs_gcc
@pytest.mark.parametrize(
    ("values", "holds"),
    [
        (np.int64([-(2**63), 5]), "x[0] == INT64_MIN && x[1] == 5"),
        (np.float32([np.nan, -np.inf, 0.1, 1e30]), "isnan(x[0]) && x[1] < -x[3] && x[2] == 0.1f"),
        (np.bool([True, False]), "x[0] && !x[1]"),
        (np.int8([]), "MODEL_OP0_OUTPUT0_LENGTH == 0"),
    ],
)
def test_awkward_values_are_valid_c(values, holds, tmp_path):
    x, y = (Tensor(values.dtype.name, values.shape) for _ in range(2))
    source = tmp_path / "check.c"
    main = f'int main(void) {{ return puts({holds} ? "yes" : "no") < 0; }}'
    source.write_text(
        f'#include <stdio.h>\n#include "model.h"\n#define x model_op0_output0\n{main}\n'
    )
    found = recorded(one_op("SQUEEZE", [x], [y], {}), values)
    assert compile_and_run(source, found, tmp_path) == "yes\n"


def test_json_states_the_signs_and_keeps_names(two_layers, tmp_path):
    content = json.loads(exported(two_layers, tmp_path, "json")["model.json"])
    first = content["layers"][0]
    assert (content["version"], content["arithmetic"]) == (1, "tflm")
    assert first["output_names"] == [HOSTILE]
    assert (first["input_offset"], first["output_offset"]) == (9, -20)
    assert (first["activation_min"], first["activation_max"]) == (-20, 127)
    assert (first["pad_before_width"], first["pad_after_width"]) == (1, 2)


def test_hex_files_hold_what_json_does_and_nothing_but_words_and_comments(two_layers, tmp_path):
    files = exported(two_layers, tmp_path, "hex")
    listed = json.loads(files.pop("model.json"))["layers"]
    whole = json.loads(exported(two_layers, tmp_path, "json")["model.json"])["layers"]
    for index, layer in zip(listed, whole, strict=True):
        for key in (key for key, value in layer.items() if isinstance(value, dict)):
            assert re.fullmatch(r"op\d_\w+\.hex", index[key]["file"])
            lines = files.pop(index[key]["file"]).decode("ascii").splitlines()
            words = [bytes.fromhex(line) for line in lines if not line.startswith("// ")]
            dtype = np.dtype(layer[key]["type"]).newbyteorder(">")
            assert [np.frombuffer(word, dtype).item() for word in words] == layer[key]["values"]
    assert not files


def test_a_table_is_indexed_by_the_inputs_bits():
    model = one_op("RELU", [Tensor("int8", (1,), 1.0, -3)], [Tensor("int8", (1,), 1.0, -3)])
    table = tools.layer_parameters(recorded(model, np.int8([0])), 0)["table"]
    assert table.tolist() == [*range(128), *[-3] * 126, -2, -1]


def tie(arithmetic):
    """5 / 4 is 1 in float64. Double rounding gives 2.5, then 3 / 2, then 2."""
    x, y = Tensor("int8", (1, 1), 1.0), Tensor("int8", (1, 1), 4.0)
    model = one_op("FULLY_CONNECTED", [x, constant(np.int8([[1]]), 1.0), None], [y], {})
    return tools.record_run(motelite.load(model, arithmetic), np.int8([[5]]))


def test_with_no_runtime_named_the_vectors_follow_from_the_multipliers(tmp_path):
    fields = tools.layer_parameters(tie("default"), 0)
    assert [fields[name].item() for name in ("multiplier", "shift", "output0")] == [2**30, -1, 2]
    tools.export_layers(tie("default"), tmp_path, "json")
    content = json.loads((tmp_path / "model.json").read_text())
    assert (content["arithmetic"], content["layers"][0]["output0"]["values"]) == ("tflm", [2])


@pytest.mark.parametrize("arithmetic", ["litert", "xnnpack"])
def test_an_op_that_requantizes_in_float_has_no_multiplier(arithmetic):
    fields = tools.layer_parameters(tie(arithmetic), 0)
    assert (fields["real_multiplier"].item(), fields["output0"].item()) == (0.25, 1)
    assert not {"multiplier", "shift"} & set(fields)


def test_a_name_must_be_an_identifier(tmp_path):
    with pytest.raises(InputError, match="must be a letter"):
        tools.export_layers(tie("tflm"), tmp_path, name="../x")
