import re
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools import summarize
from motelite.interpreter.tools.debugging import bench
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op

BRIEFLY = ("--duration", "0.001")


@pytest.fixture
def bench_of(cli, tmp_path):
    def run(model, *arguments):
        (tmp_path / "model.tflite").write_bytes(model)
        finished = cli("bench", "model.tflite", "--json", *BRIEFLY, *arguments)
        assert finished.status == 0, finished.err
        return finished.json

    return run


def dense():
    weights = constant(np.ones((5, 7), np.float32))
    x, y = Tensor("float32", (3, 7)), Tensor("float32", (3, 5))
    return one_op("FULLY_CONNECTED", [x, weights, None], [y], {})


def counting_loop():
    def number():
        return Tensor("int32", (1,))

    condition = Graph([Op("LESS", [number(), constant([5])], [Tensor("bool", (1,))])])
    body = Graph([Op("ADD", [number(), constant([1])], [number()], {})])
    options = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
    return build(Graph([Op("WHILE", [number()], [number()], options)]), condition, body)


def data_dependent():
    places = Tensor("int64", (1, 1))
    where = Op("WHERE", [Tensor("bool", (16,))], [places])
    return build(Graph([where, Op("CAST", [places], [Tensor("float32", (1, 1))])]))


def recurrent():
    weights, bias = constant(np.eye(2, dtype=np.float32)), constant([1.0, 1.0])
    state = Tensor("float32", (1, 2), is_variable=True)
    x, y = Tensor("float32", (1, 2)), Tensor("float32", (1, 2))
    return one_op("RNN", [x, weights, weights, bias, state], [y], {})


def test_text_has_latency_throughput_and_ops(cli):
    finished = cli("bench", "digits_int8", *BRIEFLY)
    assert finished.status == 0
    assert "random" in finished.err
    for word in ("load", "p50", "p99", "runs/s", "MACs", "routine", "CONV_2D", "total"):
        assert word in finished.out


def test_figures_agree_with_each_other(cli):
    report = cli("bench", "digits_int8", "--json", "--backend", "numpy", *BRIEFLY).json
    latency = report["latency_seconds"]
    assert list(latency) == ["min", "p50", "p90", "p99", "max"]
    assert list(latency.values()) == sorted(latency.values())
    assert latency["min"] <= 1 / report["runs_per_second"] <= latency["max"]
    assert sum(op["share"] for op in report["ops"]) == pytest.approx(1)
    assert sum(op["seconds"] for op in report["ops"]) <= latency["p50"] * (1 + 1e-9)
    assert [op["index"] for op in report["ops"]] == list(range(len(report["ops"])))


def test_a_numpy_op_has_its_macs_and_its_reason(bench_of):
    report = bench_of(dense(), "--backend", "numpy")
    (op,) = report["ops"]
    assert (op["name"], op["macs"]) == ("FULLY_CONNECTED", 3 * 7 * 5)
    assert (op["routine"], op["why_not_native"]) == (None, "the backend is numpy")
    assert report["instruction_set"] is None


def test_a_native_op_has_its_routine(bench_of):
    pytest.importorskip("llvmlite")
    report = bench_of(dense(), "--instruction-set", "Portable", "--threads", 2)
    (op,) = report["ops"]
    assert op["routine"]
    assert op["why_not_native"] is None
    assert (report["instruction_set"], report["threads"]) == ("portable", 2)


@pytest.mark.parametrize(
    ("model", "names"),
    [(counting_loop, ["WHILE"]), (data_dependent, ["WHERE", "CAST"]), (recurrent, ["RNN"])],
)
def test_every_op_is_listed_once(bench_of, model, names):
    ops = bench_of(model())["ops"]
    assert [op["name"] for op in ops] == names
    assert all(bool(op["routine"]) != bool(op["why_not_native"]) for op in ops)


def test_timing_ops_leaves_the_state_alone():
    network, x = motelite.load(recurrent()), np.zeros((1, 2), np.float32)
    bench.time_ops(network, [x], seconds=0, latency=1)
    assert network.run(x).tolist() == [[1, 1]]


def test_an_input_file_is_used(cli):
    np.save("x.npy", np.zeros(motelite.load("digits_float").inputs[0].shape, np.float32))
    finished = cli("bench", "digits_float", "x.npy", *BRIEFLY)
    assert finished.status == 0
    assert "x.npy" in finished.err


@pytest.mark.parametrize("duration", ["0", "-1", "nan", "inf", "soon"])
def test_a_bad_duration_is_refused(cli, duration):
    finished = cli("bench", "digits_int8", f"--duration={duration}")
    assert finished.status == 2
    assert re.search("--duration: (must be at least 0.001|invalid float)", finished.err)


def test_an_unknown_instruction_set_names_the_known_ones(cli):
    pytest.importorskip("llvmlite")
    finished = cli("bench", "digits_int8", "--instruction-set", "z80")
    assert finished.status == 2
    assert "portable" in finished.err


@pytest.mark.parametrize("target", ["cortex-m4", pytest.param("esp32-c3", marks=pytest.mark.slow)])
def test_a_target_gives_instructions_and_no_time(cli, target):
    finished = cli("bench", "digits_int8", "--target", target, "--json")
    if "apt install" in finished.err:
        pytest.skip(finished.err)
    counted, macs = finished.json, summarize("digits_int8").macs
    assert not any("second" in key for key in counted)
    assert macs / 2 < counted["instructions"] < 20 * macs  # No core here does over two in one.
    assert sum(op["instructions"] for op in counted["ops"]) == pytest.approx(
        counted["instructions"], rel=0.01
    )
    assert counted["code_bytes"] > 1000 and 32 < counted["stack_bytes"] < 1000


@pytest.mark.slow
def test_a_count_goes_past_32_bits(cli):
    counts = []
    for rows in 8, 256:
        x, y = (Tensor("float32", (1, rows, 64, 32)) for _ in range(2))
        weights = constant(np.random.default_rng(0).normal(size=(32, 1, 3, 32)).astype("f4"))
        options = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
        model = one_op("CONV_2D", [x, weights, constant([0.0] * 32)], [y], options)
        Path("conv.tflite").write_bytes(model)
        finished = cli("bench", "conv.tflite", "--target", "cortex-m0plus", "--json")
        if "apt install" in finished.err:
            pytest.skip(finished.err)
        counts.append(finished.json["instructions"])
    assert counts[1] > 2**32 and counts[1] == pytest.approx(32 * counts[0], rel=0.01)


def test_a_target_that_cannot_be_counted(cli, monkeypatch):
    assert "can be counted for" in cli("bench", "digits_int8", "--target", "esp32-s3").err
    monkeypatch.setenv("PATH", "")
    finished = cli("bench", "digits_int8", "--target", "cortex-m4")
    assert finished.status == 2 and "apt install gcc-arm-none-eabi" in finished.err
