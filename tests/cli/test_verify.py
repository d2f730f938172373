"""`verify` passes on what agrees, and fails when the model, a kernel or the runtime is broken."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools import assert_golden
from motelite.interpreter.tools.golden import runtimes
from motelite.models import model_path, sample_path
from tests.support import oracles
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op

GOLDEN = Path(__file__).with_name("golden_v1.npz")  # The real runtimes answered for digits_int8.
EXAMPLE = Path(__file__).parents[2] / "examples" / "golden_test"
needs_runtimes = pytest.mark.skipif(not oracles.has_avx2(), reason="needs the real runtimes")

FAKE_RUNTIME = """
import os, time
import numpy as np
OpResolverType = {{"BUILTIN_REF": 2}}
class Interpreter:
    def __init__(self, **options): print("noise on stdout")
    def allocate_tensors(self): pass
    def get_input_details(self): return [{{"index": 0, "shape": (3,)}}]
    def get_output_details(self): return [{{"index": 1}}]
    def set_tensor(self, index, x): self.x = x
    def invoke(self): {invoke}
    def get_tensor(self, index): return self.y
"""


@pytest.fixture
def fake_litert(tmp_path, monkeypatch):
    """Installs a LiteRT whose `invoke` is the given line, and writes abs.tflite."""
    (tmp_path / "abs.tflite").write_bytes(
        one_op("ABS", [Tensor("float32", (3,))], [Tensor("float32", (3,))])
    )

    def install(invoke):
        (tmp_path / "fake_litert.py").write_text(FAKE_RUNTIME.format(invoke=invoke))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setattr(runtimes, "MODULES", {"fake_litert": ("litert",)})

    return install


@pytest.mark.parametrize(
    ("invoke", "status", "said"),
    [
        ("self.y = np.abs(self.x)", 0, "passed; the outputs and 1 layer agree on 8 samples"),
        ("self.y = self.x", 1, "First difference: op 0 ABS"),
        ("self.y = np.abs(self.x) + (self.x == 1).all()", 1, "first on sample 6"),
        ("self.y = np.zeros(2, 'f4')", 1, "differs on 8 of 8 samples"),
        ("os._exit(139)", 1, "failed, by the runtime's doing: it crashed"),
        ("time.sleep(60)", 1, "failed, by the runtime's doing: it hung on sample 0"),
        ("raise RuntimeError('no such op')", 1, "no such op\nNo runtime ran the model"),
        ("self.y = np.abs(self.x); assert self.x.any()", 1, "raised an error on sample 7"),
    ],
)
def test_the_verdict_follows_the_runtime(cli, fake_litert, invoke, status, said):
    fake_litert(invoke)
    finished = cli("verify", "abs.tflite", "--timeout", 2 if "sleep" in invoke else 60)
    assert (finished.status, said in finished.out) == (status, True), finished.out


def test_a_failed_check_keeps_the_golden_file(cli, fake_litert):
    fake_litert("self.y = np.abs(self.x)")
    assert cli("verify", "abs.tflite", "--save", "g.npz").status == 0
    before = Path("g.npz").read_bytes()
    fake_litert("self.y = self.x")
    assert cli("verify", "abs.tflite", "--save", "g.npz").status == 1
    assert Path("g.npz").read_bytes() == before


def test_with_no_runtime_it_says_what_to_install_and_can_still_replay(cli, monkeypatch):
    monkeypatch.setattr(runtimes, "MODULES", {"no_such_runtime": ("litert",)})
    finished = cli("verify", "digits_int8")
    assert finished.status == 2 and "pip install ai-edge-litert" in finished.err
    replayed = cli("verify", "digits_int8", "--golden", GOLDEN, "--json").json
    assert replayed["passed"] and not replayed["model_changed"]
    assert [each["runtime"] for each in replayed["runtimes"]] == ["litert", "xnnpack", "tflm"]


def with_a_changed_weight(op):
    content = bytearray(model_path("digits_int8").read_bytes())
    graph = motelite.load("digits_int8").model.main
    content[content.index(graph.tensors[graph.operators[op].inputs[1]].value.tobytes())] ^= 0x40
    Path("changed.tflite").write_bytes(content)
    return "changed.tflite"


@pytest.mark.parametrize("op", [0, 6])
def test_a_changed_weight_fails_the_replay(cli, op):
    finished = cli("verify", with_a_changed_weight(op), "--golden", GOLDEN, "--runtime", "tflm")
    assert finished.status == 1 and finished.out.startswith("The model has changed")
    assert f"First difference: op {op} " in finished.out


def test_a_tolerance_in_lsbs(cli):
    arguments = ["verify", with_a_changed_weight(0), "--golden", GOLDEN, "--runtime", "tflm"]
    ((_, largest),) = cli(*arguments, "--json").json["runtimes"][0]["moved"].values()
    assert [cli(*arguments, "--lsb", n).status for n in (largest - 1, largest)] == [1, 0]
    assert "the outputs agree" in cli(*arguments, "--lsb", largest).out


@needs_runtimes
def test_a_model_whose_scales_changed_is_compared_in_its_own_lsbs(cli):
    for name, scale in ("old", 0.5), ("new", 0.25):
        x, y = Tensor("int8", (4,), scale, 0), Tensor("int8", (4,), scale, 0)
        Path(f"{name}.tflite").write_bytes(one_op("RELU", [x], [y]))
    np.save("x.npy", np.float32([[-3, 0.5, 2, 7]]))
    assert cli("verify", "old.tflite", "x.npy", "--save", "g.npz").status == 0
    assert cli("verify", "new.tflite", "--golden", "g.npz").status == 0


@needs_runtimes
def test_an_answer_that_the_new_scale_cannot_hold_has_moved(cli):
    for name, scale in ("old", 0.5), ("new", 0.01):
        x, y = Tensor("int8", (2,), 0.5, 0), Tensor("int8", (2,), scale, 0)
        Path(f"{name}.tflite").write_bytes(one_op("RELU", [x], [y]))
    np.save("x.npy", np.float32([[1, 7]]))
    cli("verify", "old.tflite", "x.npy", "--save", "g.npz")
    finished = cli("verify", "new.tflite", "--golden", "g.npz", "--lsb", 1)
    assert finished.status == 1 and f"by up to {700 - 127}\n" in finished.out


@needs_runtimes
def test_saving_loses_neither_a_dataset_nor_a_runtimes_answers(cli):
    np.savez("data.npz", x=[1])
    Path("g.npz").write_bytes(GOLDEN.read_bytes())
    for name, said in ("data.npz", "not a golden file"), ("g.npz", "litert would be lost"):
        before = Path(name).read_bytes()
        assert said in cli("verify", "digits_int8", "--runtime", "tflm", "--save", name).err
        assert Path(name).read_bytes() == before
    assert cli("verify", "digits_int8", "--save", "g.npz").status == 0


@pytest.mark.parametrize(
    ("change", "said"),
    [({"version": 2}, "version 2"), ({"inputs": None}, "damaged"), ({"inputs": []}, "changed its")],
)
def test_a_golden_file_that_cannot_be_replayed(cli, change, said):
    arrays = dict(np.load(GOLDEN))
    header = json.loads(str(arrays["motelite_golden"])) | change
    np.savez("g.npz", **arrays | {"motelite_golden": np.array(json.dumps(header))})
    finished = cli("verify", "digits_int8", "--golden", "g.npz")
    assert finished.status == 2 and "g.npz" in finished.err and said in finished.err


@needs_runtimes
def test_every_sample_of_a_dataset_is_verified_and_saved(cli):
    x = np.random.default_rng(0).uniform(0, 1, (30, 8, 8, 1))
    np.savez("data.npz", x=x, y=np.arange(30) % 10)
    live = cli("verify", "digits_int8", "data.npz", "--save", "g.npz", "--json").json
    assert [(each["status"], each["samples"]) for each in live["runtimes"]] == [("passed", 30)] * 3
    saved = np.load("g.npz")
    feeds = [[sample] for sample in saved["input0"]]
    expected = oracles.run("tflm", model_path("digits_int8").read_bytes(), feeds).outputs
    assert np.array_equal(saved["tflm_output0"], np.array(expected)[:, 0])
    assert cli("verify", "digits_int8", "data.npz", "--save", "data.npz").status == 2


@needs_runtimes
@pytest.mark.parametrize(("flag", "last"), [("--keep-state", 6), ("--reset-state", 3)])
def test_state_lasts_as_the_flag_says(cli, flag, last):
    handle, (x, old, new) = Tensor("resource"), (Tensor("float32", (1, 2)) for _ in range(3))
    start = Tensor("resource")
    variable = {"shared_name": "total", "container": ""}
    main = [
        Op("CALL_ONCE", [], [], {"init_subgraph_index": 1}),
        Op("VAR_HANDLE", [], [handle], variable),
        Op("READ_VARIABLE", [handle], [old]),
        Op("ADD", [x, old], [new], {}),
        Op("ASSIGN_VARIABLE", [handle, new], []),
    ]
    zeros = constant(np.zeros((1, 2), np.float32))
    init = [Op("VAR_HANDLE", [], [start], variable), Op("ASSIGN_VARIABLE", [start, zeros], [])]
    Path("sum.tflite").write_bytes(build(Graph(main, outputs=[new]), Graph(init)))
    np.save("x.npy", np.float32([[1, 1], [2, 2], [3, 3]]))
    assert cli("verify", "sum.tflite", "x.npy").status == 2
    assert cli("verify", "sum.tflite", "x.npy", flag, "--save", "g.npz").status == 0
    assert np.load("g.npz")["litert_output0"][-1].tolist() == [[last, last]]
    assert cli("verify", "sum.tflite", "--golden", "g.npz").status == 0
    is_stream = flag == "--keep-state"
    assert_golden("g.npz", "sum.tflite", "x.npy", keep_state=is_stream)
    for changed in {"inputs": "x.npy", "keep_state": not is_stream}, {}:
        with pytest.raises(AssertionError, match="inputs are not those of"):
            assert_golden("g.npz", "sum.tflite", **changed)
    assert cli("compile", "sum.tflite", "--golden", "g.npz", "-o", "c").status == 0
    assert "RANDOM_RUNS = 32, RUNS = 36" in Path("c/model_test.c").read_text()


@needs_runtimes
def test_a_runtime_that_refuses_the_model_fails_it_only_if_it_was_named(cli):
    x, y = Tensor("float32", (2,)), Tensor("float32", (4,))
    Path("tile.tflite").write_bytes(one_op("TILE", [x, constant([2])], [y]))
    assert cli("verify", "tile.tflite").status == 0
    assert cli("verify", "tile.tflite", "--runtime", "tflm", "--runtime", "litert").status == 1


class OffByOneReshape(motelite.Kernel):
    def configure(self, node):
        return [node.output]

    def execute(self, inputs, outputs):
        outputs[0][...] = inputs[0].reshape(outputs[0].shape)
        outputs[0].flat[0] ^= 1


@pytest.mark.parametrize("update", [False, pytest.param(True, marks=needs_runtimes)])
def test_a_broken_kernel_fails_with_the_table_of_layers(tmp_path, update):
    network = motelite.load("digits_int8", kernels={"RESHAPE": OffByOneReshape})
    path = tmp_path / "g.npz" if update else GOLDEN
    with pytest.raises(AssertionError, match=r"(?s)RESHAPE .* starts here.*in place of your own"):
        assert_golden(path, network, runtime="tflm", update=update)
    assert not update or not path.exists()


def test_a_kernel_that_would_not_run_is_not_tested():
    network = motelite.load("digits_int8", kernels={"Reshape": OffByOneReshape})
    with pytest.raises(motelite.InputError, match="no Reshape"):
        assert_golden(GOLDEN, network)


def test_a_golden_test_needs_its_file_and_its_inputs(tmp_path):
    with pytest.raises(AssertionError, match="pytest --update-golden"):
        assert_golden(tmp_path / "none.npz", "digits_int8")
    with pytest.raises(AssertionError, match="inputs are not those of"):
        assert_golden(GOLDEN, "digits_int8", sample_path("digits_int8"))


def test_the_example_project_passes():
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLE]
    assert "2 passed" in subprocess.run(command, capture_output=True, text=True).stdout


def test_the_plugin_imports_nothing_heavy():
    code = "import sys, motelite.pytest_plugin; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
