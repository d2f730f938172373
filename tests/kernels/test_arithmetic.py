"""An arithmetic is a table: changing it changes the integers, and no kernel needs to know."""

import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import motelite
from motelite import Quantization, TensorSpec
from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.registry import find_kernel
from motelite.kernels.runtimes.arithmetic import KernelVariant, Precision, rule
from motelite.kernels.runtimes.tflm import TFLM
from tests.kernels.exact import round_twice, ties_up

VALUES = np.arange(-128, 128, dtype=np.int8)


def with_row(rounding, precision=Precision.FLOAT64, **where):
    row = rule(rounding, precision, **where)
    return replace(TFLM, name="changed", requantization_rules=(row, *TFLM.requantization_rules))


def quartered(op, arithmetic, *others):
    """Every int8, by an op that only has to requantize it by 1/4."""
    x, output = TensorSpec.of(VALUES, Quantization(1.0)), TensorSpec("int8", (), Quantization(4.0))
    return find_kernel(op)(x, *others, outputs=[output], arithmetic=arithmetic).tolist()


ONE = TensorSpec.of(np.int8([1]), Quantization(1.0))


@pytest.mark.parametrize(("op", "others"), [("QUANTIZE", []), ("MUL", [ONE]), ("PRELU", [ONE])])
def test_a_row_changes_the_ops_that_it_covers_and_no_others(op, others):
    once = [ties_up(Fraction(x, 4)) for x in VALUES.tolist()]
    twice = [round_twice(x, 2**30, -1) for x in VALUES.tolist()]
    assert quartered(op, with_row(Rounding.SINGLE, op=op, input="int8"), *others) == once
    assert quartered(op, with_row(Rounding.SINGLE, op=op, input="int16"), *others) == twice
    assert quartered(op, with_row(Rounding.SINGLE, op=("ADD", "SUB")), *others) == twice


def test_each_precision_forms_the_multiplier_in_its_own_floats():
    first, second, output = np.float32([0.0137, 0.0029, 0.071])
    expected = {
        Precision.FLOAT64: float(first) * float(second) / float(output),
        Precision.FLOAT32: float(first * second / output),
        Precision.ROUNDED: float(np.float32(float(first) * float(second) / float(output))),
        Precision.FLOAT32_PRODUCT: float(first * second) / float(output),
    }
    spec = TensorSpec("int8", (), Quantization(output))
    assert len(set(expected.values())) > 2
    for precision, real in expected.items():
        arithmetic = with_row(Rounding.DOUBLE, precision)
        stage = arithmetic.requantization(
            KernelVariant("MUL", "int8"), [float(first), second], spec
        )
        assert stage.real.tolist() == [real]


def test_no_rule_is_a_default():
    with pytest.raises(
        motelite.OpError, match="bare arithmetic has no requantization for QUANTIZE"
    ):
        quartered("QUANTIZE", replace(TFLM, name="bare", requantization_rules=()))


def test_a_network_takes_an_arithmetic_as_a_value():
    x = np.full((1, 8, 8, 1), -126, np.int16)
    arithmetic = with_row(Rounding.FLOAT64, op="FULLY_CONNECTED")
    network = pickle.loads(pickle.dumps(motelite.load("digits_int16", arithmetic=arithmetic)))
    assert network.trace(x)[15][0, 1] == 4183  # LiteRT's value; TFLM has 4182
