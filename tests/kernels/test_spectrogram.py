"""AudioSpectrogram and Mfcc."""

import numpy as np
import pytest

from motelite.schema.errors import LimitError, OpError
from tests.kernels.direct import call

MFCC = {"upper_frequency_limit": 4000, "filterbank_channel_count": 4, "dct_coefficient_count": 2}
SPECTRUM = np.ones((1, 1, 9), np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("AudioSpectrogram", [SPECTRUM[0]], {"stride": 1}, "window_size 0"),
        ("AudioSpectrogram", [SPECTRUM[0]], {"window_size": 2}, "stride 0"),
        ("Mfcc", [SPECTRUM, 4000], MFCC, "no range of audio"),
        ("Mfcc", [SPECTRUM, 8000], MFCC | {"dct_coefficient_count": 5}, "cannot give 5"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


def test_a_vast_result_is_refused_before_it_is_made():
    with pytest.raises(LimitError, match="tensor_bytes"):
        call("Mfcc", SPECTRUM, 8000, **MFCC | {"filterbank_channel_count": 2**40})
