"""The epilogue: an output stage in registers, which requantizes, narrows and clamps."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value, concatenate
from motelite.backends.llvm.routine import packed
from motelite.backends.llvm.routines.rounding import RULES, Fields, RoundingCode, rounding_code
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target, packed_order
from motelite.kernels.quantization.requantization import Clamp, OutputStage, Requantization
from motelite.schema.tensor import Array, Shape


def has_epilogue(stage: OutputStage) -> bool:
    """Whether native code has this stage. A subclass may compute something else, so it has not."""
    return stage.rounding in RULES if type(stage) is Requantization else type(stage) is Clamp


@frozen()
class Epilogue:
    """The compiled part of an output stage. Its multipliers and shifts are in `table`."""

    output_type: str
    low: float
    high: float
    rounding: RoundingCode | None = None  # Without one, it only clamps.
    offset: int = 0  # It is 128 or -128 if the next layer reads int8 as uint8, or the reverse.

    @classmethod
    def of(
        cls, stage: OutputStage, output_type: str, largest: float = math.inf, offset: int = 0
    ) -> "Epilogue":
        """`largest` bounds the accumulators' magnitude."""
        rounding = rounding_code(stage, largest) if isinstance(stage, Requantization) else None
        return cls(output_type, stage.low, stage.high, rounding, offset)

    def table(self, stage: OutputStage) -> Array:
        """The rounding's constants as [fields, channels], or [fields, 1] if they are per tensor."""
        if self.rounding is None or isinstance(stage, Clamp):
            return np.zeros((0, 1), self.table_type)
        return packed(np.array(self.rounding.table(stage), self.table_type), self.table_type)

    @property
    def table_type(self) -> str:
        return self.rounding.table_type if self.rounding else "int32"

    @property
    def registers_packed(self) -> int:
        """How many registers of sums are narrowed together into one."""
        narrows = self.rounding and self.output_type in ("int8", "uint8", "int16")
        return 4 // np.dtype(self.output_type).itemsize if narrows else 1

    def __call__(self, sums: Value, fields: Fields, target: Target) -> Value:
        """The output values for any number of registers of accumulators."""
        if self.rounding is None:
            return self._with_offset(self.clamp(sums).to(self.output_type))
        registers = [
            self.rounding(part, partial(_register, fields, number, target.lanes), target)
            for number, part in enumerate(sums.split(target.lanes))
        ]
        return self.narrowed(registers, range(sums.lanes), target)

    def narrowed(self, registers: Sequence[Value], places: Sequence[int], target: Target) -> Value:
        """Saturate and clamp requantized registers. `places` is each lane's index in the result."""
        together, lanes = self.registers_packed, target.lanes
        # Packing takes two registers and saturates. The last is repeated to make up the number.
        count = max(together, 1 << (len(registers) - 1).bit_length())
        packed = [registers[min(number, len(registers) - 1)] for number in range(count)]
        for dtype in {1: (), 2: ("int16",), 4: ("int16", self.output_type)}[together]:
            pairs = zip(packed[::2], packed[1::2], strict=True)
            packed = [target.pack(first, second, dtype) for first, second in pairs]
        packed = [self.clamp(values).to(self.output_type) for values in packed]
        found_at = packed_order(count, together, lanes)
        order = [found_at[lane] for lane in np.argsort(places)] + found_at[len(places) :]
        if together == 1:
            return self._with_offset(concatenate(packed).shuffle(order[: len(places)]))
        # LLVM can loop for ever if it tries to merge this shuffle with those before and after it.
        ordered = concatenate(list(map(target.opaque, packed))).shuffle(order)
        whole = map(target.opaque, ordered.split(together * lanes))
        return self._with_offset(concatenate(list(whole)).resize(len(places)))

    def _with_offset(self, values: Value) -> Value:
        return values + self.offset if self.offset else values

    def clamp(self, values: Value) -> Value:
        """Apply the activation's bounds, except those that the type already imposes."""
        if values.is_float:
            lowest, highest = -math.inf, math.inf
        else:
            lowest, highest = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
        if self.low > lowest:
            values = values.at_least(self.low)
        return values.at_most(self.high) if self.high < highest else values


def _register(fields: Fields, number: int, lanes: int, field: int) -> Value:
    return fields(field).shuffle(range(number * lanes, (number + 1) * lanes))


@frozen()
class LoopEpilogue:
    """An epilogue inside a StridedLoop, which gets its table as one more operand."""

    epilogue: Epilogue
    channels: int

    @classmethod
    def of(
        cls, stage: OutputStage, dtype: str, shape: Shape, largest: float, offset: int = 0
    ) -> tuple["LoopEpilogue", Operand]:
        epilogue = Epilogue.of(stage, dtype, largest, offset)
        table = epilogue.table(stage)
        channels = table.shape[1]
        along = (channels,) if channels > 1 else ()
        return cls(epilogue, channels), Operand.broadcast(table, epilogue.table_type, along, shape)

    def __call__(self, sums: Value, table: Cursor, target: Target) -> Value:
        return self.epilogue(sums, lambda field: table.load(field * self.channels), target)


@frozen()
class RequantizeSum(LoopBody):
    stage: LoopEpilogue
    divisor: float = 1  # A float MEAN has this in place of a bias.

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        sums, bias, output, table = operands
        total = sums.load() / self.divisor if self.divisor != 1 else sums.load() + bias.load()
        output.store(self.stage(total, table, target))
