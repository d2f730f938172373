"""What is known about a tensor before a run: type, shape, quantization, and a constant's value."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from motelite.schema.errors import InputError

Array = NDArray[Any]
Shape = tuple[int, ...]

# NumPy lacks these types, so each element is held in the dtype beside it.
_STORAGE_TYPES = {
    "int4": "int8",
    "uint4": "uint8",
    "int2": "int8",
    "resource": "int32",
    "absent": "uint8",
}
_NUMPY_TYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
# A type that is not here (string, variant, bfloat16...) loads, but no op can use it.
DTYPES: Mapping[str, np.dtype[Any]] = {
    name: np.dtype(_STORAGE_TYPES.get(name, name)) for name in (*_NUMPY_TYPES, *_STORAGE_TYPES)
}


def short_name(name: str, limit: int = 60) -> str:
    """A tensor's name for a message: printable, and at most `limit` characters long.

    The converter joins the names of fused ops with ";" and tells equal names apart by a number at
    the end, so a long name keeps its start and its end.
    """
    if len(name) > limit:
        tail = limit // 3
        name = f"{name[: limit - tail - 3]}...{name[len(name) - tail :]}"
    return name if name.isprintable() else "".join(x if x.isprintable() else "?" for x in name)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Quantization:
    """real = scale * (quantized - zero_point), per tensor or per channel along `axis`.

    With a `block_size`, the scales have one entry per block of that many values along the last
    axis, in the tensor's own order. Scales and zero points are always flat. If the file states a
    `block_shape`, each of its blocks is several such blocks with one scale.
    """

    scales: NDArray[np.float32]
    zero_points: NDArray[np.int64]
    axis: int
    block_size: int
    block_shape: Shape = ()

    def __init__(
        self,
        scales: ArrayLike,
        zero_points: ArrayLike = 0,
        axis: int = 0,
        block_size: int = 0,
        block_shape: Shape = (),
    ) -> None:
        flat_scales = np.array(scales, np.float32).ravel()
        offsets = np.zeros(flat_scales.shape, np.int64)  # It takes no memory until it is written.
        if not (isinstance(zero_points, int) and zero_points == 0):
            offsets[...] = np.ravel(zero_points)
        flat_scales.flags.writeable = offsets.flags.writeable = False
        vars(self).update(
            scales=flat_scales,
            zero_points=offsets,
            axis=axis,
            block_size=block_size,
            block_shape=block_shape,
        )

    @property
    def per_channel(self) -> bool:
        return self.scales.size > 1

    @cached_property
    def extremes(self) -> tuple[float, float, int, int]:
        """(min scale, max scale, min zero point, max zero point), or NaN and 0 with no scales."""
        scales, offsets = self.scales, self.zero_points
        if scales.size > 1:
            return float(scales.min()), float(scales.max()), int(offsets.min()), int(offsets.max())
        scale, offset = (scales.item(), offsets.item()) if scales.size else (math.nan, 0)
        return scale, scale, offset, offset

    def same_as(self, other: "Quantization | None") -> bool:
        return (
            other is not None
            and np.array_equal(self.scales, other.scales)
            and np.array_equal(self.zero_points, other.zero_points)
        )

    def broadcast(self, shape: Shape) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """The scales and zero points, shaped to broadcast against a tensor of `shape`."""
        if self.block_size:
            scales = np.repeat(self.scales, self.block_size).reshape(shape)
            return scales, np.repeat(self.zero_points, self.block_size).reshape(shape)
        along = [-1 if self.per_channel and axis == self.axis else 1 for axis in range(len(shape))]
        return self.scales.reshape(along), self.zero_points.reshape(along)

    def __str__(self) -> str:
        if self.block_shape:
            return f"scales for blocks of {list(self.block_shape)}"
        if self.block_size:
            return f"{self.scales.size} scales for blocks of {self.block_size}"
        if self.per_channel:
            return f"{self.scales.size} scales along axis {self.axis}"
        return f"scale {self.scales[0]!s}, zero point {self.zero_points[0]}"

    def __repr__(self) -> str:
        return f"<Quantization: {self if self.scales.size else 'no scales'}>"


@dataclass(frozen=True, eq=False)
class TensorSpec:
    """A tensor as `Kernel.configure` sees it. `type` is a key of DTYPES, such as "int8"."""

    type: str
    shape: Shape = ()
    quantization: Quantization | None = None
    # A value is read-only, dense, aligned and C-contiguous. int4 is unpacked.
    value: Array | None = field(default=None, repr=False)
    name: str = ""
    is_variable: bool = False  # It is state, which its op updates in place.
    shape_signature: Shape | None = None  # -1 marks a dimension that is meant to be resized.
    # This says how the file stores `value`, as LiteRT reports it.
    sparsity: Mapping[str, Any] | None = field(default=None, repr=False)
    palette_bits: int = field(default=0, repr=False)  # A compressed constant's indices have these.

    @classmethod
    def of(cls, value: ArrayLike, quantization: Quantization | None = None) -> "TensorSpec":
        """The spec of a constant."""
        array = np.asarray(value)
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
        array.flags.writeable = False
        return cls(array.dtype.name, array.shape, quantization, array)

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.type]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_absent(self) -> bool:
        """True for an optional input that the op leaves out."""
        return self.type == "absent"

    def with_shape(self, shape: Iterable[int]) -> "TensorSpec":
        """The same kind of tensor in another shape, with no value."""
        return replace(self, shape=tuple(map(int, shape)), value=None)

    def with_value(self, value: ArrayLike) -> "TensorSpec":
        """The same kind of tensor as a constant, in the shape of `value`."""
        array = np.array(value, self.dtype, order="C")
        array.flags.writeable = False
        return replace(self, shape=array.shape, value=array)

    def quantize(self, real: ArrayLike) -> Array:
        """Quantize real values: round with ties away from zero, add the zero point, and saturate.

        They may have any shape that ends like the tensor's, so a batch will do. A tensor that is
        not quantized takes them as they are.
        """
        array = np.asarray(real)
        if array.dtype.kind == "c" and self.dtype.kind != "c":
            raise InputError(f"{self} needs real values, but got complex ones")
        if self.quantization is None or self.dtype.kind not in "iu":
            return self._cast(array)
        if np.isnan(array).any():
            raise InputError(f"{self} ({self.quantization}) cannot hold NaN")
        scales, zero_points = self._params_for(self.quantization, array.shape)
        with np.errstate(over="ignore"):
            ratios = (array.astype(np.float32) / scales).astype(np.float64)
        quantized = np.trunc(ratios + np.copysign(0.5, ratios)) + zero_points
        info = np.iinfo(self.dtype)
        highest = np.nextafter(info.max + 1.0, 0)  # No float equals the largest int64.
        return np.asarray(np.clip(quantized, info.min, highest), self.dtype)

    def dequantize(self, stored: ArrayLike) -> Array:
        """The real values, as float32. Those of a tensor that is not quantized are as they are."""
        array = np.asarray(stored)
        if self.quantization is None or self.dtype.kind not in "iu":
            return array
        scales, zero_points = self._params_for(self.quantization, array.shape)
        with np.errstate(over="ignore"):
            return np.asarray((array.astype(np.float64) - zero_points) * scales, np.float32)

    def _params_for(self, quantization: Quantization, shape: Shape) -> tuple[Array, Array]:
        """The scales and zero points, for values of `shape`."""
        if not (np.isfinite(quantization.scales) & (quantization.scales > 0)).all():
            raise InputError(f"{self} has a scale that is not a positive, finite number")
        if not quantization.per_channel:
            return quantization.scales.reshape(()), quantization.zero_points.reshape(())
        scales, zero_points = quantization.broadcast(self.shape)
        sizes = zip(scales.shape[::-1], (*shape[::-1], *[1] * self.rank), strict=False)
        if any(wanted not in (1, given) for wanted, given in sizes):
            raise InputError(f"{self} has {quantization}, which do not fit shape {list(shape)}")
        return scales, zero_points

    def _cast(self, array: Array) -> Array:
        with np.errstate(all="ignore"):
            cast = array.astype(self.dtype, copy=False)
        if self.dtype.kind in "biu" and not np.array_equal(cast, array):
            raise InputError(f"{self} cannot hold the value {array[cast != array].flat[0]}")
        return cast

    @property
    def handle(self) -> bytes | None:
        """Which variable a resource tensor stands for, if that is known."""
        return self.value.tobytes() if self.type == "resource" and self.value is not None else None

    def standing_for(self, other: "TensorSpec") -> "TensorSpec":
        """This tensor when `other` is passed to it: in that shape, and with that handle."""
        return replace(self, shape=other.shape, value=other.value if other.handle else None)

    def __str__(self) -> str:
        described = f"{self.type}{list(self.shape)}"
        return f"{short_name(self.name)!r} {described}" if self.name else described


ABSENT = TensorSpec("absent").with_value(np.empty(0))
