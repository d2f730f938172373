"""Where runtimes part ways: a table for each, in a file of its own, that only `configure` reads."""

from motelite.kernels.arithmetic.firmware import CMSIS_NN, ESP_NN
from motelite.kernels.arithmetic.litert import LITERT
from motelite.kernels.arithmetic.rules import Arithmetic
from motelite.kernels.arithmetic.tflm import TFLM
from motelite.kernels.arithmetic.xnnpack import XNNPACK
from motelite.schema.errors import InputError

__all__ = ["ARITHMETICS", "LITERT", "TFLM", "Arithmetic", "arithmetic_named"]
ARITHMETICS = {each.name: each for each in (LITERT, TFLM, XNNPACK, CMSIS_NN, ESP_NN)}


def arithmetic_named(name: str | Arithmetic) -> Arithmetic:
    if isinstance(name, Arithmetic):
        return name
    if name not in ARITHMETICS:
        raise InputError(f"arithmetic {name!r} is not one of {', '.join(ARITHMETICS)}")
    return ARITHMETICS[name]
