"""Keeps a sample of many similar tests in `make test`, and leaves the rest to `make test-all`."""

import pytest


def sampled(cases, one_in):
    """Parameters for `pytest.mark.parametrize`, of which all but one in so many are slow."""
    return [
        pytest.param(*case, marks=pytest.mark.slow if number % one_in else ())
        for number, case in enumerate(cases)
    ]
