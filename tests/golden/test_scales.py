"""Never a silent difference: a sample of the sweep in scales.py, and the oddities that it found."""

import warnings

import numpy as np
import pytest

import motelite
from tests.golden import recording, scales
from tests.golden.case import ARITHMETICS, BACKENDS
from tests.golden.scaled_ops import FORMS
from tests.support import oracles
from tests.support.builder import Tensor, one_op


@pytest.mark.skipif(not oracles.installed(), reason="needs LiteRT and TFLM")
@pytest.mark.parametrize("runtime", scales.RUNTIMES)
def test_a_sample_of_the_sweep(runtime):
    if runtime == "xnnpack" and not oracles.has_avx2():
        pytest.skip("needs AVX2")
    verdicts = {}
    for name in FORMS:
        title, model, feed = scales.draw(name, seed=scales.RUNTIMES.index(runtime))
        verdicts[title], _ = scales.judge(model, feed, runtime, "numpy")
    assert [title for title, verdict in verdicts.items() if verdict == scales.SILENT] == []
    assert list(verdicts.values()).count("equal") > len(FORMS) // 3


def unary(op, type, input_scale, output_scale):
    return one_op(op, [Tensor(type, (4,), input_scale)], [Tensor(type, (4,), output_scale)])


# Each list of outputs is what the wheels gave. TFLM has no int16 EXP.
ODDITIES = [
    ("LOGISTIC", "int16", (16.9, 2**-15), [100, 15000, -15000, -100], [32767, 1, 32767, 1]),
    ("TANH", "int16", (5.4, 2**-15), [1, 32767, -32768, -1], [32767, -32767, 32767, -32767]),
    ("HARD_SWISH", "int8", (2**-10, 4.0), [-128, -1, 0, 127], [-1, -1, 1, 1]),
    ("EXP", "int16", (2**-7, 1.0), [0, 640, 2560, 32000], [1, 132, 32767, 0]),
]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize(("op", "type", "both_scales", "inputs", "outputs"), ODDITIES)
def test_an_absurd_result_is_given_with_a_warning(
    op, type, both_scales, inputs, outputs, arithmetic, backend
):
    if backend == "native":
        pytest.importorskip("llvmlite")
    with pytest.warns(UserWarning, match=rf"op 0 \({op}\): "):
        network = motelite.load(unary(op, type, *both_scales), arithmetic, backend=backend)
    assert network.run(np.array(inputs, type)).tolist() == outputs


def test_nothing_wraps_just_below_sixteen_thirds():
    with warnings.catch_warnings(action="error"):
        network = motelite.load(unary("LOGISTIC", "int16", 5.333, 2**-15), backend="numpy")
    assert network.run(np.int16([32767, -32768, 0, 9])).tolist() == [32767, 1, 16384, 32767]


def garbage_in(module):
    """TFLM's arena cannot follow control flow to another shape, which `inspect` reports."""
    for case in recording.current_cases(module).values():
        is_borrowed = case.id.startswith("step-")  # TFLM has no LSTM of one step
        if module != "control" and not is_borrowed:
            yield from ((case, name) for name in case.garbage if name in ARITHMETICS)


@pytest.mark.parametrize("module", recording.selected_modules())
def test_every_form_that_a_runtime_garbles_warns(module):
    for case, arithmetic in garbage_in(module):
        with pytest.warns(UserWarning, match=r"op \d+ \(\w+\): .* the true result"):
            motelite.load(case.model, arithmetic, backend="numpy").run(*case.feeds[0])


def test_tflm_takes_one_from_the_exponential():
    x, y = Tensor("int8", (1,), 2**-13, 1), Tensor("int8", (1,), 2**-11, 98)
    assert motelite.load(one_op("ELU", [x], [y]), "tflm").run([-1]) == 97  # as the wheel gave


def test_zero_over_a_divisor_that_needs_a_shift_of_64_bits():
    x, y, z = (Tensor("int16", (1,), scale) for scale in (8.73053e-06, 3.083544, 12.334176))
    assert motelite.load(one_op("DIV", [x, y], [z], {})).run([0], [21116]) == 0  # as LiteRT gave


@pytest.mark.parametrize("arithmetic", ["litert", "xnnpack"])
def test_a_table_entry_that_the_c_library_decides_warns(arithmetic):
    scale = np.arctanh(92.5 / 128) / 16
    x, y = Tensor("uint8", (1,), scale, 123), Tensor("uint8", (1,), 2**-7, 128)
    with pytest.warns(UserWarning, match="quantized value 107 is so near a tie"):
        motelite.load(one_op("TANH", [x], [y]), arithmetic)


def test_an_int16_add_of_scales_far_apart_warns():
    x, y, z = (Tensor("int16", (16,), scale) for scale in (20.7, 0.00039, 0.0016))
    with pytest.warns(UserWarning, match=r"op 0 \(ADD\): .* 1 LSB away"):
        motelite.load(one_op("ADD", [x, y], [z], {"pot_scale_int16": False}), "xnnpack")
