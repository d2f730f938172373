"""Where runtimes part ways: a table for each, in a file of its own, that only `configure` reads."""

from motelite.kernels.runtimes.arithmetic import Arithmetic
from motelite.kernels.runtimes.firmware import CMSIS_NN, ESP_NN
from motelite.kernels.runtimes.litert import DEFAULT, LITERT
from motelite.kernels.runtimes.tflm import TFLM
from motelite.kernels.runtimes.xnnpack import XNNPACK
from motelite.schema.errors import InputError

__all__ = ["ARITHMETICS", "DEFAULT", "LITERT", "TFLM", "Arithmetic", "arithmetic_named"]
ARITHMETICS = {each.name: each for each in (DEFAULT, LITERT, TFLM, XNNPACK, CMSIS_NN, ESP_NN)}


def arithmetic_named(name: str | Arithmetic) -> Arithmetic:
    if isinstance(name, Arithmetic):
        return name
    if name not in ARITHMETICS:
        raise InputError(f"arithmetic {name!r} is not one of {', '.join(ARITHMETICS)}")
    return ARITHMETICS[name]
