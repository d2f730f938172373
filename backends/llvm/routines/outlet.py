"""What becomes of a layer's results while they are still in registers, and where they go.

A follower is the formula of its own routine, given operands that are not in memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from motelite.backends.llvm import choose_routine
from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Argument, Call, Site, Slot
from motelite.backends.llvm.routines.staging import Staging
from motelite.backends.llvm.routines.walk import Cursor, Formula, Walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.elementwise import QuantizedBinary
from motelite.kernels.common.fused import Follower, FusedLayer, Storage
from motelite.schema.tensor import Array, TensorSpec


class _InRegisters(Cursor):
    held: Value

    def load(self, offset: int = 0) -> Value:
        return self.held

    def store(self, values: Value, offset: int = 0) -> None:
        self.held = values


class FollowerCode(NamedTuple):
    formula: Formula
    operands: tuple[str, ...]  # each is "so far", "other", "result" or "table"
    kinds: tuple[str, ...]


@dataclass(frozen=True)
class Ending:
    """From a layer's own results to what is stored.

    Its arguments follow the layer's: the output, the other operand if any, and followers' tables.
    """

    stored_type: str
    offset: int = 0
    followers: tuple[FollowerCode, ...] = ()
    other_type: str = ""  # as stored, and empty if there is no other operand
    other_offset: int = 0

    @property
    def kinds(self) -> list[str]:
        """Of its arguments."""
        operands = (zip(each.operands, each.kinds, strict=True) for each in self.followers)
        tables = [kind for pairs in operands for role, kind in pairs if role == "table"]
        return [self.stored_type, *[self.other_type] * bool(self.other_type), *tables]

    @property
    def images(self) -> int:
        """How many of its arguments have a place for each pixel."""
        return 1 + bool(self.other_type)

    def __call__(
        self, values: Value, other: Value | None, tables: Sequence[Pointer], target: Target
    ) -> Value:
        function, lanes, unused = values.function, values.lanes, iter(tables)
        for follower in self.followers:
            cursors: list[Cursor] = []
            for role, kind in zip(follower.operands, follower.kinds, strict=True):
                if role == "table":
                    cursors.append(Cursor(next(unused), 0, lanes, lanes))
                    continue
                cursor = _InRegisters(Pointer(function, "null", kind), 1, lanes, lanes)
                cursor.held = other if other and role == "other" else values
                if role == "other" and self.other_offset:
                    cursor.held = (cursor.held - self.other_offset).to(kind)
                cursors.append(cursor)
            follower.formula.emit(cursors, target)
            values = cursors[follower.operands.index("result")].load()
        values = values.to(self.stored_type)
        return values + self.offset if self.offset else values


@dataclass(frozen=True, eq=False)
class Outlet:
    """The same for one layer, with the arguments and the places."""

    layer: FusedLayer
    finish_type: str  # in which the layer's own stage leaves its results
    ending: Ending
    arguments: Sequence[Argument]

    @staticmethod
    def can_follow(layer: FusedLayer, target: Target) -> bool:
        routines = (choose_routine(each.params, site) for each, site in _alone(layer, target))
        return all(not isinstance(routine, str) and routine.can_follow for routine in routines)

    @classmethod
    def of(cls, layer: FusedLayer, site: Site) -> "Outlet":
        result, other = layer.result, layer.other
        arguments: list[Argument] = [OUTPUT, *[Slot("input", len(site.inputs) - 1)] * bool(other)]
        followers = []
        for follower, its_site in _alone(layer, site.target):
            code, tables = _in_registers(follower, its_site)
            followers.append(code)
            arguments += tables
        # Narrowing is wasted on values that are about to be widened.
        finish_type = layer.layer_type if followers or result.offset else result.stored_type
        if followers and isinstance(layer.followers[0].params, QuantizedBinary):
            finish_type = "int32"
        other_form = (other.stored_type, other.offset) if other else ("", 0)
        ending = Ending(result.stored_type, result.offset, tuple(followers), *other_form)
        return cls(layer, finish_type, ending, arguments)

    @property
    def images(self) -> list[Storage]:
        """The output, and the other operand if there is one."""
        return [each for each in (self.layer.result, self.layer.other) if each]

    def border_calls(self) -> list[Call]:
        result = self.layer.result
        return [Staging.call(None, result, OUTPUT)] if result.has_border else []


def _alone(layer: FusedLayer, target: Target) -> Iterator[tuple[Follower, Site]]:
    """Each follower, and what its routine would be told if it ran by itself."""
    types = {"so far": layer.layer_type, "other": layer.other.value_type if layer.other else ""}
    for follower in layer.followers:
        inputs = [TensorSpec(types[role], follower.output.shape) for role in follower.operands]
        yield follower, Site(inputs, [follower.output], target)
        types["so far"] = follower.output.type


def _in_registers(follower: Follower, site: Site) -> tuple[FollowerCode, list[Array]]:
    routine = choose_routine(follower.params, site)
    assert not isinstance(routine, str)
    (call,) = routine.calls(follower.params, site)
    assert isinstance(call.code, Walk)
    roles = {Slot("input", at): role for at, role in enumerate(follower.operands)}
    roles[OUTPUT] = "result"
    operands = tuple(roles[each] if isinstance(each, Slot) else "table" for each in call.arguments)
    tables = [each for each in call.arguments if isinstance(each, np.ndarray)]
    return FollowerCode(call.code.formula, operands, call.code.kinds), tables
