"""Quantized ADD, SUB, SQUARED_DIFFERENCE, MUL, PRELU, DIV and comparisons."""

from collections.abc import Sequence

import numpy as np

from motelite.backends.c.routine import Call, Site, Struct, Value
from motelite.backends.c.routines.structs import broadcast_struct, stage_struct, type_name
from motelite.kernels.add import QuantizedAdd
from motelite.kernels.common.checks import require
from motelite.kernels.comparisons import QuantizedComparison
from motelite.kernels.div import QuantizedDiv
from motelite.kernels.mul import QuantizedMul
from motelite.kernels.prelu import PReluParams
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.squared_difference import QuantizedSquaredDifference


def _binary_call(
    function: str, site: Site, zero_points: Sequence[int], **args: Value
) -> list[Call]:
    output = site.outputs[0]
    first, second = (
        Struct(
            "operand",
            type=type_name(spec.dtype.name, "int8", "uint8", "int16"),
            zero_point=zero_point,
            view=broadcast_struct(spec.shape, output.shape),
        )
        for spec, zero_point in zip(site.inputs, zero_points, strict=True)
    )
    count, result = output.size, type_name(output.type)
    params = Struct("binary_params", count=count, first=first, second=second, output_type=result)
    site.work_in_place(0, 1)
    return [Call(function, params=params, **args, **site.operands(2))]


def _add_struct(left_shift: int, subtract: bool, stages: Sequence[Requantization]) -> Struct:
    first, second = map(stage_struct, stages)
    sign = -1 if subtract else 1
    return Struct("add_params", left_shift=left_shift, sign=sign, first=first, second=second)


def _add(add: QuantizedAdd, site: Site) -> list[Call]:
    struct, stage = _add_struct(add.left_shift, add.subtract, add.rescales), add.output
    return _binary_call("add", site, add.zero_points, add=struct, stage=stage_struct(stage))


def _squared_difference(square: QuantizedSquaredDifference, site: Site) -> list[Call]:
    add, stage = square.difference, stage_struct(square.output)
    struct = _add_struct(add.left_shift, add.subtract, add.rescales)
    return _binary_call("squared_difference", site, add.zero_points, sub=struct, stage=stage)


def _mul(mul: QuantizedMul, site: Site) -> list[Call]:
    return _binary_call("mul", site, mul.zero_points, stage=stage_struct(mul.output))


def _prelu(prelu: PReluParams, site: Site) -> list[Call]:
    return _binary_call(
        "prelu",
        site,
        (prelu.input_zero_point, prelu.alpha_zero_point),
        positive=stage_struct(prelu.positive),
        negative=stage_struct(prelu.negative),
        channels=prelu.negative.multipliers.size,
    )


def _div(div: QuantizedDiv, site: Site) -> list[Call]:
    require(div.stage.rounding is Rounding.DOUBLE, "has no C kernel for its rounding")
    return _binary_call("div", site, div.zero_points, stage=stage_struct(div.stage))


def _comparison(comparison: QuantizedComparison, site: Site) -> list[Call]:
    # The runtimes' fixed-point comparison does not take a scale of 1 or more either.
    rescales = [each for each in comparison.rescales if isinstance(each, Requantization)]
    require(len(rescales) == 2, "has no C kernel for a scale of 1 or more")
    results = getattr(np, comparison.operation)([-1, 0, 1], 0).astype(np.uint8)
    struct = _add_struct(8, True, rescales)
    return _binary_call("comparison", site, comparison.zero_points, sub=struct, results=results)


ROUTINES = (
    (QuantizedAdd, _add),
    (QuantizedSquaredDifference, _squared_difference),
    (QuantizedMul, _mul),
    (PReluParams, _prelu),
    (QuantizedDiv, _div),
    (QuantizedComparison, _comparison),
)
