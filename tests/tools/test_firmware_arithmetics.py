"""`cmsis-nn` and `esp-nn` against firmware in qemu, on the golden cases where that is not `tflm`.

The recording has each case's first output, for every feed. docs/deploy.md gives the versions.
"""

from pathlib import Path

import numpy as np
import pytest

import motelite
from tests.golden import recording
from tests.golden.case import BACKENDS

with np.load(Path(__file__).parent / "recorded" / "firmware_outputs.npz") as archive:
    PRINTED = dict(archive)


def first_outputs(name, backend):
    arithmetic, _, path = name.partition(" ")
    module, _, id = path.partition("/")
    case = recording.current_cases(module)[id]
    network = motelite.load(case.model, arithmetic, backend=backend)
    results = (network.run(*feed) for feed in case.feeds)
    return [(each[0] if isinstance(each, tuple) else each).ravel().tolist() for each in results]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", PRINTED)
def test_what_the_firmware_printed(name, backend):
    if backend == "native":
        pytest.importorskip("llvmlite")
    assert first_outputs(name, backend) == PRINTED[name].tolist()


@pytest.mark.parametrize(
    ("case", "warning"),
    [
        ("recurrent_lstm_integer/no-intermediates", "state"),
        ("recurrent_rnn_svdf/svdf-int8-state0", "wrap"),
        ("recurrent_rnn_svdf/svdf-int16-state-zero-point", "ignores the zero point"),
        ("linear_convolution/transposed-int8-int8-int32-channels-1", "fused RELU"),
    ],
)
def test_a_rule_that_would_surprise_warns(case, warning):
    with pytest.warns(UserWarning, match=rf"op \d+ \(\w+\): .*{warning}"):
        first_outputs(f"cmsis-nn {case}", "numpy")
