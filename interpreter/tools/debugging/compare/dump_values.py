"""A tensor's values from what a board wrote: its bytes, or numbers in hex or decimal."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite._numbers import DECIMAL, HEX, INTEGER, parse_hex, parse_number
from motelite.interpreter.tools.debugging.compare.differences import PartialTensor
from motelite.interpreter.values import is_quantized
from motelite.kernels.common.checks import quantization_of, type_range
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

_MAX_HEX_DIGITS = 16  # A longer word is a string of bytes.
_FLOAT_ERROR = 1e-5  # This is the relative error of a printed float32.


@dataclass(frozen=True)
class Listing:
    """A tensor's numbers, or the first of them, as they are written."""

    words: Sequence[str]
    is_memory: bool = False  # The words are known to be bytes in memory order.

    def fills(self, spec: TensorSpec) -> bool:
        if self._is_bytes(spec):
            return len(self._digits) == 2 * spec.nbytes
        return len(self.words) == spec.size

    def evident_base(self, spec: TensorSpec) -> int | None:
        """16 or 10, if the words could not be in the other."""
        decimal = DECIMAL if spec.dtype.kind in "fc" else INTEGER
        words = set(self.words)
        hex_only = (HEX.fullmatch(word) and not decimal.fullmatch(word) for word in words)
        if self.is_memory or any(hex_only):
            return 16
        too_long = spec.dtype.itemsize == 1 and any(len(word) == 3 for word in words)
        return 10 if too_long or not all(map(HEX.fullmatch, words)) else None

    def base(self, spec: TensorSpec, other_bases: Collection[int]) -> int:
        """`other_bases` has the bases in which the same board evidently wrote other dumps."""
        if base := self.evident_base(spec):
            return base
        if len(other_bases) == 1:
            return min(other_bases)
        if {len(word) for word in self.words} == {2 * spec.dtype.itemsize}:
            raise InputError("its numbers may be hex or decimal; end its name in .hex or .dec")
        return 10

    @cached_property
    def is_prefixed(self) -> bool:
        return any("x" in word for word in self.words)

    def values(self, spec: TensorSpec, base: int, is_exact: bool = False) -> Array | PartialTensor:
        """Without `is_exact`, numbers with a point may be rounded, or dequantized."""
        if base == 16 and self._is_bytes(spec):
            content = bytes.fromhex(self._digits)
            count, rest = divmod(len(content), spec.dtype.itemsize)
            first = to_tensor(content, spec) if rest or count > spec.size else _flat(content, spec)
            return _tensor(first, first, spec)
        if len(self.words) > spec.size:
            raise InputError(f"it has {len(self.words):,} values, but {spec} has {spec.size:,}")
        try:
            bits = 8 * spec.dtype.itemsize
            numbers = parse_hex(self.words, bits) if base == 16 else []
            decimals = np.array([] if numbers else list(map(parse_number, self.words)), object)
        except ValueError as error:
            raise InputError(str(error)) from None
        if base == 10:
            return _tensor(*self._decimal_bounds(decimals, spec, is_exact), spec)
        if self._widths == {2} and spec.dtype.itemsize > 1 and len(self.words) < spec.size:
            raise InputError(f"it may be the first values of {spec}, or its first bytes; give all")
        first = _from_bits(numbers, spec)
        return _tensor(first, first, spec)

    def _decimal_bounds(
        self, numbers: Array, spec: TensorSpec, is_exact: bool
    ) -> tuple[Array, Array]:
        # Arduino prints 2 decimals. printf's 6 are within the tolerance, unless all are small.
        is_float = spec.dtype.kind == "f" and not is_exact and self._decimals >= 2
        if is_float and (self._decimals < 6 or max(abs(numbers)) < 0.1):
            gap = 0.5 / 10**self._decimals
            return _typed(numbers - gap, spec), _typed(numbers + gap, spec)
        has_points = not all(map(INTEGER.fullmatch, self.words))
        may_be_real = is_quantized(spec) and has_points and not is_exact
        real = self._quantized(numbers.astype(float), spec) if may_be_real else None
        try:
            quantized = _typed(numbers, spec)
        except InputError as error:
            if real:
                return real
            also = f", or real values that fit {spec.quantization}" if may_be_real else ""
            raise InputError(f"{error}{also}") from None
        if real and not np.array_equal(real[0], quantized.ravel()):
            raise InputError(
                "its numbers may be quantized or dequantized values; print the integers with no "
                "point, or end its name in .dec if that is what they are"
            )
        return quantized, quantized

    def _quantized(self, real: Array, spec: TensorSpec) -> tuple[Array, Array] | None:
        """The least and the greatest integers that would be printed so, if there are any."""
        scales, zero_points = (
            np.broadcast_to(part, spec.shape).flat[: real.size]
            for part in quantization_of(spec).broadcast(spec.shape)
        )
        with np.errstate(all="ignore"):
            unrounded = real / scales + zero_points
            half_digits = np.array(list(map(_half_digit, self.words)))
            gaps = (half_digits + _FLOAT_ERROR * abs(real)) / scales
            type_min, type_max = type_range(spec)
            low = np.maximum(np.ceil(unrounded - gaps - _FLOAT_ERROR), type_min)
            high = np.minimum(np.floor(unrounded + gaps + _FLOAT_ERROR), type_max)
            if not (low <= high).all():
                return None
            if not self._decimals:  # Then 0.5 is short for 0.500000.
                low = high = np.clip(np.rint(unrounded), low, high)
            return low.astype(spec.dtype), high.astype(spec.dtype)

    @cached_property
    def _decimals(self) -> int:
        """The digits after each number's point, or 0 if they vary or there is an exponent."""
        fractions = {re.sub(r"\d", "0", word.partition(".")[2]) for word in self.words}
        return len(min(fractions)) if len(fractions) == 1 and min(fractions).isdigit() else 0

    @cached_property
    def _digits(self) -> str:
        return "".join(word.removeprefix("0x") for word in self.words)

    @cached_property
    def _widths(self) -> set[int]:
        return {len(word.removeprefix("0x")) for word in self.words}

    def _is_bytes(self, spec: TensorSpec) -> bool:
        """Whether it lists the tensor's memory, and not its values."""
        is_string = self.is_memory or max(self._widths, default=0) > _MAX_HEX_DIGITS
        is_listed = self._widths == {2} and spec.size < len(self.words) <= spec.nbytes
        return (is_string or is_listed) and bool(re.fullmatch("(?:[0-9a-f]{2})*+", self._digits))


def _half_digit(word: str) -> float:
    """The most that rounding to its last digit can have changed a number."""
    match = DECIMAL.fullmatch(word)
    if match is None or not match["digits"] or match["twos"]:
        return 0
    return float(f"0.{'0' * len(match['digits'].partition('.')[2])}5e{match['tens'] or 0}")


def _tensor(low: Array, high: Array, spec: TensorSpec) -> Array | PartialTensor:
    bounds = PartialTensor(low.ravel(), high.ravel())
    return low.reshape(spec.shape) if (low.size, bounds.basis) == (spec.size, "values") else bounds


def to_tensor(content: bytes | Array, spec: TensorSpec) -> Array:
    """From a file of raw bytes, or from an array in any shape and type."""
    if isinstance(content, bytes):
        if len(content) != spec.nbytes:
            raise InputError(f"it has {len(content):,} bytes, but {spec} takes {spec.nbytes:,}")
        return _flat(content, spec).reshape(spec.shape)
    if content.size != spec.size:
        raise InputError(f"it has {content.size:,} values, but {spec} has {spec.size:,}")
    return _typed(content, spec).reshape(spec.shape)


def _flat(content: bytes, spec: TensorSpec) -> Array:
    return np.frombuffer(content, spec.dtype.newbyteorder("<")).astype(spec.dtype)


def _typed(numbers: Array, spec: TensorSpec) -> Array:
    if numbers.dtype.kind in "SU" or (numbers.dtype.kind == "c" and spec.dtype.kind != "c"):
        raise InputError(f"it holds {numbers.dtype}, but should be {spec}")
    if spec.dtype.kind in "fc" or numbers.dtype == spec.dtype:
        with np.errstate(all="ignore"):
            return numbers.astype(spec.dtype)
    listed = numbers.ravel().tolist()
    for number in listed:
        if number % 1 != 0:
            raise InputError(f"it has {number}, but {spec} needs the quantized integers")
    return _from_bits(list(map(int, listed)), spec)


def _from_bits(numbers: list[int], spec: TensorSpec) -> Array:
    """Each number is the bits of one value, signed or unsigned: 255 and -1 are the same byte."""
    if spec.dtype.kind == "c":
        raise InputError(f"{spec} can only be read from its bytes")
    count = 256**spec.dtype.itemsize
    low, high = min(numbers, default=0), max(numbers, default=0)
    if low < -count // 2 or high >= (count // 2 if low < 0 else count):
        first, last = (end if end.bit_length() <= 128 else "far more" for end in (low, high))
        raise InputError(f"its values run from {first} to {last}, which {spec} cannot hold")
    unsigned = np.array([number % count for number in numbers], f"<u{spec.dtype.itemsize}")
    return _flat(unsigned.tobytes(), spec)
