"""The epilogue: an output stage in registers, which requantizes, narrows and clamps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value, concatenate
from motelite.backends.llvm.routines.rounding import RULES, RoundingCode, rounding_code
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target, packed_order
from motelite.kernels.quantization.requantization import Clamp, OutputStage, Requantization
from motelite.schema.tensor import Array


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
    constants: tuple[float, ...] = ()  # With these, it needs no table.

    @classmethod
    def of(
        cls, stage: OutputStage, output_type: str, largest: float = math.inf, offset: int = 0
    ) -> "Epilogue":
        """`largest` bounds the accumulators' magnitude."""
        rounding = rounding_code(stage, largest) if isinstance(stage, Requantization) else None
        return cls(output_type, stage.low, stage.high, rounding, offset)

    @classmethod
    def compiled_in(cls, stage: OutputStage, dtype: str, largest: float = math.inf) -> "Epilogue":
        """For a stage with one multiplier, which becomes a constant in the code."""
        epilogue = cls.of(stage, dtype, largest)
        return replace(epilogue, constants=tuple(row.item() for row in epilogue.table(stage)))

    def table(self, stage: OutputStage) -> Array:
        """The rounding's constants as [fields, channels], or [fields, 1] if they are per tensor."""
        if self.rounding is None or isinstance(stage, Clamp):
            return np.zeros((0, 1), self.table_type)
        return np.array(self.rounding.table(stage), self.table_type)

    def operands(self, stage: OutputStage) -> list[Operand]:
        """The table's rows, as the last operands of a StridedLoop."""
        return [Operand.constant(row, self.table_type) for row in self.table(stage)]

    @property
    def table_type(self) -> str:
        return self.rounding.table_type if self.rounding else "int32"

    @property
    def registers_packed(self) -> int:
        """How many registers of sums are narrowed together into one."""
        narrows = self.rounding and self.output_type in ("int8", "uint8", "int16")
        return 4 // np.dtype(self.output_type).itemsize if narrows else 1

    def __call__(self, sums: Value, target: Target, table: Sequence[Value] = ()) -> Value:
        """The output values for any number of registers of accumulators."""
        registers = sums.split(target.lanes)
        if self.rounding:
            splat = partial(sums.function.constant, dtype=self.table_type, lanes=sums.lanes)
            rows = (row.split(target.lanes) for row in table or map(splat, self.constants))
            by_register = zip(registers, *rows, strict=True)
            registers = [self.rounding(part, fields, target) for part, *fields in by_register]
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
        packed = [values.clamp(self.low, self.high).to(self.output_type) for values in packed]
        found_at = packed_order(count, together, lanes)
        order = [found_at[lane] for lane in np.argsort(places)] + found_at[len(places) :]
        if together == 1:
            values = concatenate(packed).shuffle(order[: len(places)])
        else:
            # LLVM can loop for ever if it tries to merge this shuffle with those around it.
            ordered = concatenate(list(map(target.opaque, packed))).shuffle(order)
            whole = map(target.opaque, ordered.split(together * lanes))
            values = concatenate(list(whole)).resize(len(places))
        return values + self.offset if self.offset else values


@frozen()
class RequantizeSum(LoopBody):
    epilogue: Epilogue
    divisor: float = 1  # A float MEAN has this in place of a bias.

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        sums, bias, output, *table = operands
        total = sums.load() / self.divisor if self.divisor != 1 else sums.load() + bias.load()
        output.store(self.epilogue(total, target, [row.load() for row in table]))
