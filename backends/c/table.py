"""The table of C routines. The first one that accepts an op's Params gives its calls."""

from dataclasses import replace

from motelite.backends.c.routine import ROUTINES, Call, Site, routine
from motelite.backends.c.routines import (  # noqa: F401  # Each lists its routines.
    binary,
    conv,
    data_movement,
    elementwise,
    indexing,
    recurrent,
    reductions,
    signal,
)
from motelite.backends.slot import Slot
from motelite.kernels.common.checks import require
from motelite.kernels.common.params import Params
from motelite.kernels.common.vectorized import VectorizedWithTail
from motelite.schema.errors import OpError

MAX_BYTES = 2**30  # Kernels index tensors and the arena with int32.


def choose(params: Params, operands: Site) -> tuple[list[Call], Site]:
    """A routine declines by raising OpError. If all do, the last one gives the cause."""
    specs = [spec for spec in (*operands.inputs, *operands.outputs) if not spec.is_absent]
    require(all(spec.nbytes <= MAX_BYTES for spec in specs), "is too large")
    types = " and ".join(dict.fromkeys(spec.type for spec in specs))
    cause = OpError(f"has no C kernel for this form, on {types}")
    for candidate in ROUTINES.get(type(params), ()):  # A subclass may compute something else.
        site = replace(operands, scratch_bytes=[], min_gaps={})
        try:
            return candidate(params, site), site
        except OpError as error:
            cause = error
    raise cause


@routine
def _vectorized_with_tail(params: VectorizedWithTail, site: Site) -> list[Call]:
    """Each part is lowered as a flat op of its own, and then moved to its range of elements."""
    calls = []
    for part, span in params.parts:
        elements = range(site.outputs[0].size)[span]
        inputs, outputs = (
            [x.with_shape([len(elements)]) for x in side] for side in (site.inputs, site.outputs)
        )
        part_calls, part_site = choose(part, Site(inputs, outputs))
        require(not part_site.scratch_bytes, "has no C kernel for this form")
        for call in part_calls:
            for key, value in call.arguments.items():
                if isinstance(value, Slot):
                    call.arguments[key] = value.at(elements.start, site.spec_of(value).dtype.name)
        calls += part_calls
    return calls
