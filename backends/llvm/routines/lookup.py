"""Lookup tables, which run quantized activations such as LOGISTIC, TANH and HARD_SWISH."""

from collections.abc import Sequence

from motelite._frozen import frozen
from motelite.backends.llvm.ir import bits_of
from motelite.backends.llvm.routine import Call, Routine, Site, packed
from motelite.backends.llvm.routines.simd import stored_type
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.lookup import Lookup


@frozen()
class ShuffleLookup(LoopBody):
    registers = 4

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, output, table = operands
        indices = x.load().to("uint8").resize(self.lanes(target))
        output.store(target.look_up(table.pointer.of("uint8"), indices))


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


def _calls(lookup: Lookup, site: Site) -> list[Call]:
    output = site.outputs[0]
    in_bytes = site.inputs[0].dtype.itemsize == output.dtype.itemsize == 1
    body = ShuffleLookup() if in_bytes else ScalarLookup()
    table = Operand.of(packed(lookup.table, output.dtype.name), stored_type(output))
    return body.elementwise_calls(site, table)


ROUTINES = (Routine("table_lookup", Lookup, _calls, _can_look_up),)
