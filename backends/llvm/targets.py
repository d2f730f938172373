"""The instruction sets. Routines emit portable vector IR, except through the methods here."""

from dataclasses import replace
from typing import ClassVar

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value, concatenate


@frozen()
class Dot:
    """One multiply-accumulate instruction: each lane gains a sum of `terms` products."""

    terms: int
    input_type: str
    weight_type: str
    sum_type: str = "int32"


FLOATS = Dot(1, "float32", "float32", "float32")
WORDS = Dot(1, "int16", "int16")
WORD_PAIRS = Dot(2, "int16", "int16")
BYTE_QUADS = Dot(4, "int8", "int8")
UNSIGNED_BYTE_QUADS = Dot(4, "uint8", "int8")


def packed_order(registers: int, together: int, lanes: int) -> list[int]:
    """Where each 32-bit lane ends up when groups of `together` registers are packed into one.

    x86 packs each 128 bits separately, so four lanes of one register follow four of the next.
    Interleaving, which expands one register into several, reads its lanes in the same order.
    """
    return [
        (number // together * lanes + lane // 4 * 4) * together + number % together * 4 + lane % 4
        for number in range(registers)
        for lane in range(lanes)
    ]


@frozen()
class Target:
    """Generic vector IR, which LLVM compiles for any CPU. Subclasses know better instructions."""

    name: str
    architecture: str = ""  # The LLVM triple starts with this.
    features: tuple[str, ...] = ()
    lanes: int = 4  # A register holds this many 32-bit values.
    registers: int = 16
    word_dot: Dot = WORDS
    byte_dot: Dot | None = None

    high_mul_shift: ClassVar[int] = 0

    def dot(self, dot: Dot, sums: Value, x: Value, weights: Value) -> Value:
        if sums.is_float:
            return x.intrinsic("fmuladd", weights, sums)
        return sums + x.to(sums.dtype) * weights.to(sums.dtype)

    def saturating_rounding_doubling_high_mul(self, values: Value, multipliers: Value) -> Value:
        """(values * multipliers + 2**30) >> 31, for one register of int32."""
        return ((values.to("int64") * multipliers.to("int64") + 2**30) >> 31).to("int32")

    @property
    def high_mul_order(self) -> list[int]:
        """The lane order in which `high_multiply` needs the fewest shuffles."""
        return list(range(self.lanes))

    def high_multiply(self, values: Value, multipliers: Value) -> Value:
        """(values * multipliers) >> (30 + `high_mul_shift`), for one register of int32."""
        return (values.to("int64") * multipliers.to("int64") >> 30).to("int32")

    def pack(self, first: Value, second: Value, dtype: str) -> Value:
        """Two registers saturated to a type of half the width, in `packed_order`."""
        return concatenate([first, second]).saturate(dtype)

    def interleave(self, first: Value, second: Value) -> list[Value]:
        """Two registers of alternating values: from the low half of each 128 bits, and the high."""
        half = first.lanes * 2 // self.lanes
        low = [lane for lane in range(first.lanes) if lane // half % 2 == 0]
        mask = [lane + other for lane in low for other in (0, first.lanes)]
        return [first.shuffle((lane + at for lane in mask), second) for at in (0, half)]

    def look_up(self, table: Pointer, indices: Value) -> Value:
        """One register of bytes, from a table of 256."""
        return table.gather(indices)

    def opaque(self, values: Value) -> Value:
        """The same value behind an optimization barrier, so that LLVM cannot combine it."""
        return values

    def pause(self, function: Function) -> None:
        """Emit the spin-wait hint, if the CPU has one."""


class X86(Target):
    high_mul_shift = 2

    def dot(self, dot: Dot, sums: Value, x: Value, weights: Value) -> Value:
        call, width = sums.function.call, 32 * self.lanes
        if dot.terms == 1:
            return super().dot(dot, sums, x, weights)
        if self.byte_dot and sums.dtype == "int32":
            name = "vpdpbusd" if dot.terms == 4 else "vpdpwssd"
            return call(f"llvm.x86.avx512.{name}.{width}", "int32", self.lanes, sums, x, weights)
        name = "avx2.pmadd.wd" if width == 256 else "avx512.pmaddw.d.512"
        total = sums + call(f"llvm.x86.{name}", "int32", self.lanes, x, weights).to(sums.dtype)
        # LLVM would reassociate these additions, and then spill registers.
        return self.opaque(total) if total.dtype == "int32" else total

    def opaque(self, values: Value) -> Value:
        empty_assembly = f'call {values.type} asm "", "=v,0"({values})'
        return values.function.compute(empty_assembly, values.dtype, values.lanes)

    def saturating_rounding_doubling_high_mul(self, values: Value, multipliers: Value) -> Value:
        even, odd = self._products(values, multipliers)
        return self._high_halves((even + 2**30) << 1, (odd + 2**30) << 1)

    @property
    def high_mul_order(self) -> list[int]:
        return [first + lane for first in range(0, self.lanes, 4) for lane in (0, 2, 1, 3)]

    def high_multiply(self, values: Value, multipliers: Value) -> Value:
        return self._high_halves(*self._products(values, multipliers))

    def _products(self, values: Value, multipliers: Value) -> list[Value]:
        """The 64-bit products of the even lanes and of the odd ones, as pmuldq makes them."""

        def widened(factor: Value, odd: int) -> Value:
            moved = factor.shuffle(lane | odd for lane in range(self.lanes))
            return moved.view("int64") << 32 >> 32

        return [widened(values, odd) * widened(multipliers, odd) for odd in (0, 1)]

    def _high_halves(self, even: Value, odd: Value) -> Value:
        lanes = ((lane | 1) + self.lanes * (lane % 2) for lane in range(self.lanes))
        return even.view("int32").shuffle(lanes, odd.view("int32"))

    def pack(self, first: Value, second: Value, dtype: str) -> Value:
        name = {"int16": "packssdw", "int8": "packsswb", "uint8": "packuswb"}[dtype]
        name = f"avx2.{name}" if self.lanes == 8 else f"avx512.{name}.512"
        return first.function.call(f"llvm.x86.{name}", dtype, 2 * first.lanes, first, second)

    def look_up(self, table: Pointer, indices: Value) -> Value:
        """pshufb looks up the low four bits, and each higher bit selects between two halves."""
        name = "avx2.pshuf.b" if self.lanes == 8 else "avx512.pshuf.b.512"
        low, everywhere = indices & 15, [lane % 16 for lane in range(indices.lanes)]
        is_set = {bit: (indices & bit).compare("!=", 0) for bit in (16, 32, 64, 128)}

        def among(first: int, count: int) -> Value:
            if count == 16:
                part = (table + first).load(16).shuffle(everywhere)
                return low.function.call(f"llvm.x86.{name}", "uint8", low.lanes, part, low)
            half = count // 2
            return among(first + half, half).where(is_set[half], among(first, half))

        return among(0, 256)

    def pause(self, function: Function) -> None:
        function.declarations.add("declare void @llvm.x86.sse2.pause()")
        function.emit("call void @llvm.x86.sse2.pause()")


class Neon(Target):
    high_mul_shift = 1

    def dot(self, dot: Dot, sums: Value, x: Value, weights: Value) -> Value:
        if dot.terms == 1:
            return super().dot(dot, sums, x, weights)
        name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
        return sums.function.call(name, "int32", 4, sums, x, weights)

    def saturating_rounding_doubling_high_mul(self, values: Value, multipliers: Value) -> Value:
        return values.intrinsic("aarch64.neon.sqrdmulh", multipliers)

    def high_multiply(self, values: Value, multipliers: Value) -> Value:
        return values.intrinsic("aarch64.neon.sqdmulh", multipliers)

    def look_up(self, table: Pointer, indices: Value) -> Value:
        """Each tbx looks up 64 entries, and leaves the lanes whose index is outside them."""
        found = indices
        for first in range(0, 256, 64):
            parts = (table + first).load(64).split(16)
            found = found.intrinsic("aarch64.neon.tbx4", *parts, indices - first)
        return found


_AVX2 = ("avx2", "fma", "f16c")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")
_AVX512_VNNI = (*_AVX512, "avx512vnni")

_AVX2_ROW = X86("avx2", "x86_64", _AVX2, lanes=8, word_dot=WORD_PAIRS)
_AVX512_ROW = replace(_AVX2_ROW, name="avx512", features=_AVX512, lanes=16, registers=32)
_NEON_ROW = Neon("neon", "aarch64", ("neon",), registers=32)

# Best first. The first that the CPU can run is used.
TARGETS = (
    replace(_AVX512_ROW, name="avx512_vnni", features=_AVX512_VNNI, byte_dot=UNSIGNED_BYTE_QUADS),
    _AVX512_ROW,
    replace(_AVX2_ROW, name="avx_vnni", features=(*_AVX2, "avxvnni"), byte_dot=UNSIGNED_BYTE_QUADS),
    _AVX2_ROW,
    replace(_NEON_ROW, name="neon_dot", features=("neon", "dotprod"), byte_dot=BYTE_QUADS),
    _NEON_ROW,
    Target("portable"),
)
