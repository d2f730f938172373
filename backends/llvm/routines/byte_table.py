"""A table from bytes to bytes, which shuffles look up a register at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import concatenate
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.lookup import Lookup


@dataclass(frozen=True)
class ShuffleTable(Formula):
    def lanes(self, target: Target) -> int:
        return 4 * target.lanes

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        (x, output, table), width = operands, self.lanes(target)
        indices = x.load().to("uint8").resize(max(width, 1 << (x.lanes - 1).bit_length()))
        found = [target.look_up(table.pointer, part) for part in indices.split(width)]
        output.store(concatenate(found).resize(x.lanes).to(output.pointer.kind))


def _accepts(lookup: Lookup, site: Site) -> bool:
    in_bytes = all(spec.type in ("int8", "uint8") for spec in (site.inputs[0], site.outputs[0]))
    return in_bytes and lookup.table.size == 256


def _calls(lookup: Lookup, site: Site) -> list[Call]:
    kind, whole = site.outputs[0].type, (site.outputs[0].size,)
    operands = [
        Operand.broadcast(Slot("input"), site.inputs[0].type, whole, whole),
        Operand.broadcast(OUTPUT, kind, whole, whole),
        Operand.broadcast(packed(lookup.table, kind), "uint8", (), whole),
    ]
    return [walk(ShuffleTable(), operands, site.target)]


BYTE_TABLE = Routine("table_by_shuffles", Lookup, _calls, _accepts)
