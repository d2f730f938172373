"""GATHER, GATHER_ND and EMBEDDING_LOOKUP. Every index is checked before it is used."""

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function
from motelite.backends.llvm.routine import OUTPUT, STATUS, Call, Code, Routine, Site, Slot
from motelite.backends.llvm.routines.simd import fall_back_if, floor_power_of_two
from motelite.backends.llvm.targets import Target
from motelite.kernels.gather import GatherParams
from motelite.schema.tensor import Shape


@frozen()
class Gather(Code):
    """Arguments: the table, the indices, the output, and STATUS. A tile is a row."""

    index_type: str
    extents: Shape
    count: int
    outer: int
    row_bytes: int

    def emit(self, function: Function, target: Target) -> None:
        dtypes = ("int8", self.index_type, "int8", "uint8")
        table, indices, output, status = function.arguments(*dtypes)
        lanes = floor_power_of_two(min(self.row_bytes, 8 * target.lanes))
        for tile in function.loop(function.start, function.stop):
            row = tile // self.count
            first = (row // self.outer * self.count + tile % self.count) * len(self.extents)
            for axis, extent in enumerate(self.extents):
                index = indices[first + axis].to("int64")
                is_outside = index.to("uint64").compare(">=", extent)
                fall_back_if(status, is_outside)
                row = row * extent + index.like(0).where(is_outside, index)
            source, destination = table + row * self.row_bytes, output + tile * self.row_bytes
            for at in function.overlapping_chunks(self.row_bytes, lanes):
                (destination + at).store((source + at).load(lanes))


def _gather_calls(rows: GatherParams, site: Site) -> list[Call]:
    table, indices = Slot("input", rows.table), Slot("input", 1 - rows.table)
    row_bytes = rows.row * site.inputs[table.position].dtype.itemsize
    index_type = site.inputs[indices.position].type
    code = Gather(index_type, rows.extents, rows.count, rows.outer, row_bytes)
    tiles = rows.batches * rows.outer * rows.count
    return [Call(code, [table, indices, OUTPUT, STATUS], tiles, tiles * (6 + row_bytes // 16))]


ROUTINES = (Routine("gather", GatherParams, _gather_calls),)
