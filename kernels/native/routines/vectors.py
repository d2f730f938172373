"""The two parts of an `InVectors`, each by its own routine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from motelite.kernels.native.routine import Argument, Call, Routine, Site, Slot
from motelite.kernels.native.table import accepting
from motelite.kernels.primitives import Primitive
from motelite.kernels.primitives.vectors import InVectors
from motelite.schema.tensor import TensorSpec


def _parts(whole: InVectors, site: Site) -> Iterator[tuple[Primitive, Site, int]]:
    """Each part, its flat operands, and where they start. The sites share one list of scratch."""
    for primitive, span in whole.parts:
        size = len(range(site.outputs[0].size)[span])
        inputs, outputs = (_flat(specs, size) for specs in (site.inputs, site.outputs))
        yield primitive, replace(site, inputs=inputs, outputs=outputs), span.start


def _flat(specs: Sequence[TensorSpec], size: int) -> list[TensorSpec]:
    return [replace(spec, shape=(size,), value=None) for spec in specs]


def _moved(argument: Argument, site: Site, start: int) -> Argument:
    if not isinstance(argument, Slot) or argument.space not in ("input", "output"):
        return argument
    specs = site.inputs if argument.space == "input" else site.outputs
    return argument.at(start, specs[argument.position].dtype.name)


def _calls(whole: InVectors, site: Site) -> list[Call]:
    return [
        call._replace(arguments=[_moved(argument, site, start) for argument in call.arguments])
        for primitive, part, start in _parts(whole, site)
        for call in next(accepting(primitive, part)).calls(primitive, part)
    ]


def _has_routines(whole: InVectors, site: Site) -> bool:
    return all(any(accepting(primitive, part)) for primitive, part, _ in _parts(whole, site))


ROUTINES = (Routine("in_vectors", InVectors, _calls, _has_routines),)
