"""FFTScale, called on arrays with no model."""

import numpy as np
import pytest

from motelite.kernels.kernel import Node
from motelite.kernels.signal.fft_scale import FFTScale
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import call_for, ones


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


@pytest.mark.parametrize(
    ("op", "options", "inputs", "output_types", "cause"),
    [
        ("FFTScale", {"scale": 0}, [ones("complex64", 2)], "complex64", "not zero"),
        ("FFTScale", {"scale": 1e39}, [ones("complex64", 2)], "complex64", "finite"),
        ("FFTScale", {}, [ones("complex128", 2)], "complex64", "must be complex64"),
    ],
)
def test_refusal_names_the_cause(op, options, inputs, output_types, cause):
    with pytest.raises(OpError, match=cause):
        call_for(op, options, inputs, *output_types.split())
