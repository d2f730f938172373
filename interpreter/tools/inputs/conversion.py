"""Numbers into the type and shape of a tensor. Arrays here have a first axis of runs."""

import math
from dataclasses import replace
from itertools import accumulate
from operator import mul

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.tools.inputs.binding import (
    PIXEL_FLAGS,
    Input,
    InputBinding,
    InputOptions,
    QuantizedFloat,
    quantized_form,
)
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape, TensorSpec


def fitted_shape(spec: TensorSpec, shape: Shape) -> Shape:
    """The shape in which values of `shape` go into the tensor, with their order unchanged."""
    for candidate in (shape, (1, *shape)):
        if values.fits(spec, candidate):
            return candidate
    if math.prod(shape) != spec.size:
        remedy = f"it takes {spec.size:,} values, not {math.prod(shape):,}"
    else:
        # Axes may be merged or split. Anything else is probably a transposed layout.
        given, wanted = ({1, *accumulate(each, mul)} for each in (shape, spec.shape))
        if given <= wanted or wanted <= given:
            return spec.shape
        remedy = "transpose the values, or save them flat if their order is right"
    raise InputError(f"input {values.describe(spec)} got shape {list(shape)}; {remedy}")


def holds_samples(spec: TensorSpec, shape: Shape) -> bool:
    """Whether an array is too much for the tensor, and has the values of one in each row."""
    is_one = values.fits(spec, shape) or values.fits(spec, (1, *shape))
    has_rows = math.prod(shape[1:]) == spec.size or values.fits(spec, shape[1:])
    return not is_one and has_rows and math.prod(shape[1:]) < math.prod(shape)


def convert_samples(samples: Array, binding: InputBinding) -> Input:
    """Each row of `samples` as a tensor."""
    spec, options = binding.spec, binding.options
    shape = (len(samples), *fitted_shape(spec, samples.shape[1:]))
    is_told = options.raw or options.real or options.normalization
    original = binding.original or binding
    is_unquantized = original.spec.dtype.kind == "f" and not quantized_form(original.spec)
    if samples.dtype == np.uint8 != spec.dtype and is_unquantized and not is_told:
        if not (stated := original.stated_normalization):
            raise InputError(
                f"its uint8 values may be pixels, and the model takes floats; give {PIXEL_FLAGS}"
            )
        options = replace(options, mean=stated[0].tolist(), std=stated[1].tolist())
    channels = max(each.size for each in options.normalization or [np.ones(1)])
    if options.normalization and channels not in (1, shape[-1]) and channels in samples.shape[1:]:
        # The tensor is flat or has its channels first, but the file shows where they are.
        axis = samples.ndim - 1 - samples.shape[::-1].index(channels)
        numbers = np.moveaxis(values.as_numbers(spec, samples), axis, -1)
        real, step = normalize(numbers, *options.normalization)
        return after([step], from_real(spec, np.moveaxis(real, -1, axis).reshape(shape)))
    return convert(spec, samples.reshape(shape), options)


def convert(spec: TensorSpec, numbers: Array, options: InputOptions) -> Input:
    """Numbers of the tensor's own type are taken as they are, and others as real values."""
    numbers = values.as_numbers(spec, numbers)
    numbers = numbers.astype(numbers.dtype.newbyteorder("="), copy=False)
    if options.raw:
        return from_stored(spec, numbers)
    if options.normalization:
        real, step = normalize(numbers, *options.normalization)
        return after([step], from_real(spec, real))
    if numbers.dtype == spec.dtype and not options.real:
        return from_stored(spec, numbers)
    result = from_real(spec, numbers)
    if values.is_quantized(spec) and numbers.dtype.kind in "iu" and not options.real:
        return after(["taken as real values (see --raw)"], result)
    return result


def from_real(spec: TensorSpec, real: Array) -> Input:
    with np.errstate(over="ignore"):
        stored = values.saturate(spec, real)
    if not values.is_quantized(spec):
        return Input(spec, stored, (f"as {spec.dtype}",), clipped=_count_clipped(spec, stored))
    steps = (f"quantized with {spec.quantization}",)
    return Input(spec, stored, steps, clipped=_count_clipped(spec, real), unquantized=real)


def _count_clipped(spec: TensorSpec, real: Array) -> int:
    quantized = quantized_form(spec)
    return int(np.count_nonzero(values.is_clipped(quantized, real))) if quantized else 0


def from_stored(spec: TensorSpec, numbers: Array, /) -> Input:
    """The tensor's own values. Integers may be written with the other sign, as 255 is for -1."""
    unquantized = replace(spec, quantization=None)
    if spec.dtype.kind in "iu" and numbers.size and numbers.dtype != spec.dtype:
        twin = ("u" if spec.dtype.kind == "i" else "") + spec.dtype.name.removeprefix("u")
        if not _within(numbers, spec.dtype.name) and _within(numbers, twin):
            stored = values.saturate(replace(unquantized, type=twin), numbers).view(spec.dtype)
            return Input(spec, stored, (f"{twin} bits taken as {spec.dtype}",))
    stored = values.saturate(unquantized, numbers)
    clipped = _count_clipped(spec, stored) if isinstance(spec, QuantizedFloat) else 0
    return Input(spec, stored, ("taken as is",), clipped=clipped)


def normalize(numbers: Array, mean: Array, std: Array) -> tuple[Array, str]:
    """(numbers - mean) / std along the last axis, and those words with the figures filled in."""
    channels = numbers.shape[-1] if numbers.ndim > 1 else 1
    if not {mean.size, std.size} <= {1, channels}:
        raise InputError(
            f"the mean has {mean.size} values and the std {std.size}; each needs one, or one for "
            f"each of the {channels} channels (commas separate values, so write 0.5 with a point)"
        )
    means, deviations = (",".join(f"{each:g}" for each in part) for part in (mean, std))
    with np.errstate(over="ignore"):
        return (numbers - mean) / std, f"(x - {means}) / {deviations}"


def after(steps: list[str], result: Input) -> Input:
    """`result`, with the steps that came before its own."""
    return replace(result, steps=(*steps, *result.steps))


def random_range(spec: TensorSpec) -> tuple[int, int]:
    if spec.dtype.kind in "fc":
        return -1, 1
    # Wide integers are mostly indices or counts, which must stay small.
    is_signal = spec.dtype.kind != "b" and spec.dtype.itemsize <= 2
    return (np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max) if is_signal else (0, 1)


def random_values(spec: TensorSpec, seed: int, position: int) -> Input:
    generator, (low, high) = np.random.default_rng([seed, position]), random_range(spec)
    if spec.dtype.kind in "fc":
        drawn: Array = generator.uniform(low, high, (1, *spec.shape))
    else:
        drawn = generator.integers(low, high, (1, *spec.shape), endpoint=True)
    return Input(spec, drawn.astype(spec.dtype), (f"uniform from {low} to {high}", f"seed {seed}"))


def _within(numbers: Array, type_name: str) -> bool:
    kind = np.iinfo(type_name)
    return bool(kind.min <= numbers.real.min() and numbers.real.max() <= kind.max)
