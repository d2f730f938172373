import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from motelite.interpreter.tools.device import TARGETS
from tests.support.builder import Graph, Op, Tensor, build, one_op
from tests.tools import fit_models as models
from tests.tools.fit_models import floats


@pytest.fixture
def model(cli):
    path = Path("chain.tflite")
    path.write_bytes(models.wasteful_chain(name="$\\unknown{$ <b>\x01\u97f3"))
    return path


def test_table(cli, model):
    finished = cli("arena", model, "--target", "tflm")
    assert (finished.status, finished.err) == (0, "")
    assert finished.out.splitlines()[1].split()[:2] == ["activations", "512"]
    assert "64-bit pointers" in finished.out
    assert "op 2 (FULLY_CONNECTED)" in finished.out


def test_write(cli, model):
    assert "from 512 to 384 bytes" in cli("arena", model, "--write", "planned.tflite").out
    report = cli("arena", "planned.tflite", "--write", "again.tflite", "--json").json
    assert (report["activation_bytes"], report["has_offline_plan"]) == (384, True)
    assert report["planned"]["activation_bytes"] == 384
    assert Path("again.tflite").read_bytes() == Path("planned.tflite").read_bytes()


def test_the_model_is_never_replaced(cli, model):
    before = model.read_bytes()
    assert cli("arena", model, "--write", model).status == 2
    assert model.read_bytes() == before


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_stay_text_in_the_plot(cli, model):
    pytest.importorskip("matplotlib")
    assert cli("arena", model, "--plot", "plot.SVG").status == 0
    ElementTree.parse("plot.SVG")
    assert r"unknown{$ &lt;b&gt;\x01\u97f3" in Path("plot.SVG").read_text(encoding="utf-8")


@pytest.mark.parametrize("plot", ["plot.txt", "missing/plot.png", "planned.tflite"])
def test_a_bad_plot_name_writes_nothing(cli, model, plot):
    assert cli("arena", model, "--write", "planned.tflite", "--plot", plot).status == 2
    assert list(Path().iterdir()) == [model]


def test_without_matplotlib(cli, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    finished = cli("arena", model, "--plot", "plot.png")
    assert (finished.status, "[plots]" in finished.err) == (2, True)


def test_with_no_target_each_has_a_row(cli):
    Path("m.tflite").write_bytes(models.convolutions())
    rows = {line.split()[0]: line for line in cli("arena", "m.tflite").out.splitlines()}
    report = cli("arena", "m.tflite", "--json").json
    assert report["sufficient_bytes"] == report["targets"]["tflm"]["sufficient_bytes"]
    for target in TARGETS.keys() - {"cortex-m0plus"}:
        size = cli("arena", "m.tflite", "--target", target, "--json").json["sufficient_bytes"]
        assert rows[target].endswith(f" {size:,}")
        assert report["targets"][target]["sufficient_bytes"] == size


def test_a_model_that_only_some_targets_run(cli):
    x = Tensor("int8", (3,), 0.5)
    y = Tensor("int8", (3,), 1 / 256, -128)
    Path("m.tflite").write_bytes(one_op("SOFTMAX", [x], [y], {"beta": 1.0}))
    finished = cli("arena", "m.tflite")
    failing = [line.split()[0] for line in finished.out.splitlines() if "cannot run" in line]
    assert (finished.status, failing) == (0, ["esp32", "esp32-c3", "esp32-s3"])
    assert cli("arena", "m.tflite", "--target", "esp32").status == 1


@pytest.mark.parametrize("options", [[], ["--target", "tflm"]])
def test_a_model_that_tflm_cannot_run_fails(cli, options):
    Path("gelu.tflite").write_bytes(one_op("GELU", [floats(4)], [floats(4)], {}))
    finished = cli("arena", "gelu.tflite", *options)
    assert (finished.status, "op 0 (GELU) has no kernel" in finished.err) == (1, True)


def test_an_overlapping_plan_warns_in_json_too(cli):
    Path("shared.tflite").write_bytes(models.chain(4, 8, metadata=models.offline_plan(0, -1, 0)))
    finished = cli("arena", "shared.tflite", "--json", "--quiet")
    (warning,) = finished.json["warnings"]
    assert "overlaps" in warning and finished.err == f"warning: {warning}\n"


def test_tflms_figures_are_not_guessed_for_a_core_that_was_not_measured(cli):
    finished = cli("arena", "digits_int8", "--target", "cortex-m0plus")
    assert finished.status == 2 and "not known" in finished.err


def test_velas_shared_scratch_is_no_overlap(cli):
    x, y, scratch = (Tensor("uint8", (size,)) for size in (64, 64, 256))
    graph = Graph([Op("ethos-u", [scratch, x], [y], b"")], inputs=[x])
    plan = np.int32([0, 0, 3, 0, 0, 128]).tobytes()
    Path("m.tflite").write_bytes(build(graph, metadata={"OfflineMemoryAllocation": plan}))
    finished = cli("arena", "m.tflite", "--target", "cortex-m55")
    assert "activations" in finished.out and "overlaps" not in finished.err
