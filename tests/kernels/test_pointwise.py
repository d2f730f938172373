"""The pointwise kernels on arrays: refusals, and forms that no runtime can vouch for."""

import numpy as np
import pytest

from motelite.kernels.common.pointwise import Pointwise
from motelite.kernels.prelu import PRelu
from motelite.kernels.registry import all_kernels, find_kernel
from motelite.schema.errors import MoteliteError, OpError
from motelite.schema.tensor import DTYPES, Quantization, TensorSpec

POINTWISE_OPS = [
    op for op, kernel in all_kernels().items() if isinstance(kernel, Pointwise | PRelu)
]


def quantized(values, type="int8", scale=0.5, zero_point=0, axis=0):
    return TensorSpec.of(np.array(values, type), Quantization(scale, zero_point, axis))


def declared(type, scale=None, zero_point=0):
    return TensorSpec(type, (), None if scale is None else Quantization(scale, zero_point))


def call(op, inputs, output=None, arithmetic="litert", **options):
    kernel = find_kernel(op).with_options(options)
    with np.errstate(all="ignore"):  # as the loader does
        return kernel(*inputs, outputs=output and [output], arithmetic=arithmetic)


FLOATS, INTEGERS, BYTES = np.float32([1, 2]), np.int32([1, 2]), quantized([1, 2])


@pytest.mark.parametrize(
    ("op", "inputs", "output", "cause"),
    [
        ("ADD", [FLOATS], None, "has 1 inputs"),
        ("ADD", [FLOATS, None], None, "left out"),
        ("ADD", [FLOATS, INTEGERS], None, "must have the type"),
        ("ADD", [FLOATS, FLOATS], declared("int32"), "must have the type"),
        ("ADD", [FLOATS, np.float32([1, 2, 3])], None, "do not broadcast"),
        ("ADD", [BYTES, np.int8([1, 2])], None, "no scale"),
        ("SUB", [BYTES, quantized([1, 2], scale=[1, 2])], None, "one scale"),
        ("MUL", [BYTES, quantized([1, 2], scale=0)], None, "positive, finite"),
        ("DIV", [BYTES, BYTES], declared("int8", 1e-30), "multiplier above"),
        ("MUL", [quantized([1], "int16")] * 2, declared("int8", 1), "from int16 to 8 bits"),
        ("DIV", [INTEGERS, np.int32([1, 0])], None, "divides by zero"),
        ("DIV", [BYTES, quantized([1, 7], zero_point=7)], None, "divides by zero"),
        ("FLOOR_DIV", [INTEGERS, np.int32(0)], None, "divides by zero"),
        ("FLOOR_MOD", [INTEGERS, np.int32(0)], None, "divides by zero"),
        ("POW", [INTEGERS, np.int32(-1)], None, "negative integer power"),
        ("ADD_N", [FLOATS], None, "takes 2"),
        ("ADD_N", [FLOATS, np.float32(1)], None, "other inputs' shape"),
        ("ADD_N", [BYTES, quantized([1, 2], scale=1)], None, "must be quantized as"),
        ("LESS", [FLOATS, FLOATS], declared("float32"), "must be bool"),
        ("LOGICAL_NOT", [FLOATS], None, "must be bool"),
        ("RELU", [np.int8([1])], None, "no scale"),
        ("SQRT", [quantized([-1])], None, "negative value"),
        ("RSQRT", [quantized([-1], "int16")], None, "negative value"),
        ("TANH", [quantized([1], "int16")], None, "scale 1/32768"),
        ("EXP", [quantized([1], "int16", zero_point=3)], None, "must have zero point 0"),
        ("HARD_SWISH", [BYTES], declared("int8", 1e-4), "below 128 times"),
        ("QUANTIZE", [FLOATS], declared("int8"), "no scale"),
        ("QUANTIZE", [FLOATS], declared("int8", [1, 2, 3]), "does not fit"),
        ("DEQUANTIZE", [BYTES], declared("int8", 1), "must be float32"),
        ("FAKE_QUANT", [FLOATS], None, "0 bits"),
        ("CAST", [FLOATS], declared("string"), "must be"),
        ("PRELU", [BYTES, quantized([1], "int16")], None, "must be int8"),
        ("PRELU", [BYTES, quantized([[1], [2]], scale=[1, 2])], None, "last axis"),
        ("PRELU", [BYTES, quantized([1, 2], "int8", [1, 2], [0, 1])], None, "one zero point"),
    ],
)
def test_refusal(op, inputs, output, cause):
    with pytest.raises(OpError, match=cause):
        call(op, inputs, output)


def test_unknown_activation_is_refused():
    with pytest.raises(OpError, match="TANH is not supported"):
        call("ADD", [FLOATS, FLOATS], fused_activation_function="TANH")


def test_prelu_needs_no_model():
    x = quantized([[-100, -100], [7, -9]], "int16", 0.25)
    alpha = quantized([64, 64], "int16", [1 / 128, 1 / 256])
    assert PRelu()(x, alpha).tolist() == [[-50, -25], [7, -2]]
    assert PRelu()(np.float32([-2, 3]), np.float32(0.5)).tolist() == [-1, 3]


def test_results_beyond_32_bits_saturate():
    reals = np.float32([-np.inf, -1e20, 1e20, np.inf, np.nan])
    assert call("QUANTIZE", [reals], declared("int8", 1)).tolist() == [-128, -128, 127, 127, -128]
    assert call("EXP", [quantized([0, 60, 127], scale=1)]).tolist() == [1, 127, 127]
    assert call("EXP", [quantized([2000], "int16", 0.01)]).tolist() == [32767]


def test_quantize_to_four_bits():
    result = call("QUANTIZE", [np.float32([-9, -0.25, 1.25, 9])], declared("int4", 0.5))
    assert result.tolist() == [-8, -1, 3, 7]


def test_comparison_with_scales_above_one():
    inputs = [quantized([-3, 2, 3], scale=2.5), quantized([-11, 10, 20], scale=0.5)]
    assert call("LESS", inputs, declared("bool")).tolist() == [True, False, True]


def test_long_quantized_sum_does_not_overflow():
    terms = [quantized([127, -128, -28], scale=1, zero_point=-128)] * 100
    assert call("ADD_N", terms, declared("int8", 100, -128)).tolist() == [127, -128, -28]


def test_fake_quant_with_a_narrow_range():
    options = {"min": -1.0, "max": 1.0, "num_bits": 2, "narrow_range": True}
    result = call("FAKE_QUANT", [np.float32([-5, -0.4, 0.6, 5])], **options)
    assert result.tolist() == [-1, 0, 1, 1]


def extreme_spec(rng, type):
    shape = [(), (0,), (2,), (1, 2), (2, 2)][rng.randint(5)]
    scales = rng.choice([1e-45, 1e-20, 2**-15, 2**-8, 0.3, 50, 3e38], 1 + (rng.rand() < 0.1))
    quantization = Quantization(scales, rng.choice([0, 0, -128, 100]), rng.randint(-2, 2))
    value = rng.choice([-32768, -128, -1, 0, 1, 127], shape).astype(DTYPES[type])
    return TensorSpec(type, shape, quantization if rng.rand() < 0.9 else None, np.asarray(value))


@pytest.mark.filterwarnings("ignore::UserWarning")  # kernels warn of the oddities that they keep
@pytest.mark.parametrize("op", POINTWISE_OPS)
def test_extreme_operands_give_a_result_or_a_clear_error(op):
    rng, kernel, results = np.random.RandomState(0), find_kernel(op), 0
    for _ in range(150):
        type = str(rng.choice(kernel.types))
        inputs = [
            extreme_spec(rng, type)
            for _ in range(2 if op == "ADD_N" else getattr(kernel, "arity", 2))
        ]
        output = extreme_spec(rng, str(rng.choice([type, type, "bool", "int8", "float32"])))
        options = {"alpha": rng.choice([-3e38, 0.1, np.nan]).item(), "num_bits": 8, "max": 1.0}
        try:
            result = call(op, inputs, output, str(rng.choice(["litert", "tflm"])), **options)
        except MoteliteError:
            continue
        assert result.shape == np.broadcast_shapes(*(spec.shape for spec in inputs))
        results += 1
    assert results
