"""Where the runtimes' integers differ: one table for each, which only `configure` reads."""

from collections import UserDict
from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from motelite.kernels.runtimes.arithmetic import Arithmetic
from motelite.kernels.runtimes.litert import DEFAULT, LITERT
from motelite.schema.errors import InputError

__all__ = ["ARITHMETICS", "DEFAULT", "LITERT", "Arithmetic", "arithmetic_named"]

_TABLES = {
    "default": "litert:DEFAULT",
    "litert": "litert:LITERT",
    "tflm": "tflm:TFLM",
    "xnnpack": "xnnpack:XNNPACK",
    "cmsis-nn": "firmware:CMSIS_NN",
    "esp-nn": "firmware:ESP_NN",
}
_resolve_once = cache(resolve_name)


class _Arithmetics(UserDict[str, Any]):
    """A runtime's table is imported when it is first looked up."""

    def __getitem__(self, name: str) -> Arithmetic:
        table: Arithmetic = _resolve_once(f"{__name__}.{self.data[name]}")
        return table


ARITHMETICS: Mapping[str, Arithmetic] = _Arithmetics(_TABLES)


def arithmetic_named(name: str | Arithmetic) -> Arithmetic:
    if isinstance(name, Arithmetic):
        return name
    if name not in ARITHMETICS:
        raise InputError(f"arithmetic {name!r} is not one of {', '.join(ARITHMETICS)}")
    return ARITHMETICS[name]
