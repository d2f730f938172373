"""Lookup tables, which run quantized activations such as LOGISTIC, TANH and HARD_SWISH."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import concatenate
from motelite.backends.llvm.routine import OUTPUT, STATUS, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.simd import bits_type, fall_back_if
from motelite.backends.llvm.routines.strided_loop import (
    Cursor,
    LoopBody,
    Operand,
    elementwise_calls,
    strided_loop,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View
from motelite.kernels.common.lookup import Lookup, NonNegativeLookup


@dataclass(frozen=True)
class ShuffleLookup(LoopBody):
    registers = 4

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        (x, output, table), width = operands, self.lanes(target)
        indices = x.load().to("uint8").resize(max(width, 1 << (x.lanes - 1).bit_length()))
        found = [target.look_up(table.pointer, part) for part in indices.split(width)]
        output.store(concatenate(found).resize(x.lanes).to(output.pointer.dtype))


def _can_shuffle(lookup: Lookup, site: Site) -> bool:
    in_bytes = all(spec.type in ("int8", "uint8") for spec in (site.inputs[0], site.outputs[0]))
    return in_bytes and lookup.table.size == 256


def _shuffle_calls(lookup: Lookup, site: Site) -> list[Call]:
    output = site.outputs[0]
    table = Operand.broadcast(packed(lookup.table, output.type), "uint8", (), output.shape)
    return elementwise_calls(ShuffleLookup(), site, table)


@dataclass(frozen=True)
class ScalarLookup(LoopBody):
    cycles = 1.0
    registers = 1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        indices, table, output = operands
        for lane in range(output.length):
            output.element(lane).store(table.pointer[indices.element(lane).load()])


def _can_look_up(lookup: Lookup, site: Site) -> bool:
    """Every possible input must be a valid index."""
    return lookup.table.size == 1 << 8 * site.inputs[0].dtype.itemsize


def _lookup_calls(lookup: Lookup, site: Site) -> list[Call]:
    output = site.outputs[0]
    dtype, whole = bits_type(output), (output.size,)
    operands = [
        Operand(Slot("input"), bits_type(site.inputs[0]), View.of(whole)),
        Operand.broadcast(packed(lookup.table, output.dtype.name), dtype, (), whole),
        Operand(OUTPUT, dtype, View.of(whole)),
    ]
    return [strided_loop(ScalarLookup(), operands, site.target)]


@dataclass(frozen=True)
class RequireAtLeast(LoopBody):
    lowest: int
    cycles = 0.1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, _, status = operands
        fall_back_if(status.pointer, x.load().compare("<", self.lowest).resize(x.length))


def _can_check(params: NonNegativeLookup, site: Site) -> bool:
    return type(params.lookup) is Lookup and _can_look_up(params.lookup, site)


def _checked_calls(params: NonNegativeLookup, site: Site) -> list[Call]:
    """This is the RSQRT of a quantized layer norm."""
    assert isinstance(params.lookup, Lookup)
    status = Operand.broadcast(STATUS, "uint8", (), site.outputs[0].shape)
    check = elementwise_calls(RequireAtLeast(params.input_zero_point), site, status)
    return check + _lookup_calls(params.lookup, site)


ROUTINES = (
    Routine("table_by_shuffles", Lookup, _shuffle_calls, _can_shuffle),
    Routine("table_lookup", Lookup, _lookup_calls, _can_look_up),
    Routine("lut_non_negative", NonNegativeLookup, _checked_calls, _can_check),
)
