import json
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools.debugging.compare.saved import read_saved
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.interpreter.tools.debugging.trace import Usage, usage_of, write_trace
from motelite.schema.errors import InputError
from tests.support.builder import Tensor, constant, one_op

# Written by the first release from `recorded()`. Never write it again: every release must open it.
VERSION_1 = Path(__file__).with_name("trace_v1.npz")


def recorded(output_scale=1.0, names=("x", "sums")):
    """The accumulators are 300, -200, 10 and 1000."""
    x = Tensor("int8", (1, 2), 1.0, name=names[0])
    weights = constant(np.int8([[30, 0], [0, -10], [1, 0], [100, 0]]), 1.0)
    y = Tensor("int8", (1, 4), output_scale, name=names[1])
    network = motelite.load(one_op("FULLY_CONNECTED", [x, weights, None], [y], {}), backend="numpy")
    return record(Run(network, [np.int8([[10, 20]])]))


def test_saturation_and_headroom():
    assert usage_of(recorded().activations[2]) == Usage(-128, 127, 0.25, 0.5, 32, 32 - 11)


def test_a_version_1_trace_opens():
    ours = recorded()
    saved = read_saved(VERSION_1, ours.run.network)
    assert saved.inputs()[0].tolist() == [[10, 20]]
    assert saved.values(ours)[2].tolist() == [[127, -128, 10, 127]]


def test_hostile_and_repeated_names_give_plain_keys(tmp_path):
    name = "../../file\0\n.npy"
    write_trace(recorded(names=(name, name)), tmp_path / "layers.npz")
    with np.load(tmp_path / "layers.npz") as layers:
        assert layers.files == ["motelite_trace", "t0_file_npy", "t2_file_npy"]
        assert layers["t2_file_npy"].tolist() == [[127, -128, 10, 127]]
        assert json.loads(str(layers["motelite_trace"]))["tensors"][1]["name"] == name


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ('{"version": 2}', "has version 2"),
        ('{"version": 1, "tensors": [3]}', "damaged"),
        ("[", "damaged"),
    ],
)
def test_a_header_that_cannot_be_read(tmp_path, header, cause):
    np.savez(tmp_path / "layers.npz", motelite_trace=header)
    with pytest.raises(InputError, match=rf"layers\.npz: .*{cause}"):
        read_saved(tmp_path / "layers.npz", recorded().run.network)


def test_a_trace_of_another_model_is_refused():
    with pytest.raises(InputError, match="another model, whose tensor t2_sums"):
        read_saved(VERSION_1, recorded(output_scale=2.0).run.network)
