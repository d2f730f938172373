"""Other ways in which a runtime or a port may compute an op, as changes to its primitive."""

import dataclasses
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from motelite.interpreter.graph import Step
from motelite.kernels.primitives import Accumulation, Primitive
from motelite.kernels.primitives.convolution import Weighting
from motelite.kernels.requantization import Requantization, Rounding
from motelite.schema.tensor import Array

# Gives back the same object if the change does not apply.
Change = Callable[[Primitive, Step], Primitive]
_StageChange = Callable[[Requantization], Requantization]


@dataclass(frozen=True, eq=False)
class _TwiceUpward(Requantization):
    """Double rounding in which the second tie goes upward too, as a vector rounding shift does."""

    def stages(self, values: Array, spare: Array) -> Iterator[str]:
        product = Requantization(self.real, self.multipliers, self.left_shifts)
        half = np.full_like(self.multipliers, 2**30)
        shift = Requantization(self.real, half, 1 - self.right_shifts, Rounding.SINGLE)
        yield from product.stages(values, spare)
        yield from replace(shift, zero_point=self.zero_point, low=self.low, high=self.high).stages(
            values, spare
        )


def _twice_upward(stage: Requantization) -> Requantization:
    single = replace(stage, rounding=Rounding.SINGLE)  # which no shortcut bypasses
    return _TwiceUpward(**dataclasses.asdict(single))


def _rounded_by(rounding: Rounding, stage: Requantization) -> Requantization:
    return stage if stage.rounding is rounding else replace(stage, rounding=rounding)


def _in_float32(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)


# Several rules often give the same values. float32 is that of LiteRT's default kernels.
_COMMONEST_FIRST = dict.fromkeys([Rounding.DOUBLE, Rounding.FLOAT32, *Rounding])
_ROUNDINGS: dict[str, _StageChange] = {
    **{rounding.value: partial(_rounded_by, rounding) for rounding in _COMMONEST_FIRST},
    "double rounding with all ties upward": _twice_upward,
}
# From the exact multiplier, input scale * weight scale / output scale, and the output scale.
_MULTIPLIERS: dict[str, Callable[[Array, float], Array]] = {
    "multipliers formed in float32": (
        lambda real, scale: _in_float32(_in_float32(real * scale) / scale)
    ),
    "multipliers rounded to float32": lambda real, _: _in_float32(real),
    "multipliers formed from a float32 product of scales": (
        lambda real, scale: _in_float32(real * scale) / scale
    ),
}


def single_changes() -> Iterator[tuple[str, Change]]:
    for name, rounding in _ROUNDINGS.items():
        yield f"another rounding rule: {name}", partial(_change_rounding, rounding)
    for name, form in _MULTIPLIERS.items():
        yield name, partial(_change_multipliers, form)
    for offset in (128, -128):
        yield "the input's zero point is off by 128", partial(_move_input_zero_point, 1, offset)
        yield "the output's zero point is off by 128", partial(_move_output_zero_point, offset)
    yield "the input's zero point has the wrong sign", partial(_move_input_zero_point, -1, 0)


def double_changes() -> Iterator[tuple[str, Change]]:
    for rule, rounding in _ROUNDINGS.items():
        for name, form in _MULTIPLIERS.items():
            yield f"another rounding rule: {rule}, with {name}", partial(_both, rounding, form)


def _both(
    rounding: _StageChange, form: Callable[[Array, float], Array], primitive: Primitive, step: Step
) -> Primitive:
    return _change_rounding(rounding, _change_multipliers(form, primitive, step), step)


def _change_rounding(rounding: _StageChange, primitive: Primitive, _: Step) -> Primitive:
    changed: Primitive = _with_stages(primitive, rounding)
    return changed


def _change_multipliers(
    form: Callable[[Array, float], Array], primitive: Primitive, step: Step
) -> Primitive:
    quantization = step.outputs[0].quantization
    if quantization is None:
        return primitive

    def reformed(stage: Requantization) -> Requantization:
        with np.errstate(all="ignore"):
            new = Requantization.of(form(stage.real, float(quantization.scales.flat[0])))
        return replace(stage, real=new.real, multipliers=new.multipliers, shifts=new.shifts)

    return _change_rounding(reformed, primitive, step)


def _move_input_zero_point(sign: int, offset: int, primitive: Primitive, _: Step) -> Primitive:
    if not isinstance(primitive, Weighting) or primitive.is_float:
        return primitive
    return replace(primitive, input_zero_point=sign * primitive.input_zero_point + offset)


def _move_output_zero_point(offset: int, primitive: Primitive, _: Step) -> Primitive:
    if not isinstance(primitive, Accumulation) or not isinstance(primitive.output, Requantization):
        return primitive
    stage = replace(primitive.output, zero_point=primitive.output.zero_point + offset)
    return replace(primitive, output=stage)


def _with_stages(record: Any, change: _StageChange) -> Any:
    """`record` with `change` made to every Requantization in it, however deep."""
    if isinstance(record, Requantization):
        return change(record)
    if isinstance(record, tuple):
        items = tuple(_with_stages(item, change) for item in record)
        return record if all(map(operator.is_, items, record)) else items
    if not dataclasses.is_dataclass(record) or isinstance(record, type):
        return record
    old = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    new = {name: _with_stages(value, change) for name, value in old.items()}
    return record if all(map(operator.is_, new.values(), old.values())) else replace(record, **new)
