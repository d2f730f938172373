"""Pools, reductions along axes, and the normalizations of rows."""

import math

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
from motelite.backends.c.routines.parts import (
    NO_STAGE,
    stage_struct,
    type_name,
    view_struct,
    window_lead,
    window_struct,
)
from motelite.backends.c.routines.values import function_name
from motelite.kernels.common.checks import require
from motelite.kernels.common.copy import View
from motelite.kernels.common.rows import RowParams
from motelite.kernels.common.table_softmax import TableSoftmax
from motelite.kernels.l2_normalization import FloatL2Norm, L2Norm8
from motelite.kernels.log_softmax import FloatLogSoftmax, LogSoftmax8
from motelite.kernels.pool import PoolParams
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.rare.cumsum import CumSumParams, QuantizedCumSum
from motelite.kernels.reduce import IntegerSum, ReduceParams, Sum
from motelite.kernels.softmax import FloatSoftmax, Softmax8, Softmax16
from motelite.schema.tensor import Shape


def _pool(pool: PoolParams, site: CSite) -> list[CCall]:
    width = site.inputs[0].dtype.itemsize
    fits = pool.is_float or pool.kind == "max" or pool.window.taps << 8 * width < 2**31
    require(fits, "has no C kernel for so large a window")
    struct = Struct(
        "pool",
        kind=f"MOTE_POOL_{pool.kind.upper()}",
        type=type_name(pool.input_type),
        window=window_struct(pool.window, pool.batches, pool.channels),
        low=float(pool.low),
        high=float(pool.high),
    )
    pixel = pool.channels * width
    site.leads[0] = window_lead(pool.window, pool.batches, pixel, pixel)
    return [CCall("pool_windows", pool=struct, input=INPUT, output=OUTPUT)]


def _reduce(function: str, site: CSite, shape: Shape, axes: Shape, **how: Value) -> list[CCall]:
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    starts, offsets = (View.of(shape).transpose(part) for part in (kept, axes))
    reduction = Struct(
        "reduction",
        input_type=type_name(site.inputs[0].type),
        output_type=type_name(site.outputs[0].type),
        count=math.prod(starts.shape),
        terms=math.prod(offsets.shape),
        starts=view_struct(starts),
        offsets=view_struct(offsets),
    )
    return [CCall(function, reduction=reduction, **how, input=INPUT, output=OUTPUT)]


def _sum(total: Sum, site: CSite) -> list[CCall]:
    if total.is_float:
        require(total.output == Clamp(), "has no C kernel for its activation")
        how: dict[str, Value] = {"combine": "mote_float_add", "start": 0.0}
        divisor = float(total.divisor)
        return _reduce("fold_floats", site, total.shape, total.axes, **how, divisor=divisor)
    zero, stage = total.input_zero_point, stage_struct(total.output)
    return _reduce("sum_integers", site, total.shape, total.axes, zero_point=zero, stage=stage)


def _fold(fold: ReduceParams, site: CSite) -> list[CCall]:
    x = site.inputs[0]
    if x.type == "float32":
        function, operation, one = "fold_floats", fold.combine, 1.0
    else:
        operation = {"fmax": "maximum", "fmin": "minimum"}.get(fold.combine, fold.combine)
        function, one = "fold_integers", 1
    combine, identity = function_name(operation, x), fold.identity.item()
    return _reduce(function, site, x.shape, fold.axes, combine=combine, start=identity, divisor=one)


def _integer_sum(total: IntegerSum, site: CSite) -> list[CCall]:
    how: dict[str, Value] = {"combine": "mote_integer_add", "start": 0, "divisor": total.divisor}
    return _reduce("fold_integers", site, site.inputs[0].shape, total.axes, **how)


def _running_sum(running: CumSumParams | QuantizedCumSum, site: CSite) -> list[CCall]:
    quantized = running if isinstance(running, QuantizedCumSum) else None
    totals = running.totals if isinstance(running, QuantizedCumSum) else running
    type_name(site.inputs[1].type, "int32")
    struct = Struct(
        "running_sum",
        type=type_name(site.inputs[0].type, "int8" if quantized else "float32"),
        count=math.prod(totals.shape),
        rank=len(totals.shape),
        shape=np.array(totals.shape, np.int32),
        is_exclusive=totals.exclusive,
        is_reversed=totals.reverse,
        zero_point=quantized.input_zero_point if quantized else 0,
        left_shift=quantized.left_shift if quantized else 0,
        stage=stage_struct(quantized.output if quantized else NO_STAGE),
    )
    return [CheckedCall("running_totals", how=struct, input=INPUT, axis=SECOND_INPUT, to=OUTPUT)]


def _each_row(function: str, rowwise: RowParams, site: CSite, **how: Value) -> list[CCall]:
    rows = Struct(
        "rows",
        rows=rowwise.rows,
        depth=rowwise.depth,
        input_type=type_name(site.inputs[0].type),
        output_type=type_name(site.outputs[0].type),
    )
    site.work_in_place(0)
    return [CCall(function, rows=rows, **how, input=INPUT, output=OUTPUT)]


def _softmax8(softmax: Softmax8, site: CSite) -> list[CCall]:
    table = softmax.exponentials.astype(np.int32)
    last = int(np.flatnonzero(table != table[-1]).max(initial=-1)) + 1
    return _each_row("softmax8", softmax, site, exponentials=table[: last + 1], last=last)


def _softmax16(softmax: Softmax16, site: CSite) -> list[CCall]:
    return _each_row(
        "softmax16",
        softmax,
        site,
        rescaling=stage_struct(softmax.rescaling),
        exp_table=softmax.exp_table.astype(np.int16),
        inverse_table=softmax.inverse_table.astype(np.int16),
    )


def _table_softmax(softmax: TableSoftmax, site: CSite) -> list[CCall]:
    type_name(site.outputs[0].type, "int8", "int16")
    return _each_row(
        "table_softmax",
        softmax,
        site,
        exponentials=softmax.exponentials.astype(np.float32),
        output_scale=float(softmax.output_scale),
        zero_point=softmax.output_zero_point,
    )


def _log_softmax8(softmax: LogSoftmax8, site: CSite) -> list[CCall]:
    exponents, terms = softmax.exponents.astype(np.int32), softmax.terms.astype(np.int32)
    return _each_row("log_softmax8", softmax, site, exponents=exponents, terms=terms)


def _unit_rows8(unit: L2Norm8, site: CSite) -> list[CCall]:
    numbers = ("input_zero_point", "output_zero_point", "early_bits")
    return _each_row("unit_rows8", unit, site, **{key: getattr(unit, key) for key in numbers})


def _float_softmax(softmax: FloatSoftmax | FloatLogSoftmax, site: CSite) -> list[CCall]:
    beta, takes_log = float(getattr(softmax, "beta", 1)), isinstance(softmax, FloatLogSoftmax)
    return _each_row("float_softmax", softmax, site, beta=beta, takes_log=takes_log)


def _float_unit_rows(unit: FloatL2Norm, site: CSite) -> list[CCall]:
    return _each_row("float_unit_rows", unit, site)


ROUTINES = (
    CRoutine(PoolParams, "pools", _pool),
    CRoutine(Sum, "reductions", _sum),
    CRoutine(ReduceParams, "reductions", _fold),
    CRoutine(IntegerSum, "reductions", _integer_sum),
    CRoutine(CumSumParams, "reductions", _running_sum),
    CRoutine(QuantizedCumSum, "reductions", _running_sum),
    CRoutine(Softmax8, "rows", _softmax8),
    CRoutine(Softmax16, "rows", _softmax16),
    CRoutine(TableSoftmax, "rows", _table_softmax),
    CRoutine(LogSoftmax8, "rows", _log_softmax8),
    CRoutine(L2Norm8, "rows", _unit_rows8),
    CRoutine(FloatSoftmax, "rows", _float_softmax),
    CRoutine(FloatLogSoftmax, "rows", _float_softmax),
    CRoutine(FloatL2Norm, "rows", _float_unit_rows),
)
