"""Quantized ADD, SUB, SQUARED_DIFFERENCE, MUL, PRELU, DIV and comparisons."""

from collections.abc import Sequence

import numpy as np

from motelite.backends.c.routine import Call, Site, Struct, Value, routine
from motelite.backends.c.routines.structs import binary_struct, stage_struct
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
    params = binary_struct(site.inputs, zero_points, site.outputs[0], "int8", "uint8", "int16")
    site.work_in_place(0, 1)
    return [Call(function, params=params, **args, **site.operands(2))]


def _add_struct(left_shift: int, subtract: bool, stages: Sequence[Requantization]) -> Struct:
    first, second = map(stage_struct, stages)
    sign = -1 if subtract else 1
    return Struct("add_params", left_shift=left_shift, sign=sign, first=first, second=second)


@routine
def _add(params: QuantizedAdd | QuantizedSquaredDifference, site: Site) -> list[Call]:
    add = params if isinstance(params, QuantizedAdd) else params.difference
    struct = _add_struct(add.left_shift, add.subtract, add.rescales)
    stage, squared = stage_struct(params.output), add is not params
    return _binary_call("add", site, add.zero_points, add=struct, stage=stage, is_squared=squared)


@routine
def _mul(mul: QuantizedMul, site: Site) -> list[Call]:
    stage = stage_struct(mul.output)
    return _binary_call("mul", site, mul.zero_points, stage=stage, channels=1, positive=None)


@routine
def _prelu(prelu: PReluParams, site: Site) -> list[Call]:
    return _binary_call(
        "mul",
        site,
        (prelu.input_zero_point, prelu.alpha_zero_point),
        negative=stage_struct(prelu.negative),
        channels=prelu.negative.multipliers.size,
        positive=stage_struct(prelu.positive),
    )


@routine
def _div(div: QuantizedDiv, site: Site) -> list[Call]:
    require(div.stage.rounding is Rounding.DOUBLE, "has no C kernel for its rounding")
    return _binary_call("div", site, div.zero_points, stage=stage_struct(div.stage))


@routine
def _comparison(comparison: QuantizedComparison, site: Site) -> list[Call]:
    # The runtimes' fixed-point comparison does not take a scale of 1 or more either.
    rescales = [each for each in comparison.rescales if isinstance(each, Requantization)]
    require(len(rescales) == 2, "has no C kernel for a scale of 1 or more")
    results = getattr(np, comparison.operation)([-1, 0, 1], 0).astype(np.uint8)
    struct = _add_struct(8, True, rescales)
    return _binary_call("comparison", site, comparison.zero_points, sub=struct, results=results)
