"""The routines in order. The first that does not decline a primitive writes its C."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

from motelite.kernels.c.routine import CCall, CRoutine, CSite
from motelite.kernels.c.routines import (
    indexing,
    layers,
    moves,
    pairs,
    recurrent,
    reductions,
    values,
)
from motelite.kernels.checks import require
from motelite.kernels.primitives import Primitive
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec

_MODULES = (layers, moves, indexing, pairs, values, reductions, recurrent)
ROUTINES: tuple[CRoutine, ...] = tuple(row for module in _MODULES for row in module.ROUTINES)
MOST_BYTES = 2**30  # of a tensor or an arena, as kernels count in int32


class Choice(NamedTuple):
    header: str  # a file's name
    calls: list[CCall]
    site: CSite


def choose(
    primitive: Primitive, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
) -> Choice:
    """Raises OpError with the cause that the last, most general routine gave."""
    require(all(spec.nbytes <= MOST_BYTES for spec in (*inputs, *outputs)), "is too large")
    types = (spec.type for spec in (*inputs, *outputs) if not spec.is_absent)
    cause = OpError(f"has no C kernel for this form, on {' and '.join(dict.fromkeys(types))}")
    # Never a subclass of the primitive, which may compute something else.
    for row in (row for row in ROUTINES if row.primitive is type(primitive)):
        site = CSite(inputs, outputs)
        try:
            return Choice(f"mote_{row.header}.h", row.calls(primitive, site), site)
        except OpError as error:
            cause = error
    raise cause


def sources(headers: Iterable[str]) -> dict[str, str]:
    """The text of these headers and of all that they include, by name."""
    found: dict[str, str] = {}
    waiting = list(headers)
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = files(__package__).joinpath("sources", name).read_text("ascii")
            waiting += re.findall(r'^#include "(.+)"', found[name], re.MULTILINE)
    return dict(sorted(found.items()))
