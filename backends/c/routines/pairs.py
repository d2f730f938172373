"""Arithmetic on two quantized tensors."""

from collections.abc import Sequence

import numpy as np

from motelite.backends.c.routine import (
    INPUT,
    OUTPUT,
    SECOND_INPUT,
    CCall,
    CheckedCall,
    CRoutine,
    CSite,
    Struct,
    Value,
)
from motelite.backends.c.routines.parts import broadcast_struct, stage_struct, type_name
from motelite.kernels.add import QuantizedAdd
from motelite.kernels.common.checks import require
from motelite.kernels.comparisons import QuantizedComparison
from motelite.kernels.div import QuantizedDiv
from motelite.kernels.mul import QuantizedMul
from motelite.kernels.prelu import PReluParams
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.squared_difference import QuantizedSquaredDifference

_NARROW = ("int8", "uint8", "int16")


def pair_call(
    function: str, site: CSite, zero_points: Sequence[int], kind: type[CCall] = CCall, **how: Value
) -> list[CCall]:
    output = site.outputs[0]
    first, second = (
        Struct(
            "operand",
            type=type_name(spec.dtype.name, *_NARROW),
            zero_point=zero_point,
            view=broadcast_struct(spec.shape, output.shape),
        )
        for spec, zero_point in zip(site.inputs, zero_points, strict=True)
    )
    pair = Struct(
        "pair", count=output.size, first=first, second=second, output_type=type_name(output.type)
    )
    site.work_in_place(0, 1)
    return [kind(function, pair=pair, **how, a=INPUT, b=SECOND_INPUT, output=OUTPUT)]


def _addition(left_shift: int, subtract: bool, rescales: Sequence[Requantization]) -> Struct:
    first, second = map(stage_struct, rescales)
    sign = -1 if subtract else 1
    return Struct("addition", left_shift=left_shift, sign=sign, first=first, second=second)


def _add(add: QuantizedAdd, site: CSite) -> list[CCall]:
    addition, stage = (
        _addition(add.left_shift, add.subtract, add.rescales),
        stage_struct(add.output),
    )
    return pair_call("add", site, add.zero_points, addition=addition, stage=stage)


def _squared_difference(square: QuantizedSquaredDifference, site: CSite) -> list[CCall]:
    add, stage = square.difference, stage_struct(square.output)
    addition = _addition(add.left_shift, add.subtract, add.rescales)
    return pair_call("squared_difference", site, add.zero_points, addition=addition, stage=stage)


def _multiply(multiply: QuantizedMul, site: CSite) -> list[CCall]:
    return pair_call("multiply", site, multiply.zero_points, stage=stage_struct(multiply.output))


def _prelu(prelu: PReluParams, site: CSite) -> list[CCall]:
    return pair_call(
        "prelu",
        site,
        (prelu.input_zero_point, prelu.alpha_zero_point),
        positive=stage_struct(prelu.positive),
        negative=stage_struct(prelu.negative),
        channels=prelu.negative.multipliers.size,
    )


def _divide(divide: QuantizedDiv, site: CSite) -> list[CCall]:
    require(divide.stage.rounding is Rounding.DOUBLE, "has no C kernel for its rounding")
    stage = stage_struct(divide.stage)
    return pair_call("divide", site, divide.zero_points, CheckedCall, stage=stage)


def _compare(comparison: QuantizedComparison, site: CSite) -> list[CCall]:
    # The runtimes' fixed point takes no larger scale either.
    rescales = [each for each in comparison.rescales if isinstance(each, Requantization)]
    require(len(rescales) == 2, "has no C kernel for a scale of 1 or more")
    verdicts = getattr(np, comparison.operation)([-1, 0, 1], 0).astype(np.uint8)
    addition = _addition(8, True, rescales)
    return pair_call("compare", site, comparison.zero_points, addition=addition, verdicts=verdicts)


ROUTINES = (
    CRoutine(QuantizedAdd, "pairs", _add),
    CRoutine(QuantizedSquaredDifference, "pairs", _squared_difference),
    CRoutine(QuantizedMul, "pairs", _multiply),
    CRoutine(PReluParams, "pairs", _prelu),
    CRoutine(QuantizedDiv, "pairs", _divide),
    CRoutine(QuantizedComparison, "pairs", _compare),
)
