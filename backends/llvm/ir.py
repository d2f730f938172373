"""A small writer of LLVM IR, in which vector code reads like NumPy.

Types go by NumPy's names, so a value knows whether it is signed. Nothing here imports llvmlite.
"""

import functools
import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from motelite._frozen import frozen

_FLOATS = {"float16": "half", "float32": "float", "float64": "double"}
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


@functools.cache
def bits_of(dtype: str) -> int:
    return 1 if dtype == "bool" else np.dtype(dtype).itemsize * 8


@functools.cache
def type_text(dtype: str, lanes: int) -> str:
    element = _FLOATS.get(dtype) or f"i{bits_of(dtype)}"
    return f"<{lanes} x {element}>" if lanes else element


@frozen(eq=False)
class Value:
    """A vector in registers, or with `lanes` 0 a scalar. Integer arithmetic wraps."""

    function: "Function"
    text: str
    dtype: str
    lanes: int

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def type(self) -> str:
        return type_text(self.dtype, self.lanes)

    @property
    def is_float(self) -> bool:
        return self.dtype in _FLOATS

    @property
    def is_signed(self) -> bool:
        return self.dtype.startswith("int")

    def like(self, other: "ValueOrNumber") -> "Value":
        """`other` as an operand for this value: a number or a scalar is splatted to every lane."""
        if not isinstance(other, Value):
            return self.function.constant(other, self.dtype, self.lanes)
        return other.splat(self.lanes) if self.lanes and not other.lanes else other

    def _binary(self, opcode: str, other: "ValueOrNumber", dtype: str | None = None) -> "Value":
        instruction = f"{opcode} {self}, {self.like(other).text}"
        return self.function.compute(instruction, dtype or self.dtype, self.lanes)

    def __add__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("fadd" if self.is_float else "add", other)

    def __sub__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("fsub" if self.is_float else "sub", other)

    def __mul__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("fmul" if self.is_float else "mul", other)

    def __truediv__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("fdiv", other)

    def __floordiv__(self, other: "ValueOrNumber") -> "Value":
        """Unsigned division, so neither operand may be negative. The same holds for `%`."""
        return self._binary("udiv", other)

    def __mod__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("urem", other)

    def __neg__(self) -> "Value":
        if self.is_float:
            return self.function.compute(f"fneg {self}", self.dtype, self.lanes)
        return self.like(0) - self

    def __and__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("and", other)

    def __or__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("or", other)

    def __lshift__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("shl", other)

    def __rshift__(self, other: "ValueOrNumber") -> "Value":
        return self._binary("ashr" if self.is_signed else "lshr", other)

    def compare(self, relation: str, other: "ValueOrNumber") -> "Value":
        """A bool for each lane. Of the relations, only "!=" holds for a NaN."""
        if relation in _COMPARISONS:
            order = "o" if self.is_float else "s" if self.is_signed else "u"
            test = order + _COMPARISONS[relation]
        else:
            test = {"==": ("eq", "oeq"), "!=": ("ne", "une")}[relation][self.is_float]
        return self._binary(f"{'fcmp' if self.is_float else 'icmp'} {test}", other, "bool")

    def where(self, condition: "Value", otherwise: "ValueOrNumber") -> "Value":
        instruction = f"select {condition}, {self}, {self.like(otherwise)}"
        return self.function.compute(instruction, self.dtype, self.lanes)

    def at_least(self, low: "ValueOrNumber") -> "Value":
        """The maximum of the two. A NaN in this value is kept, and one in `low` is ignored."""
        if self.is_float:
            return self.like(low).where(self.compare("<", low), self)
        return self.intrinsic("smax" if self.is_signed else "umax", low)

    def at_most(self, high: "ValueOrNumber") -> "Value":
        if self.is_float:
            return self.like(high).where(self.compare(">", high), self)
        return self.intrinsic("smin" if self.is_signed else "umin", high)

    def clamp(self, low: float, high: float) -> "Value":
        """It emits nothing for a bound that the type already imposes."""
        if self.is_float:
            lowest, highest = -np.inf, np.inf
        else:
            lowest, highest = np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
        values = self.at_least(low) if low > lowest else self
        return values.at_most(high) if high < highest else values

    def intrinsic(self, name: str, *others: "ValueOrNumber") -> "Value":
        """One of LLVM's intrinsics whose operands and result all have this type."""
        arguments = [self, *map(self.like, others)]
        element = f"{'f' if self.is_float else 'i'}{bits_of(self.dtype)}"
        suffix = f"v{self.lanes}{element}" if self.lanes else element
        return self.function.call(f"llvm.{name}.{suffix}", self.dtype, self.lanes, *arguments)

    def to(self, dtype: str) -> "Value":
        """Convert as C does. A float must be within the range of the integer that it becomes."""
        widens = bits_of(dtype) > bits_of(self.dtype)
        if self.is_float and dtype not in _FLOATS:
            opcode = "fptosi" if dtype.startswith("int") else "fptoui"
        elif not self.is_float and dtype in _FLOATS:
            opcode = "sitofp" if self.is_signed else "uitofp"
        elif bits_of(dtype) == bits_of(self.dtype):
            return Value(self.function, self.text, dtype, self.lanes)
        elif self.is_float:
            opcode = "fpext" if widens else "fptrunc"
        else:
            opcode = ("sext" if self.is_signed else "zext") if widens else "trunc"
        instruction = f"{opcode} {self} to {type_text(dtype, self.lanes)}"
        return self.function.compute(instruction, dtype, self.lanes)

    def saturate(self, dtype: str) -> "Value":
        limits = np.iinfo(dtype)
        return self.clamp(limits.min, limits.max).to(dtype)

    def view(self, dtype: str) -> "Value":
        """A bitcast to lanes of another type."""
        lanes = self.lanes * bits_of(self.dtype) // bits_of(dtype)
        return self.function.compute(f"bitcast {self} to {type_text(dtype, lanes)}", dtype, lanes)

    def shuffle(self, lanes: Iterable[int], second: "Value | None" = None) -> "Value":
        """The chosen lanes. Those of `second` are numbered after this value's."""
        chosen = list(lanes)
        if chosen == list(range(self.lanes)):
            return self
        mask = [f"i32 {lane}" for lane in chosen]
        other = second or f"{self.type} zeroinitializer"
        instruction = f"shufflevector {self}, {other}, <{len(mask)} x i32> <{', '.join(mask)}>"
        return self.function.compute(instruction, self.dtype, len(mask))

    def resize(self, lanes: int) -> "Value":
        """The first lanes, or all of them followed by zeros."""
        return self.shuffle(min(lane, self.lanes) for lane in range(lanes))

    def split(self, lanes: int) -> list["Value"]:
        return [self.shuffle(range(at, at + lanes)) for at in range(0, self.lanes, lanes)]

    def splat(self, lanes: int) -> "Value":
        return build_vector([self]).shuffle([0] * lanes)

    def lane(self, index: int) -> "Value":
        return self.function.compute(f"extractelement {self}, i32 {index}", self.dtype, 0)


ValueOrNumber = Value | int | float


def build_vector(scalars: Sequence[Value]) -> Value:
    function, dtype = scalars[0].function, scalars[0].dtype
    vector = Value(function, "poison", dtype, len(scalars))
    for lane, scalar in enumerate(scalars):
        instruction = f"insertelement {vector}, {scalar}, i32 {lane}"
        vector = function.compute(instruction, dtype, len(scalars))
    return vector


def concatenate(vectors: Sequence[Value]) -> Value:
    """Join vectors of one size."""
    if len(vectors) == 1:
        return vectors[0]
    half = (len(vectors) + 1) // 2
    first, second = concatenate(vectors[:half]), concatenate(vectors[half:])
    return first.shuffle(range(first.lanes + second.lanes), second.resize(first.lanes))


@frozen(eq=False)
class Pointer:
    """An address of elements of `dtype`. No access assumes any alignment."""

    function: "Function"
    text: str
    dtype: str

    def __str__(self) -> str:
        return f"ptr {self.text}"

    def __add__(self, elements: Value | int) -> "Pointer":
        if elements == 0:
            return self
        index = elements.to("int64") if isinstance(elements, Value) else f"i64 {elements}"
        text = self.function.name(f"getelementptr {type_text(self.dtype, 0)}, {self}, {index}")
        return Pointer(self.function, text, self.dtype)

    def __getitem__(self, index: Value | int) -> Value:
        return (self + index).load()

    def of(self, dtype: str) -> "Pointer":
        return Pointer(self.function, self.text, dtype)

    def load(self, lanes: int = 0) -> Value:
        instruction = f"load {type_text(self.dtype, lanes)}, {self}, align 1"
        return self.function.compute(instruction, self.dtype, lanes)

    def gather(self, indices: Value) -> Value:
        """Load self[index] for each lane. Unused lanes must hold valid indices too."""
        return build_vector([self[indices.lane(lane)] for lane in range(indices.lanes)])

    def load_pointer(self, index: int) -> "Pointer":
        """Load a pointer from a table of 64-bit addresses."""
        text = self.function.name(f"inttoptr {self.of('int64')[index]} to ptr")
        return Pointer(self.function, text, "uint8")

    def store(self, value: Value) -> None:
        self.function.emit(f"store {value}, {self}, align 1")


class Function:
    """`void name(arguments, start, stop)`: a table of addresses, and a range of tiles."""

    def __init__(self, symbol: str) -> None:
        self._lines = [f"define void @{symbol}(ptr %arguments, i64 %start, i64 %stop) #0 {{", "b:"]
        self._numbers = itertools.count()
        self._block = "b"
        self.declarations: set[str] = set()
        self.start, self.stop = (Value(self, name, "int64", 0) for name in ("%start", "%stop"))

    def text(self) -> str:
        return "\n".join([*self._lines, "ret void", "}"])

    def arguments(self, *dtypes: str) -> list[Pointer]:
        table = Pointer(self, "%arguments", "int64")
        return [table.load_pointer(position).of(dtype) for position, dtype in enumerate(dtypes)]

    def emit(self, instruction: str) -> None:
        self._lines.append(instruction)

    def name(self, instruction: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def compute(self, instruction: str, dtype: str, lanes: int) -> Value:
        return Value(self, self.name(instruction), dtype, lanes)

    def constant(self, number: float, dtype: str, lanes: int = 0) -> Value:
        if dtype in _FLOATS:
            with np.errstate(over="ignore"):
                text = "0x" + struct.pack(">d", np.dtype(dtype).type(number)).hex()
        else:
            half = 1 << bits_of(dtype) - 1
            text = str((int(number) + half) % (2 * half) - half)
        return Value(self, f"splat ({type_text(dtype, 0)} {text})" if lanes else text, dtype, lanes)

    def call(self, symbol: str, dtype: str, lanes: int, *arguments: Value) -> Value:
        result = type_text(dtype, lanes)
        types = ", ".join(argument.type for argument in arguments)
        self.declarations.add(f"declare {result} @{symbol}({types})")
        instruction = f"call {result} @{symbol}({', '.join(map(str, arguments))})"
        return self.compute(instruction, dtype, lanes)

    def loop(
        self,
        start: Value | int,
        stop: Value | int,
        step: int = 1,
        carrying: list[Value] | None = None,
    ) -> Iterator[Value]:
        """`for index in function.loop(...)` emits its body once, as a loop in the machine code.

        `carrying` holds the loop-carried values. The body may replace its items, which then become
        phi nodes and are also valid after the loop.
        """
        first, carrying = self.start.like(start), carrying or []
        if isinstance(start, int) and isinstance(stop, int):
            if stop - start <= step:
                yield from [first] if start < stop else []
                return
            entry: Iterable[None] = [None]  # It is known to run, so it needs no test on entry.
        else:
            entry = self.when(first.compare("<", stop), carrying)
        for _ in entry:
            state, again = [first, *carrying], list[Value]()
            for _ in self.repeat(again, state):
                index, *carrying[:] = state
                yield index
                state[:] = [index + step, *carrying]
                again.append(state[0].compare("<", stop))

    def pieces(
        self, length: int, lanes: int, carrying: list[Value] | None = None
    ) -> Iterator[tuple[Value | int, int]]:
        """A loop that yields each vector's start and length. The last one may be short."""
        rest = length % lanes
        for at in self.loop(0, length - rest, lanes, carrying):
            yield at, lanes
        if rest:
            yield length - rest, rest

    def overlapping_chunks(
        self, length: int, lanes: int, carrying: list[Value] | None = None
    ) -> Iterator[Value | int]:
        """A loop that yields each vector's start. The last may overlap the one before."""
        if length:
            yield from self.loop(0, length - length % lanes, lanes, carrying)
            if length % lanes:
                yield length - lanes

    def when(self, condition: Value, carrying: list[Value] | None = None) -> Iterator[None]:
        """`for _ in function.when(...)` emits a body that runs only if `condition` holds."""
        carrying = carrying or []
        before, skipped = self._block, list(carrying)
        body, after = self._label(), self._label()
        self.emit(f"br {condition}, label %{body}, label %{after}")
        self._enter(body)
        yield
        last = self._block
        self.emit(f"br label %{after}")
        self._enter(after)
        carrying[:] = [
            self.compute(_phi(old, before, new, last), new.dtype, new.lanes)
            for old, new in zip(skipped, carrying, strict=True)
        ]

    def repeat(self, again: list[Value], carrying: list[Value] | None = None) -> Iterator[None]:
        """A do-while loop: the body runs again for as long as it leaves `again[0]` true."""
        carrying = carrying or []
        before, initial = self._block, list(carrying)
        body, after = self._label(), self._label()
        self.emit(f"br label %{body}")
        self._enter(body)
        place = len(self._lines)
        carrying[:] = merged = [self.compute("", value.dtype, value.lanes) for value in initial]
        yield
        for line, values in enumerate(zip(merged, initial, carrying, strict=True), start=place):
            phi, old, new = values
            self._lines[line] = f"{phi.text} = {_phi(old, before, new, self._block)}"
        self.emit(f"br {again[0]}, label %{body}, label %{after}")
        self._enter(after)

    def _label(self) -> str:
        return f"b{next(self._numbers)}"

    def _enter(self, label: str) -> None:
        self.emit(f"{label}:")
        self._block = label


def _phi(first: Value, first_block: str, second: Value, second_block: str) -> str:
    return f"phi {first.type} [{first.text}, %{first_block}], [{second.text}, %{second_block}]"
