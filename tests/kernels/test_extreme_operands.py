"""Every elementwise op, on extreme scales, zero points and values."""

import numpy as np
import pytest

from motelite.kernels.registry import find_kernel
from motelite.schema.errors import MoteliteError
from motelite.schema.tensor import DTYPES, Quantization, TensorSpec
from tests.kernels.direct import call
from tests.support.registry import all_kernels

# How many inputs each kind of kernel takes, unless the kernel says.
_MODULES = {
    1: "cast dequantize elementwise elu gelu hard_swish leaky_relu logistic_tanh quantize relu "
    "bucketize fake_quant",
    2: "add comparisons div maximum_minimum mul prelu squared_difference add_n",
}
ARITIES = {
    op: getattr(kernel, "arity", arity)
    for op, kernel in all_kernels().items()
    for arity, modules in _MODULES.items()
    if type(kernel).__module__.rpartition(".")[2] in modules.split()
}


def extreme_spec(rng, type):
    shape = [(), (0,), (2,), (1, 2), (2, 2)][rng.randint(5)]
    scales = rng.choice([1e-45, 1e-20, 2**-15, 2**-8, 0.3, 50, 3e38], 1 + (rng.rand() < 0.1))
    quantization = Quantization(scales, rng.choice([0, 0, -128, 100]), rng.randint(-2, 2))
    value = rng.choice([-32768, -128, -1, 0, 1, 127], shape).astype(DTYPES[type])
    return TensorSpec(type, shape, quantization if rng.rand() < 0.9 else None, np.asarray(value))


@pytest.mark.filterwarnings("ignore::UserWarning")  # Kernels warn of the bugs that they copy.
@pytest.mark.parametrize("op", ARITIES)
def test_extreme_operands_give_a_result_or_a_clear_error(op):
    rng, kernel, results = np.random.RandomState(0), find_kernel(op), 0
    for _ in range(150):
        type = str(rng.choice(kernel.types))
        inputs = [extreme_spec(rng, type) for _ in range(ARITIES[op])]
        output = extreme_spec(rng, str(rng.choice([type, type, "bool", "int8", "float32"])))
        options = {"alpha": rng.choice([-3e38, 0.1, np.nan]).item(), "num_bits": 8, "max": 1.0}
        arithmetic = str(rng.choice(["litert", "tflm"]))
        try:
            with np.errstate(all="ignore"):  # The loader does so too.
                result = call(op, *inputs, outputs=[output], arithmetic=arithmetic, **options)
        except MoteliteError:
            continue
        assert result.shape == np.broadcast_shapes(*(spec.shape for spec in inputs))
        results += 1
    assert results
