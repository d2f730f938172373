"""Keras leaves a model's first dimension open. Each command must still see a row as a sample."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.builder import Graph, Op, Tensor, build, constant

ROWS = np.random.default_rng(0).integers(1, 100, (12, 3)) / 128


def save(make):
    for dtype, scale in ("int8", [1 / 128]), ("float32", []):

        def tensor(name, dtype=dtype, scale=scale):
            return Tensor(dtype, (1, 3), *scale, shape_signature=(-1, 3), name=name)

        Path(f"{dtype}.tflite").write_bytes(build(Graph(make(tensor))))
    np.save("x.npy", ROWS)


def relu(tensor):
    return [Op("RELU", [tensor("x")], [tensor("y")])]


def samples_compared(cli, *inputs):
    found = cli("compare", "int8.tflite", *inputs, "--against", "float32.tflite", "--json")
    return found.json["samples"]


def test_rows_are_samples_for_one_input_and_for_two(cli):
    save(relu)
    assert samples_compared(cli, "x.npy") == len(ROWS)
    save(lambda tensor: [Op("MAXIMUM", [tensor("a"), tensor("b")], [tensor("y")], {})])
    assert samples_compared(cli, "a=x.npy", "b=x.npy") == len(ROWS)


@pytest.mark.parametrize("flags", [[], ["--preprocess", "read.py:load"]])
def test_a_file_in_a_folder_may_hold_many(cli, flags):
    save(relu)
    Path("read.py").write_text("from numpy import load")
    for label in range(3):
        Path(f"data/{label}").mkdir(parents=True)
        np.save(f"data/{label}/a.npy", np.eye(3)[[label] * 4] / 2)
    assert "accuracy 100.00% (12 of 12)" in cli("eval", "int8.tflite", "data", *flags).out
    assert samples_compared(cli, "data", *flags) == 12


def test_one_sample_is_traced_or_compiled(cli):
    save(relu)
    assert cli("trace", "int8.tflite", "x.npy", "--window", 3, "-o", "t.npz").status == 0
    arrays = [each.tolist() for each in np.load("t.npz").values()]
    assert arrays.count([list(ROWS[3] * 128)]) == 2
    assert cli("compile", "int8.tflite", "x.npy", "-o", "c").status == 0


def test_time_steps_stay_together(cli):
    save(lambda tensor: [Op("REVERSE_V2", [tensor("x"), constant(np.int32([0]))], [tensor("y")])])
    assert samples_compared(cli, "x.npy") == 1
    assert cli("run", "float32.tflite", "x.npy", "-o", "y.npz").status == 0
    assert np.load("y.npz")["y"].tolist() == ROWS[::-1].tolist()


@pytest.mark.parametrize("shift", [1, -1, 5])
def test_so_do_steps_that_reach_ahead_or_far_back(cli, shift):
    def shifted(tensor):
        padded = Tensor(tensor("").type, (1, 3), *([1 / 128] * (tensor("").type == "int8")))
        pads, cut = [[max(shift, 0), max(-shift, 0)], [0, 0]], [max(-shift, 0), 0]
        ends = [constant(np.int32(x)) for x in (cut, [-shift, 3], [1, 1])]
        return [
            Op("PAD", [tensor("x"), constant(np.int32(pads))], [padded]),
            Op("STRIDED_SLICE", [padded, *ends], [tensor("y")], {"end_mask": int(shift < 0)}),
        ]

    save(shifted)
    assert samples_compared(cli, "x.npy") == 1


def test_dumps_of_a_whole_batch_are_compared(cli):
    save(relu)
    np.savez("dumps.npz", y=np.float32(ROWS))
    assert cli("compare", "float32.tflite", "x.npy", "--against", "dumps.npz").status == 0


def test_several_files_give_all_their_rows(cli):
    save(relu)
    np.save("more.npy", ROWS[:5])
    assert len(cli("run", "int8.tflite", "x.npy", "more.npy", "--json").json["samples"]) == 17


def test_rows_may_have_an_open_length(cli):
    x, y = (Tensor("float32", (1,), shape_signature=(-1,), name=name) for name in "xy")
    Path("wave.tflite").write_bytes(build(Graph([Op("NEG", [x], [y])])))
    np.save("x.npy", ROWS)
    assert cli("run", "wave.tflite", "x.npy", "-o", "y.npz").status == 0
    assert np.load("y.npz")["y"].tolist() == (-ROWS).tolist()
