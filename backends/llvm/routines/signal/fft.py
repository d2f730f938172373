"""Rfft, Irfft and RFFT2D, in float64 or bit-exact with kernels/signal/fixed_point_fft.py.

Every stage has the same form: it reads groups of `radix` adjacent points, and writes the results to
`radix` equal parts of another buffer. So once the points are in digit-reversed order, all stages
use full vectors. A buffer holds the real parts, and then the imaginary ones.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, STATUS, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.simd import fall_back_if, floor_power_of_two
from motelite.backends.llvm.targets import Target
from motelite.kernels.signal.fft import IrfftParams, Rfft2DParams, RfftParams
from motelite.kernels.signal.fixed_point_fft import FixedPointFft, split_into_radices
from motelite.schema.tensor import Array

# For each sample type: the type of the buffers between stages, and that of the arithmetic.
_TYPES = {"int16": ("int16", "int32"), "int32": ("int32", "int64"), "float32": ("float64",) * 2}
_PAIRED = 0  # Each imaginary part follows its real one, as in the op's operands.
_MAX_LENGTH = 2**16  # Each stage has a table as long as a signal.


@frozen()
class _Complex:
    real: Value
    imaginary: Value

    def __add__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imaginary + other.imaginary)

    def __sub__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real - other.real, self.imaginary - other.imaginary)

    def each(self, change: Callable[[Value], Value]) -> "_Complex":
        return _Complex(change(self.real), change(self.imaginary))

    def conjugate(self) -> "_Complex":
        return _Complex(self.real, -self.imaginary)

    def times_i(self) -> "_Complex":
        return _Complex(-self.imaginary, self.real)

    def shuffle(self, lanes: Sequence[int]) -> "_Complex":
        return self.each(lambda part: part.shuffle(lanes))


class _Points(NamedTuple):
    """Complex numbers in memory."""

    pointer: Pointer
    apart: int  # The imaginary parts are this far from the real ones, unless it is _PAIRED.
    computed_as: str

    def load(self, at: Value | int, lanes: int) -> _Complex:
        if self.apart == _PAIRED:
            both = (self.pointer + at * 2).load(2 * lanes)
            parts = [both.shuffle(range(part, 2 * lanes, 2)) for part in (0, 1)]
        else:
            parts = [(self.pointer + at + part).load(lanes) for part in (0, self.apart)]
        return _Complex(*(part.to(self.computed_as) for part in parts))

    def store(self, at: Value | int, values: _Complex) -> None:
        real, imaginary = (part.to(self.pointer.dtype) for part in (values.real, values.imaginary))
        if self.apart == _PAIRED:
            order = (lane + part for lane in range(real.lanes) for part in (0, real.lanes))
            (self.pointer + at * 2).store(real.shuffle(order, imaginary))
        else:
            (self.pointer + at).store(real)
            (self.pointer + at + self.apart).store(imaginary)


@frozen()
class RealFft(Code):
    """Arguments: input, output, scratch, the order of points, twiddles, status. Tiles are signals.

    A signal has `given` values, and the next one starts `pitch` further on.
    """

    type: str
    length: int
    inverse: bool
    given: int
    pitch: int

    @property
    def points(self) -> int:
        return self.length // 2

    @property
    def radices(self) -> list[int]:
        return split_into_radices(self.points)[0]

    def call(self, signals: int, site: Site) -> Call:
        buffer_type = _TYPES[self.type][0]
        scratch = site.scratch(signals * 2 * self.length, buffer_type)
        order = np.arange(self.points).reshape(self.radices).T
        twiddles = np.concatenate([*self._twiddles()], None)
        tables = (packed(order, "int32"), packed(twiddles, buffer_type))
        cycles = signals * self.length * (2 + len(self.radices))
        return Call(self, [Slot("input"), OUTPUT, scratch, *tables, STATUS], signals, cycles)

    def _twiddles(self) -> Iterator[Array]:
        """The twiddle factors of each stage, then those that split the real signal's spectrum."""
        points, span = self.points, 1
        for radix in self.radices:
            rest = points // (radix * span)
            turns = np.outer(np.arange(radix), np.arange(span).repeat(rest)) * rest
            yield self._on_circle(2 * np.pi * turns / points)
            span *= radix
        yield self._on_circle(np.pi * (np.arange(points // 2 + 1) / points + 0.5))

    def _on_circle(self, angles: Array) -> Array:
        if self.type != "float32":
            return FixedPointFft(self.length, np.dtype(self.type), self.inverse).on_circle(angles)
        return np.stack([np.cos(angles), np.sin(angles if self.inverse else -angles)])

    def emit(self, function: Function, target: Target) -> None:
        length, (buffer_type, computed) = self.length, _TYPES[self.type]
        dtypes = (self.type, self.type, buffer_type, "int32", buffer_type, "uint8")
        x, output, scratch, order, twiddles, status = function.arguments(*dtypes)
        # Each range of tiles reuses its first tile's scratch.
        scratch += function.start * (2 * length)
        lanes = 4 * target.lanes // np.dtype(computed).itemsize
        stages, pairs = len(self.radices), scratch + length
        split_twiddles = _Points(twiddles + stages * length, self.points // 2 + 1, computed)
        result = _Points(scratch + stages % 2 * length, self.points, computed)
        for signal in function.loop(function.start, function.stop):
            source = x + signal * self.pitch
            destination = output + signal * (length if self.inverse else length + 2)
            if self.type == "float32":
                self._require_finite(source, status, lanes)
            if self.inverse:
                bins, merged = self._paired(source), self._paired(pairs)
                self._merge_spectrum(bins, split_twiddles, merged, lanes)
            else:
                self._pad(source, pairs, target.lanes)
            for point in function.loop(0, self.points):
                pair = pairs + order[point] * 2
                (scratch + point).store(pair[0])
                (scratch + point + self.points).store(pair[1])
            self._transform(scratch, twiddles, lanes)
            if self.inverse:
                for at, count in function.pieces(self.points, lanes):
                    self._paired(destination).store(at, result.load(at, count))
            else:
                self._split_spectrum(result, split_twiddles, self._paired(destination), lanes)

    def _paired(self, pointer: Pointer) -> _Points:
        return _Points(pointer, _PAIRED, _TYPES[self.type][1])

    def _require_finite(self, source: Pointer, status: Pointer, lanes: int) -> None:
        """How far a NaN or an infinity spreads depends on the algorithm, so NumPy decides."""
        for at, count in source.function.pieces(self.given, lanes):
            fall_back_if(status, ((source + at).load(count) * 0).compare("!=", 0))

    def _pad(self, samples: Pointer, padded: Pointer, lanes: int) -> None:
        function = samples.function
        for at, count in function.pieces(self.given, lanes):
            (padded + at).store((samples + at).load(count).to(padded.dtype))
        for at, count in function.pieces(self.length - self.given, lanes):
            (padded + self.given + at).store(function.constant(0, padded.dtype, count))

    def _transform(self, scratch: Pointer, twiddles: Pointer, lanes: int) -> None:
        function, first = scratch.function, 0
        for radix, run in itertools.groupby(self.radices):
            last, part = first + len([*run]), self.points // radix
            count = floor_power_of_two(min(lanes, part))
            for stage in function.loop(first, last):
                places = (scratch + (stage + later & 1) * self.length for later in (0, 1))
                before, after, turns = (
                    _Points(at, self.points, _TYPES[self.type][1])
                    for at in (*places, twiddles + stage * self.length)
                )
                for at in function.overlapping_chunks(part, count):
                    groups = before.load(at * radix, count * radix)
                    apart = (groups.shuffle(range(n, count * radix, radix)) for n in range(radix))
                    terms = [self._divide(each, radix) for each in apart]
                    for n in range(1, radix):
                        terms[n] = self._rotate(terms[n], turns.load(at + n * part, count))
                    for n, values in enumerate(self._butterfly(terms)):
                        after.store(at + n * part, values)
            first = last

    def _butterfly(self, terms: list[_Complex]) -> list[_Complex]:
        first, radix = terms[0], len(terms)
        if radix == 2:
            return [first + terms[1], first - terms[1]]
        if radix == 4:
            (even, level), (odd, swing) = self._butterfly(terms[::2]), self._butterfly(terms[1::2])
            turned = [level - swing.times_i(), level + swing.times_i()]
            return [even + odd, turned[self.inverse], even - odd, turned[not self.inverse]]
        # Terms k and -k meet the same cosine and opposite sines, and so do results k and -k.
        ahead = range(1, radix // 2 + 1)
        sums, differences = ([op(terms[k], terms[-k]) for k in ahead] for op in _SUM_AND_DIFFERENCE)
        cosines, sines = self._on_circle(2 * np.pi * np.arange(radix) / radix)[:, 1:].tolist()
        if radix == 3:
            levels = [first - sums[0].each(_halved)]
            swings = [self._scale(differences[0], sines[0])]
        else:
            (a, b), (c, d), scale = sums, differences, self._scale
            levels = [first + scale(a, cosines[k]) + scale(b, cosines[1 - k]) for k in (0, 1)]
            swings = [scale(c, sines[0]) + scale(d, sines[1])]
            swings.append(scale(c, sines[1]) - scale(d, sines[0]))
        rising, falling = (
            [op(level, swing.times_i()) for level, swing in zip(levels, swings, strict=True)]
            for op in _SUM_AND_DIFFERENCE
        )
        return [sum(sums, first), *rising, *falling[::-1]]

    def _split_spectrum(self, half: _Points, twiddles: _Points, bins: _Points, lanes: int) -> None:
        ends = self._divide(half.load(0, 1), 2)
        zero = ends.real.like(0)
        bins.store(0, _Complex(ends.real + ends.imaginary, zero))
        bins.store(self.points, _Complex(ends.real - ends.imaginary, zero))
        for at, values in self._mirrored(half, twiddles, lanes):
            # As in C, these sums are 32 bits wide whatever the sample type.
            bins.store(at, values.each(lambda v: _halved(v if v.is_float else v.to("int32"))))

    def _merge_spectrum(self, bins: _Points, twiddles: _Points, half: _Points, lanes: int) -> None:
        first, last = bins.load(0, 1).real, bins.load(self.points, 1).real
        ends = _Complex(first + last, first - last)
        half.store(0, self._divide(self._wrapped(ends), 2))
        for at, values in self._mirrored(bins, twiddles, lanes):
            half.store(at, values)

    def _mirrored(
        self, source: _Points, twiddles: _Points, lanes: int
    ) -> Iterator[tuple[Value | int, _Complex]]:
        """Combine bin k with bin N - k. Yields output indices and their values."""
        pairs = self.points // 2
        count = floor_power_of_two(min(lanes, pairs))
        backwards = range(count)[::-1]
        for at in source.pointer.function.overlapping_chunks(pairs, count):
            mirror = -at + (self.points - count)
            lower = self._divide(source.load(at + 1, count), 2)
            conjugates = self._wrapped(source.load(mirror, count).shuffle(backwards).conjugate())
            upper = self._divide(conjugates, 2)
            even, difference = self._wrapped(lower + upper), self._wrapped(lower - upper)
            odd = self._wrapped(self._rotate(difference, twiddles.load(at + 1, count)))
            yield at + 1, even + odd
            yield mirror, (even - odd).conjugate().shuffle(backwards)

    def _wrapped(self, values: _Complex) -> _Complex:
        return values.each(lambda part: part.to(_TYPES[self.type][0]).to(part.dtype))

    def _round(self, products: Value) -> Value:
        bits = 8 * np.dtype(self.type).itemsize - 1
        return products if products.is_float else (products + (1 << bits - 1)) >> bits

    def _scale(self, values: _Complex, factor: float) -> _Complex:
        return values.each(lambda part: self._round(part * factor))

    def _divide(self, values: _Complex, divisor: int) -> _Complex:
        """Fixed point scales down in both directions, and floats only in the inverse FFT."""
        if self.type != "float32":
            return self._scale(values, np.iinfo(self.type).max // divisor)
        return self._scale(values, 1 / divisor) if self.inverse else values

    def _rotate(self, x: _Complex, by: _Complex) -> _Complex:
        real = x.real * by.real - x.imaginary * by.imaginary
        return _Complex(real, x.real * by.imaginary + x.imaginary * by.real).each(self._round)


_SUM_AND_DIFFERENCE = (_Complex.__add__, _Complex.__sub__)


def _halved(values: Value) -> Value:
    return values * 0.5 if values.is_float else values >> 1


def _has_stages(length: int) -> bool:
    fits = 4 <= length <= _MAX_LENGTH and length % 2 == 0
    return fits and split_into_radices(length // 2)[1] == 1


def _accepts(transform: RfftParams | IrfftParams, site: Site) -> bool:
    return _has_stages(transform.length)


def _calls(fft: RfftParams | IrfftParams, site: Site) -> list[Call]:
    given = fft.given if isinstance(fft, RfftParams) else fft.length + 2
    code = RealFft(fft.type, fft.length, isinstance(fft, IrfftParams), given, given)
    return [code.call(fft.signals, site)]


def _is_one_row(fft: Rfft2DParams, site: Site) -> bool:
    """The converter writes a 1-D FFT of audio as an RFFT2D of height 1."""
    return fft.height == 1 and _has_stages(fft.width)


def _rfft2d_calls(fft: Rfft2DParams, site: Site) -> list[Call]:
    rows, columns = site.inputs[0].shape[-2:]
    code = RealFft("float32", fft.width, False, min(columns, fft.width), rows * columns)
    return [code.call(math.prod(fft.batch), site)]


ROUTINES = (
    Routine("rfft", RfftParams, _calls, _accepts),
    Routine("irfft", IrfftParams, _calls, _accepts),
    Routine("rfft2d", Rfft2DParams, _rfft2d_calls, _is_one_row),
)
