"""The options and refusals of TFLM's Signal ops."""

import warnings

import numpy as np
import pytest

import motelite
from motelite.schema.errors import OpError
from tests.kernels.direct import (
    SAMPLES,
    call_for,
    ones,
)
from tests.support.builder import Tensor, one_op

CHANNELS = ones("uint32", 4)
FRAMER = {"frame_size": 4, "frame_step": 2, "prefill": True}
STACKER = {"num_channels": 8, "stacker_left_context": 1, "stacker_right_context": 0}
BANK = [CHANNELS, SAMPLES, SAMPLES, np.int16([0, 2]), np.int16([0, 2])]


def test_options_are_read_by_sorted_position():
    energies = call_for("SignalEnergy", {"b": 1, "a": 2}, [np.int16([1, 2, 3, 4, 5, 6])], "uint32")
    assert energies.tolist() == [0, 25, 0]


def test_a_bool_option_counts_as_a_number():
    delayed = call_for("SignalDelay", {"delay_length": True}, [np.int16([4, 5])], "int16")
    assert delayed.tolist() == [0, 4]


@pytest.mark.parametrize(
    ("op", "options", "inputs", "output_types", "cause"),
    [
        ("SignalWindow", {}, [SAMPLES, SAMPLES], "int16", "needs the options shift"),
        (
            "SignalWindow",
            {"a": 1, "shift": 2},
            [SAMPLES, SAMPLES],
            "int16",
            "where TFLM reads shift",
        ),
        ("SignalWindow", {"shift": "two"}, [SAMPLES, SAMPLES], "int16", "type int"),
        ("SignalWindow", {"shift": 32}, [SAMPLES, SAMPLES], "int16", "outside 0 to 31"),
        ("SignalWindow", {"shift": 0}, [SAMPLES, SAMPLES[:3]], "int16", "whole windows"),
        ("SignalEnergy", {"end_index": 5, "start_index": 0}, [SAMPLES], "uint32", "outside 0 to 4"),
        ("SignalFilterBank", {"num_channels": 1}, [*BANK, np.int16([2, 3])], "uint64", "reaches"),
        (
            "SignalFilterBank",
            {"num_channels": 2},
            [*BANK, np.int16([2, 2])],
            "uint64",
            "at least 3",
        ),
        (
            "SignalFilterBankSquareRoot",
            {},
            [ones("uint64", 2), np.int32(-1)],
            "uint32",
            "shift is -1",
        ),
        ("SignalPCAN", {"snr_shift": 6}, [CHANNELS, CHANNELS, SAMPLES], "uint32", "at least 125"),
        ("SignalDelay", {"delay_length": -1}, [SAMPLES], "int16", "delay_length is -1"),
        ("SignalFramer", FRAMER | {"frame_step": 3}, [SAMPLES], "int16 bool", "whole steps"),
        ("SignalFramer", FRAMER | {"frame_size": 1}, [SAMPLES], "int16 bool", "frame_size is 1"),
        ("SignalOverlapAdd", {"T": 7, "frame_step": 9}, [SAMPLES[None]], "int16", "outside 1 to 8"),
        ("SignalStacker", STACKER | {"stacker_step": 3}, [SAMPLES], "int16 bool", "outside 1 to 2"),
    ],
)
def test_refusal_names_the_cause(op, options, inputs, output_types, cause):
    with pytest.raises(OpError, match=cause):
        call_for(op, options, inputs, *output_types.split())


@pytest.mark.parametrize("backend", ["numpy", "auto"])
def test_a_clipped_sample_leaves_no_headroom_unless_a_runtime_is_named(backend):
    outputs = [Tensor("int16", (3,)), Tensor("int32")]
    model = one_op("SignalFftAutoScale", [Tensor("int16", (3,))], outputs)
    samples = np.int16([20000, -32768, 5])
    with warnings.catch_warnings(action="error"):
        scaled, bits = motelite.load(model, backend=backend).run(samples)
    assert (scaled.tolist(), bits) == (samples.tolist(), 0)
    with pytest.warns(UserWarning, match="peak overflows"):
        assert motelite.load(model, "tflm", backend=backend).run(samples)[1] == 12
