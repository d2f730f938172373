"""Lookup tables, which run quantized activations such as LOGISTIC, TANH and HARD_SWISH."""

from collections.abc import Sequence
from functools import partial

from motelite._frozen import frozen
from motelite.backends.llvm.ir import bits_of, concatenate
from motelite.backends.llvm.routine import Call, Routine, Site, packed
from motelite.backends.llvm.routines.simd import stored_type
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.lookup import Lookup


@frozen()
class ShuffleLookup(LoopBody):
    registers = 4

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        (x, output, table), width = operands, self.lanes(target)
        indices = x.load().to("uint8").resize(max(width, 1 << (x.lanes - 1).bit_length()))
        found = [target.look_up(table.pointer.of("uint8"), part) for part in indices.split(width)]
        output.store(concatenate(found).resize(x.lanes).to(output.pointer.dtype))


def _can_shuffle(lookup: Lookup, site: Site) -> bool:
    in_bytes = all(spec.type in ("int8", "uint8") for spec in (site.inputs[0], site.outputs[0]))
    return in_bytes and lookup.table.size == 256


@frozen()
class ScalarLookup(LoopBody):
    cycles = 1.0
    registers = 1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, output, table = operands
        unsigned = f"uint{bits_of(x.pointer.dtype)}"
        for lane in range(output.length):
            output.element(lane).store(table.pointer[x.element(lane).of(unsigned).load()])


def _can_look_up(lookup: Lookup, site: Site) -> bool:
    """Every possible input must be a valid index."""
    return lookup.table.size == 1 << 8 * site.inputs[0].dtype.itemsize


def _calls(body: LoopBody, lookup: Lookup, site: Site) -> list[Call]:
    output = site.outputs[0]
    entries = packed(lookup.table, output.dtype.name)
    table = Operand.broadcast(entries, stored_type(output), (), output.shape)
    return body.elementwise_calls(site, table)


ROUTINES = (
    Routine("table_by_shuffles", Lookup, partial(_calls, ShuffleLookup()), _can_shuffle),
    Routine("table_lookup", Lookup, partial(_calls, ScalarLookup()), _can_look_up),
)
