"""The trials of each family of ops: on plain values, on harsh ones, and with harsh last stages."""

import functools
from dataclasses import replace

import numpy as np

from motelite.kernels.common.params import Accumulation
from motelite.kernels.quantization.fixed_point import quantize_multiplier
from motelite.kernels.quantization.requantization import Requantization, Rounding
from tests.backends.llvm import models, recurrent_ops, signal_ops, small_ops
from tests.backends.llvm.guarded import Trial, lowered_steps
from tests.golden.case import ARITHMETICS
from tests.support.builder import Graph, build
from tests.support.data import random_array, type_range

FAMILIES = models.FAMILIES | small_ops.FAMILIES | signal_ops.FAMILIES | recurrent_ops.FAMILIES
_NOT_FINITE = (np.nan, np.inf, -np.inf)
# Denormals, ties and a near miss for a scale of 0.5, and the ends of exp's range.
_AWKWARD = (0.0, -0.0, 1e-42, 1e-20, 0.25, 0.25 - 2**-26, -0.75, 2.5, 87.5, -95, 200)


def _sprinkled(rng, values, specials, share):
    chosen = rng.random_sample(values.shape) < share
    return np.where(chosen, rng.choice(specials, values.shape).astype(values.dtype), values)


def special_values(rng, type, shape):
    """Floats have NaNs and infinities, few enough to spare some sums. Integers are at the ends."""
    values = random_array(rng, type, shape)
    if values.dtype.kind != "f":
        return np.array(type_range(type), values.dtype)[rng.randint(0, 2, shape)]
    values = _sprinkled(rng, values, _AWKWARD, 0.3)
    return _sprinkled(rng, values, _NOT_FINITE, np.clip(4 / max(values.size, 1), 0.003, 0.5))


def lowest_values(rng, type, shape):
    """Nearly all at the low end, so that sums are as large as can be."""
    return _sprinkled(rng, random_array(rng, type, shape), type_range(type)[:1], 0.98)


def one_sided_values(rng, type, shape):
    """Rows of zeros, of one sign and of tiny values, which hybrid layers each scale their way."""
    values = random_array(rng, type, shape)
    if values.dtype.kind != "f" or not shape:
        return values
    factors = rng.choice([0, 1, -1, 1e-20, 1e-39], (len(values), *[1] * (values.ndim - 1)))
    return abs(values) * factors


def _with_stage(trial, name, real, **changes):
    stage = trial.params.output
    multipliers, shifts = quantize_multiplier(real)
    stage = replace(stage, real=real, multipliers=multipliers, shifts=shifts, **changes)
    params = replace(trial.params, output=stage)
    return replace(trial, name=f"{trial.name}, {name}", params=params)


def _other_rounding(trial, rng):
    """By a power of two, which makes ties."""
    rule = list(Rounding)[rng.randint(len(Rounding))]
    real = 2.0 ** np.floor(np.log2(trial.params.output.real))
    return _with_stage(trial, rule.value, np.minimum(real, 2**12), rounding=rule)


def _shifting_left(trial, rng):
    """Small inputs keep some results in range. Some channels still shift right."""
    real = 2.0 ** rng.uniform(-2, 4, trial.params.output.real.shape)
    real[0] = rng.uniform(1, 3)
    values = [
        array if spec.value is not None else _near_zero(rng, spec)
        for spec, array in zip(trial.inputs, trial.values, strict=True)
    ]
    return _with_stage(replace(trial, values=values), "shifting left", real)


def _near_zero(rng, spec):
    zero_point = spec.quantization.zero_points[0] if spec.quantization else 0
    steps = rng.randint(-1, 2, spec.shape) * (rng.random_sample(spec.shape) < 0.2)
    return np.asarray(np.clip(zero_point + steps, *type_range(spec.type)), spec.dtype)


def _wrapping(trial, rng):
    """A bias at an end of int32, which half of the sums carry beyond it."""
    layer = trial.params
    if not hasattr(layer, "bias"):
        return _other_rounding(trial, rng)
    shape = layer.bias.shape
    bias = rng.choice([-1, 1], shape) * (2**31 - rng.randint(1, 99, shape, np.int64))
    real = rng.uniform(0.1, 0.9, layer.output.real.shape) * type_range(trial.outputs[0].type)[1]
    trial = replace(trial, params=replace(layer, bias=bias))
    return _with_stage(trial, "wrapping", real / 2**31)


_OWN_ARITHMETICS = {"xnnpack": "xnnpack", "cmsis_nn": "cmsis-nn"}
_HARSH_FLOATS = (*[special_values] * 3, one_sided_values)
_HARSH_INTEGERS = (special_values, lowest_values)
_HARSH_STAGES = (_other_rounding, _shifting_left, _wrapping)


@functools.lru_cache(maxsize=len(FAMILIES))
def trials(family, seed=0):
    """Each op gives several trials. Most share its code, since compiling is what takes time."""
    rng, found = np.random.RandomState([seed, *family.encode()]), []
    for number, op in enumerate(FAMILIES[family](rng)):
        arithmetic = _OWN_ARITHMETICS.get(family) or ARITHMETICS[rng.randint(2)]
        for step in lowered_steps(build(Graph([op])), arithmetic):
            name = f"{family} {seed}.{number}, {op.name} of {op.inputs[0].type}, {arithmetic}"
            plain = Trial.of(name, step, rng)
            found.append(plain)
            has_floats = any(spec.dtype.kind == "f" for spec in step.inputs)
            harsh = _HARSH_FLOATS if has_floats else _HARSH_INTEGERS
            for draw in (*harsh, *getattr(op, "draws", ())):
                found.append(Trial.of(f"{name}, {draw.__name__}", step, rng, draw))
            layer = plain.params
            if isinstance(layer, Accumulation) and isinstance(layer.output, Requantization):
                found.append(_HARSH_STAGES[(number + seed) % len(_HARSH_STAGES)](plain, rng))
    return found
