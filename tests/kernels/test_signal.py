"""What the signal golden cases cannot show: refusals, skipped runs and direct calls."""

import numpy as np
import pytest

from motelite.kernels.kernel import starting_value
from motelite.kernels.node import Node
from motelite.kernels.registry import find_kernel
from motelite.kernels.signal.fft_scale import FFTScale
from motelite.schema.errors import OpError, RestSkippedError
from motelite.schema.tensor import Quantization, TensorSpec


def ones(type, *shape):
    return np.ones(shape, type)


def call(op, options, inputs, *output_types):
    kernel = find_kernel(op).with_options(options)
    return kernel(*inputs, outputs=[TensorSpec(type) for type in output_types])


def test_fft_scale_divides_rather_than_multiplying_by_a_reciprocal():
    parts = np.arange(1, 201, dtype=np.float32)
    quotients = (parts.astype(np.float64) / 49).astype(np.float32)
    assert np.any(parts * np.float32(1 / 49) != quotients)
    scaled = FFTScale(scale=49)(parts.view(np.complex64))
    np.testing.assert_array_equal(scaled.view(np.float32), quotients)


def test_fft_scale_finishes_an_inverse_fft_in_place():
    signal = np.complex64([1, 2j, -3, 4 - 1j])
    values = np.fft.fft(np.fft.fft(signal).conj()).astype(np.complex64)
    kernel, spec = FFTScale(scale=4, conjugate=True), TensorSpec("complex64", (4,))
    kernel.configure(Node((spec,), (spec,)))
    kernel.execute([values], [values])
    np.testing.assert_array_equal(values, signal)


def test_fft_scale_keeps_an_infinite_part_to_itself():
    scaled = FFTScale(scale=2, conjugate=True)(np.complex64([complex(np.inf, 6)]))
    assert scaled.view(np.float32).tolist() == [np.inf, -3]


def test_options_are_read_by_sorted_position():
    energies = call("SignalEnergy", {"b": 1, "a": 2}, [np.int16([1, 2, 3, 4, 5, 6])], "uint32")
    assert energies.tolist() == [0, 25, 0]


def test_a_bool_option_counts_as_a_number():
    assert call("SignalDelay", {"delay_length": True}, [np.int16([4, 5])], "int16").tolist() == [
        0,
        4,
    ]


@pytest.mark.parametrize(("type", "code"), [("float32", 0), ("int32", 2), ("int16", 7)])
def test_ffts_of_no_signals(type, code):
    options = {"T": code, "fft_length": 8}
    assert call("SignalRfft", options, [ones(type, 0, 8)], type).shape == (0, 10)
    assert call("SignalIrfft", options, [ones(type, 0, 10)], type).shape == (0, 8)


def test_a_float_fft_takes_lengths_that_crash_tflm():
    bins = call("SignalRfft", {"T": 0, "fft_length": 14}, [ones("float32", 14)], "float32")
    np.testing.assert_allclose(bins, [14] + [0] * 15, atol=1e-5)


@pytest.mark.parametrize(("options", "finished"), [({"cycles_max": 3}, [3, 6]), ({}, [2, 4, 6])])
def test_a_circular_buffer_stores_every_input_and_skips_the_rest_between_periods(options, finished):
    kernel = find_kernel("CIRCULAR_BUFFER").with_options(options)
    node = Node((TensorSpec("int8", (2, 1, 1, 1)),), (TensorSpec("int8", (2, 2, 1, 1)),))
    specs = [*kernel.configure(node), *(state.spec for state in kernel.state)]
    outputs = [starting_value(spec) for spec in specs]
    for run in range(1, 7):
        newest = np.int8([run, -run]).reshape(2, 1, 1, 1)
        if run in finished:
            kernel.execute([newest], outputs)
        else:
            with pytest.raises(RestSkippedError):
                kernel.execute([newest], outputs)
        assert outputs[0].ravel().tolist() == [run - 1, run, 1 - run, -run]


def test_a_variable_circular_buffer_starts_at_its_zero_point():
    buffer = TensorSpec("int8", (1, 3, 1, 1), Quantization(0.5, -7), is_variable=True)
    kernel = find_kernel("CIRCULAR_BUFFER").with_options({"cycles_max": 1})
    assert kernel(ones("int8", 1, 1, 1, 1), outputs=[buffer]).ravel().tolist() == [-7, -7, 1]


SAMPLES, CHANNELS = ones("int16", 8), ones("uint32", 4)
FRAMER = {"frame_size": 4, "frame_step": 2, "prefill": True}
STACKER = {"num_channels": 8, "stacker_left_context": 1, "stacker_right_context": 0}
BANK = [CHANNELS, SAMPLES, SAMPLES, np.int16([0, 2]), np.int16([0, 2])]
REFUSALS = [
    ("FFTScale", {"scale": 0}, [ones("complex64", 2)], "complex64", "not zero"),
    ("FFTScale", {"scale": 1e39}, [ones("complex64", 2)], "complex64", "finite"),
    ("FFTScale", {}, [ones("complex128", 2)], "complex64", "must be complex64"),
    ("REAL", {}, [ones("complex128", 2)], "float32", "must be float64"),
    ("RFFT2D", {}, [ones("float32", 4), np.int32([1, 4])], "complex64", "rank 2 or more"),
    ("RFFT2D", {}, [ones("float32", 2, 2), np.int32([2, 0])], "complex64", "must be positive"),
    ("CIRCULAR_BUFFER", {}, [SAMPLES], "int8", "must be int8"),
    ("SignalWindow", {}, [SAMPLES, SAMPLES], "int16", "needs the options shift"),
    ("SignalWindow", {"a": 1, "shift": 2}, [SAMPLES, SAMPLES], "int16", "where TFLM reads shift"),
    ("SignalWindow", {"shift": "two"}, [SAMPLES, SAMPLES], "int16", "type int"),
    ("SignalWindow", {"shift": 32}, [SAMPLES, SAMPLES], "int16", "outside 0 to 31"),
    ("SignalWindow", {"shift": 0}, [SAMPLES, SAMPLES[:3]], "int16", "whole windows"),
    ("SignalRfft", {"T": 2, "fft_length": 8}, [SAMPLES], "int16", "option T"),
    ("SignalRfft", {"T": 7, "fft_length": 4}, [SAMPLES], "int16", "longer than"),
    ("SignalRfft", {"T": 7, "fft_length": 9}, [SAMPLES], "int16", "must be even"),
    ("SignalRfft", {"T": 7, "fft_length": 14}, [SAMPLES], "int16", "prime factor"),
    ("SignalIrfft", {"T": 7, "fft_length": 8}, [SAMPLES], "int16", "10 values"),
    ("SignalEnergy", {"end_index": 5, "start_index": 0}, [SAMPLES], "uint32", "outside 0 to 4"),
    ("SignalFilterBank", {"num_channels": 1}, [*BANK, np.int16([2, 3])], "uint64", "reaches"),
    ("SignalFilterBank", {"num_channels": 2}, [*BANK, np.int16([2, 2])], "uint64", "at least 3"),
    ("SignalFilterBankSquareRoot", {}, [ones("uint64", 2), np.int32(-1)], "uint32", "shift is -1"),
    ("SignalPCAN", {"snr_shift": 6}, [CHANNELS, CHANNELS, SAMPLES], "uint32", "at least 125"),
    ("SignalDelay", {"delay_length": -1}, [SAMPLES], "int16", "delay_length is -1"),
    ("SignalFramer", FRAMER | {"frame_step": 3}, [SAMPLES], "int16 bool", "whole steps"),
    ("SignalFramer", FRAMER | {"frame_size": 1}, [SAMPLES], "int16 bool", "frame_size is 1"),
    ("SignalOverlapAdd", {"T": 7, "frame_step": 9}, [SAMPLES[None]], "int16", "outside 1 to 8"),
    ("SignalStacker", STACKER | {"stacker_step": 3}, [SAMPLES], "int16 bool", "outside 1 to 2"),
]


@pytest.mark.parametrize(("op", "options", "inputs", "output_types", "cause"), REFUSALS)
def test_refusals_name_the_cause(op, options, inputs, output_types, cause):
    with pytest.raises(OpError, match=cause):
        call(op, options, inputs, *output_types.split())
