"""The routines in order. The first that does not decline a primitive writes its C."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

from motelite.backends.c.routine import CCall, CRoutine, CSite
from motelite.backends.c.routines import (
    indexing,
    layers,
    moves,
    pairs,
    recurrent,
    reductions,
    signal,
    values,
)
from motelite.kernels.common.checks import require
from motelite.kernels.common.params import Params
from motelite.kernels.common.vectorized import VectorizedWithTail
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec

_MODULES = (layers, moves, indexing, pairs, values, reductions, recurrent, signal)
ROUTINES: tuple[CRoutine, ...] = tuple(row for module in _MODULES for row in module.ROUTINES)
MOST_BYTES = 2**30  # of a tensor or an arena, as kernels count in int32


class CTask(NamedTuple):
    headers: list[str]  # the files' names
    calls: list[CCall]
    site: CSite


def choose(params: Params, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]) -> CTask:
    """Raises OpError with the cause that the last, most general routine gave."""
    require(all(spec.nbytes <= MOST_BYTES for spec in (*inputs, *outputs)), "is too large")
    if type(params) is VectorizedWithTail:
        return _in_parts(params, inputs, outputs)
    types = (spec.type for spec in (*inputs, *outputs) if not spec.is_absent)
    cause = OpError(f"has no C kernel for this form, on {' and '.join(dict.fromkeys(types))}")
    # Never a subclass of the primitive, which may compute something else.
    for row in (row for row in ROUTINES if row.params is type(params)):
        site = CSite(inputs, outputs)
        try:
            return CTask([f"mote_{row.header}.h"], row.calls(params, site), site)
        except OpError as error:
            cause = error
    raise cause


def _in_parts(
    split: VectorizedWithTail, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
) -> CTask:
    whole = CTask([], [], CSite(inputs, outputs))
    for params, span in split.parts:
        values = range(outputs[0].size)[span]
        sides = ([spec.with_shape([len(values)]) for spec in side] for side in (inputs, outputs))
        part = choose(params, *sides)
        require(not part.site.scratch_bytes, "has no C kernel for this form")
        whole.headers.extend(part.headers)
        whole.calls.extend(call.from_value(values.start, whole.site) for call in part.calls)
    return whole


def sources(headers: Iterable[str]) -> dict[str, str]:
    """The text of these headers and of all that they include, by name."""
    found: dict[str, str] = {}
    waiting = list(headers)
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = files(__package__).joinpath("sources", name).read_text("ascii")
            waiting += re.findall(r'^#include "(.+)"', found[name], re.MULTILINE)
    return dict(sorted(found.items()))
