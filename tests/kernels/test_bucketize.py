"""BUCKETIZE."""

import pytest

from motelite.schema.errors import OpError
from tests.kernels.direct import INTEGERS, ROW, call


def test_boundaries_must_be_sorted():
    with pytest.raises(OpError, match="sorted"):
        call("BUCKETIZE", ROW, boundaries=(2.0, 1.0), outputs=INTEGERS)
