"""ADD and SUB."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from tests.kernels.direct import INT8_PAIR, INT32_PAIR, PAIR, call, declared, quantized, refusals

test_refusal_names_the_cause = refusals(
    ("ADD", [PAIR], {}, "has 1 inputs"),
    ("ADD", [PAIR, None], {}, "left out"),
    ("ADD", [PAIR, INT32_PAIR], {}, "must have the type"),
    ("ADD", [PAIR, PAIR], {"outputs": declared("int32")}, "must have the type"),
    ("ADD", [PAIR, np.float32([1, 2, 3])], {}, "do not broadcast"),
    ("ADD", [INT8_PAIR, np.int8([1, 2])], {}, "no scale"),
    ("SUB", [INT8_PAIR, quantized([1, 2], scale=[1, 2])], {}, "one scale"),
    arithmetic="litert",
)


def test_unknown_activation_is_refused():
    with pytest.raises(OpError, match="TANH is not supported"):
        call("ADD", PAIR, PAIR, fused_activation_function="TANH")
