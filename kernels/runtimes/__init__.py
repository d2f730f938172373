"""Where the runtimes' integers differ: one table for each, which only `configure` reads."""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name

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


class _Arithmetics(Mapping[str, Arithmetic]):
    """A runtime's table is imported when it is first looked up."""

    def __getitem__(self, name: str) -> Arithmetic:
        table: Arithmetic = _resolve_once(f"{__name__}.{_TABLES[name]}")
        return table

    def __iter__(self) -> Iterator[str]:
        return iter(_TABLES)

    def __len__(self) -> int:
        return len(_TABLES)


ARITHMETICS = _Arithmetics()


def arithmetic_named(name: str | Arithmetic) -> Arithmetic:
    if isinstance(name, Arithmetic):
        return name
    if name not in ARITHMETICS:
        raise InputError(f"arithmetic {name!r} is not one of {', '.join(ARITHMETICS)}")
    return ARITHMETICS[name]
