"""The Fourier transforms, and the parts of their complex results."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from tests.kernels.direct import SAMPLES, call_for, ones


@pytest.mark.parametrize(("type", "code"), [("float32", 0), ("int32", 2), ("int16", 7)])
def test_ffts_of_no_signals(type, code):
    options = {"T": code, "fft_length": 8}
    assert call_for("SignalRfft", options, [ones(type, 0, 8)], type).shape == (0, 10)
    assert call_for("SignalIrfft", options, [ones(type, 0, 10)], type).shape == (0, 8)


def test_a_float_fft_takes_lengths_that_crash_tflm():
    bins = call_for("SignalRfft", {"T": 0, "fft_length": 14}, [ones("float32", 14)], "float32")
    np.testing.assert_allclose(bins, [14] + [0] * 15, atol=1e-5)


@pytest.mark.parametrize(
    ("op", "options", "inputs", "output_types", "cause"),
    [
        ("REAL", {}, [ones("complex128", 2)], "float32", "must be float64"),
        ("RFFT2D", {}, [ones("float32", 4), np.int32([1, 4])], "complex64", "rank 2 or more"),
        ("RFFT2D", {}, [ones("float32", 2, 2), np.int32([2, 0])], "complex64", "must be positive"),
        ("SignalRfft", {"T": 2, "fft_length": 8}, [SAMPLES], "int16", "option T"),
        ("SignalRfft", {"T": 7, "fft_length": 4}, [SAMPLES], "int16", "longer than"),
        ("SignalRfft", {"T": 7, "fft_length": 9}, [SAMPLES], "int16", "must be even"),
        ("SignalRfft", {"T": 7, "fft_length": 14}, [SAMPLES], "int16", "prime factor"),
        ("SignalIrfft", {"T": 7, "fft_length": 8}, [SAMPLES], "int16", "10 values"),
    ],
)
def test_refusal_names_the_cause(op, options, inputs, output_types, cause):
    with pytest.raises(OpError, match=cause):
        call_for(op, options, inputs, *output_types.split())
