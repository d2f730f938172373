"""`VectorizedWithTail`: the vectorized part and the scalar tail each run in their own routine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from motelite.backends.llvm.routine import Argument, Call, Routine, Site, Slot
from motelite.backends.llvm.table import accepting
from motelite.kernels.common.params import Params
from motelite.kernels.common.vectorized import VectorizedWithTail
from motelite.schema.tensor import TensorSpec


def _parts(whole: VectorizedWithTail, site: Site) -> Iterator[tuple[Params, Site, int]]:
    """Each part, its flat operands, and where they start. The sites share one list of scratch."""
    for params, span in whole.parts:
        size = len(range(site.outputs[0].size)[span])
        inputs, outputs = (_flat(specs, size) for specs in (site.inputs, site.outputs))
        yield params, replace(site, inputs=inputs, outputs=outputs), span.start


def _flat(specs: Sequence[TensorSpec], size: int) -> list[TensorSpec]:
    return [replace(spec, shape=(size,), value=None) for spec in specs]


def _moved(argument: Argument, site: Site, start: int) -> Argument:
    if not isinstance(argument, Slot) or argument.space not in ("input", "output"):
        return argument
    specs = site.inputs if argument.space == "input" else site.outputs
    return argument.at(start, specs[argument.position].dtype.name)


def _calls(whole: VectorizedWithTail, site: Site) -> list[Call]:
    return [
        call._replace(arguments=[_moved(argument, site, start) for argument in call.arguments])
        for params, part, start in _parts(whole, site)
        for call in next(accepting(params, part)).calls(params, part)
    ]


def _has_routines(whole: VectorizedWithTail, site: Site) -> bool:
    return all(any(accepting(params, part)) for params, part, _ in _parts(whole, site))


ROUTINES = (Routine("vectorized_with_tail", VectorizedWithTail, _calls, _has_routines),)
