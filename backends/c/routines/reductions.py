"""Pooling, MEAN, ARG_MAX and the other reductions, CUMSUM, SOFTMAX and L2_NORMALIZATION."""

import math

import numpy as np

from motelite.backends.c.routine import Call, Site, Struct, Value, routine
from motelite.backends.c.routines.elementwise import function_name
from motelite.backends.c.routines.structs import (
    NO_STAGE,
    stage_struct,
    type_name,
    unary_call,
    view_struct,
    window_gap,
    window_struct,
)
from motelite.kernels.arg_min_max import ArgMinMaxParams
from motelite.kernels.common.checks import require
from motelite.kernels.common.copy import View
from motelite.kernels.common.table_softmax import TableSoftmax
from motelite.kernels.l2_normalization import FloatL2Norm, L2Norm8
from motelite.kernels.log_softmax import FloatLogSoftmax, LogSoftmax8
from motelite.kernels.pool import PoolParams
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.rare.cumsum import CumSumParams, QuantizedCumSum
from motelite.kernels.reduce import IntegerSum, ReduceParams, Sum
from motelite.kernels.softmax import FloatSoftmax, Softmax8, Softmax16
from motelite.schema.tensor import Shape


@routine
def _pool(pool: PoolParams, site: Site) -> list[Call]:
    width = site.inputs[0].dtype.itemsize
    fits = pool.is_float or pool.kind == "max" or pool.window.taps << 8 * width < 2**31
    require(fits, "has no C kernel for so large a window")
    struct = Struct(
        "pool_params",
        kind=f"MOTE_POOL_{pool.kind.upper()}",
        type=type_name(pool.input_type),
        window=window_struct(pool.window, pool.batches, pool.channels, site),
        act_min=float(pool.low),
        act_max=float(pool.high),
    )
    pixel = pool.channels * width
    site.min_gaps[0] = window_gap(pool.window, pool.batches, pixel, pixel)
    return [Call("pool", pool=struct, **site.operands(), first_row=site.first_row)]


def _reduce_struct(shape: Shape, axes: Shape, site: Site) -> Struct:
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    starts, offsets = (View.of(shape).transpose(part) for part in (kept, axes))
    return Struct(
        "reduce_params",
        input_type=type_name(site.inputs[0].type),
        output_type=type_name(site.outputs[0].type),
        count=starts.size,
        terms=offsets.size,
        starts=view_struct(starts),
        offsets=view_struct(offsets),
    )


@routine
def _arg_min_max(params: ArgMinMaxParams, site: Site) -> list[Call]:
    struct = _reduce_struct((params.outer, params.depth, params.inner), (1,), site)
    return [Call("arg_min_max", params=struct, is_max=params.largest, **site.operands())]


def _reduce_call(
    operation: str,
    axes: Shape,
    site: Site,
    start: float,
    divisor: float,
    stage: Struct | None = None,
) -> list[Call]:
    x = site.inputs[0]
    struct = _reduce_struct(x.shape, axes, site)
    args: dict[str, Value] = {"params": struct, "combine": function_name(operation, x)}
    if x.type == "float32":
        args |= {"start": float(start), "divisor": float(divisor)}
        return [Call("reduce_float", **args, **site.operands())]
    args |= {"start": start, "divisor": divisor, "stage": stage}
    return [Call("reduce_integer", **args, **site.operands())]


@routine
def _mean_or_sum(params: Sum, site: Site) -> list[Call]:
    if params.is_float:
        require(params.output == Clamp(), "has no C kernel for its activation")
        return _reduce_call("add", params.axes, site, 0, params.divisor)
    start = -params.input_zero_point * params.count
    return _reduce_call("add", params.axes, site, start, 1, stage_struct(params.output))


@routine
def _reduce_op(params: ReduceParams, site: Site) -> list[Call]:
    operation = params.combine
    if site.inputs[0].type != "float32":
        operation = {"fmax": "maximum", "fmin": "minimum"}.get(operation, operation)
    return _reduce_call(operation, params.axes, site, params.identity.item(), 1)


@routine
def _integer_sum(params: IntegerSum, site: Site) -> list[Call]:
    return _reduce_call("add", params.axes, site, 0, params.divisor)


@routine
def _cumsum(params: CumSumParams | QuantizedCumSum, site: Site) -> list[Call]:
    quantized = params if isinstance(params, QuantizedCumSum) else None
    cumsum = params.totals if isinstance(params, QuantizedCumSum) else params
    type_name(site.inputs[1].type, "int32")
    struct = Struct(
        "cumsum_params",
        type=type_name(site.inputs[0].type, "int8" if quantized else "float32"),
        count=math.prod(cumsum.shape),
        rank=len(cumsum.shape),
        shape=np.array(cumsum.shape, np.int32),
        is_exclusive=cumsum.exclusive,
        is_reversed=cumsum.reverse,
        zero_point=quantized.input_zero_point if quantized else 0,
        left_shift=quantized.left_shift if quantized else 0,
        stage=stage_struct(quantized.output if quantized else NO_STAGE),
    )
    return [Call("cumsum", params=struct, **site.operands(2))]


@routine
def _softmax8(softmax: Softmax8, site: Site) -> list[Call]:
    table = softmax.exponentials.astype(np.int32)
    last = int(np.flatnonzero(table != table[-1]).max(initial=-1)) + 1
    return unary_call("softmax_s8", site, exponentials=table[: last + 1], last=last)


@routine
def _softmax16(softmax: Softmax16, site: Site) -> list[Call]:
    return unary_call(
        "softmax_s16",
        site,
        input_stage=stage_struct(softmax.rescaling),
        exp_table=softmax.exp_table.astype(np.int16),
        reciprocal_table=softmax.inverse_table.astype(np.int16),
    )


@routine
def _table_softmax(softmax: TableSoftmax, site: Site) -> list[Call]:
    type_name(site.outputs[0].type, "int8", "int16")
    return unary_call(
        "softmax_float_lut",
        site,
        exponentials=softmax.exponentials.astype(np.float32),
        output_scale=float(softmax.output_scale),
        zero_point=softmax.output_zero_point,
    )


@routine
def _log_softmax8(softmax: LogSoftmax8, site: Site) -> list[Call]:
    exponents, terms = softmax.exponents.astype(np.int32), softmax.terms.astype(np.int32)
    return unary_call("log_softmax_s8", site, exponents=exponents, terms=terms)


@routine
def _l2_norm8(params: L2Norm8, site: Site) -> list[Call]:
    args = {key: getattr(params, key) for key in ("input_zero_point", "output_zero_point")}
    return unary_call("l2_normalization_s8", site, **args, early_bits=params.early_bits)


@routine
def _float_softmax(softmax: FloatSoftmax | FloatLogSoftmax, site: Site) -> list[Call]:
    beta, is_log = float(getattr(softmax, "beta", 1)), isinstance(softmax, FloatLogSoftmax)
    return unary_call("softmax_float", site, beta=beta, is_log=is_log)


@routine
def _float_l2_norm(_: FloatL2Norm, site: Site) -> list[Call]:
    return unary_call("l2_normalization_float", site)
