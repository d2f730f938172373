"""Unary quantized ops, QUANTIZE, CAST, and elementwise ops on floats and unquantized integers."""

import numpy as np

from motelite.backends.c.headers import all_headers
from motelite.backends.c.routine import INPUT, OUTPUT, Call, Site, Struct, Value, routine
from motelite.backends.c.routines.structs import binary_struct, stage_struct, type_name, unary_call
from motelite.backends.slot import Slot
from motelite.kernels.common.checks import require
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.functions import FloatUnary, NamedFunction
from motelite.kernels.common.lookup import (
    Interpolation,
    Lookup,
    NonNegativeLookup,
    Requantize,
    Sigmoid16,
    logistic_samples,
)
from motelite.kernels.maximum_minimum import MaximumMinimumParams
from motelite.kernels.quantization.affine import Dequantize, Quantize, QuantizeFloat64
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.rare.add_n import QuantizedAddN
from motelite.schema.tensor import Array, TensorSpec

_NO_CLAMP = Clamp()


def function_name(operation: str, spec: TensorSpec) -> str:
    """The function of mote_elementwise.h that does a NumPy operation on this type."""
    kind = "float" if type_name(spec.type) == "MOTE_FLOAT32" else "integer"
    macros = (f"MOTE_{each}_OP({operation}," for each in (kind.upper(), "COMPARISON"))
    is_defined = any(macro in all_headers()["mote_elementwise.h"] for macro in macros)
    require(is_defined, f"has no C kernel for {operation} on {spec.type}")
    return f"mote_{kind}_{operation}"


def _packed(table: Array) -> Array:
    """An int16 table as `mote_packed_lookup` reads it. A smooth one shrinks about tenfold."""
    blocks = table.astype(np.int64).reshape(-1, 64)
    lows, widths = blocks.min(axis=1), [int(each).bit_length() for each in np.ptp(blocks, axis=1)]
    rests = zip(blocks - lows[:, np.newaxis], widths, strict=True)
    bits = [(rest[:, np.newaxis] >> np.arange(width) & 1).ravel() for rest, width in rests]
    words = np.packbits(np.concatenate(bits), bitorder="little").view("<u4")
    starts = len(blocks) + 1 + 2 * np.cumsum([0, *widths])
    return np.concatenate([starts << 16 | np.append(lows, 0) & 0xFFFF, words, [0, 0]]).astype("u4")


def sigmoid_struct(function: Sigmoid16 | Array) -> Struct:
    """int16 TANH or LOGISTIC, as a formula or as a table of every output."""
    formula = function if isinstance(function, Sigmoid16) else Sigmoid16(False, 0, 0, 0)
    return Struct(
        "sigmoid_params",
        is_tanh=formula.is_tanh,
        multiplier=formula.multiplier,
        shift=formula.shift,
        samples=logistic_samples().astype(np.uint16) if function is formula else None,
        table=None if isinstance(function, Sigmoid16) else _packed(function),
    )


def _refuse_range(values: Value, spec: TensorSpec, low: int, high: int, error: str) -> Call:
    kind, size = type_name(spec.type), spec.size
    return Call("refuse_range", type=kind, n=size, values=values, low=low, high=high, error=error)


@routine
def _lut(lookup: Lookup, site: Site) -> list[Call]:
    """A full int16 table takes 128 KB of flash, so its formula is used where there is one."""
    source = lookup.source if len(lookup.table) > 256 else None
    if type(source) is Requantize:
        return _requantize(source, site)
    if type(source) is Interpolation:
        return unary_call("lut_s16", site, samples=source.samples.astype(np.int16))
    if type(source) is Sigmoid16:
        sigmoid, zero_point = sigmoid_struct(source), source.input_zero_point
        return unary_call("function_s16", site, sigmoid=sigmoid, zero_point=zero_point)
    if len(lookup.table) > 256 and lookup.table.dtype == np.int16:
        return unary_call("function_s16", site, sigmoid=sigmoid_struct(lookup.table), zero_point=0)
    type_name(site.outputs[0].type, "int8", "uint8", "int16", "int32")
    return unary_call("lut", site, table=lookup.table)


@routine
def _non_negative_lut(checked: NonNegativeLookup, site: Site) -> list[Call]:
    require(type(checked.lookup) is Lookup, "has no C kernel for this form")
    assert isinstance(checked.lookup, Lookup)
    check = _refuse_range(
        INPUT, site.inputs[0], -(2**31), checked.input_zero_point - 1, "MOTE_OUT_OF_RANGE"
    )
    return [check, *_lut(checked.lookup, site)]


@routine
def _requantize(rescale: Requantize, site: Site) -> list[Call]:
    return unary_call(
        "requantize_tensor",
        site,
        zero_point=rescale.input_zero_point,
        is_absolute=rescale.absolute,
        stage=stage_struct(rescale.output),
        alpha_sign=rescale.leak_sign,
        alpha=stage_struct(rescale.leak) if rescale.leak else None,
    )


@routine
def _add_n(params: QuantizedAddN, site: Site) -> list[Call]:
    site.work_in_place(*range(len(site.inputs)))
    return unary_call(
        "add_n",
        site,
        offset=params.offset,
        left_shift=params.left_shift,
        stage=stage_struct(params.output),
        others=[Slot("input", n) for n in range(1, len(site.inputs))] or None,
        other_count=len(site.inputs) - 1,
    )


@routine
def _quantize(quantize: Quantize | QuantizeFloat64, site: Site) -> list[Call]:
    type_name(site.inputs[0].type, "float32")
    division, scale = "MOTE_BY_FLOAT", float(quantize.scale)
    if isinstance(quantize, QuantizeFloat64):
        division = "MOTE_BY_RECIPROCAL" if quantize.by_reciprocal else "MOTE_BY_DOUBLE"
        scale = quantize.reciprocal if quantize.by_reciprocal else scale
    bounds = {key: float(getattr(quantize, key)) for key in ("zero_point", "low", "high")}
    return unary_call("quantize", site, division=division, scale=scale, **bounds)


@routine
def _dequantize(dequantize: Dequantize, site: Site) -> list[Call]:
    scale, zero_point = float(dequantize.scale), dequantize.zero_point
    return unary_call("dequantize", site, scale=scale, zero_point=zero_point)


@routine
def _cast(named: NamedFunction, site: Site) -> list[Call]:
    require(named.operation in ("cast", "saturating_cast"), "is not a cast")
    from_float, to_kind = site.inputs[0].type == "float32", site.outputs[0].dtype.kind
    require(named.parameters or not from_float or to_kind in "fb", "has no C kernel for this cast")
    low, high = map(int, named.parameters or (0, 0))
    return unary_call("cast", site, low=low, high=high)


def _elementwise(
    operation: str,
    site: Site,
    clamp: Clamp = _NO_CLAMP,
    first: Slot = INPUT,
    second: Slot | Array | None = None,
) -> list[Call]:
    """A unary op is passed its input twice."""
    output = site.outputs[0]
    if second is None:
        second = Slot("input", 1) if len(site.inputs) > 1 else INPUT
    a = site.spec_of(first)
    b = site.spec_of(second) if isinstance(second, Slot) else TensorSpec.of(second)
    require(a.type == b.type and output.type in (a.type, "bool"), "has no C kernel for mixed types")
    struct = binary_struct((a, b), (0, 0), output)
    low: float = float(clamp.low)
    high: float = float(clamp.high)
    calls: list[Call] = []
    if a.type != "float32":
        low, high = (int(max(min(bound, 2**63 - 1), -(2**63))) for bound in (low, high))
        if operation == "divide":
            calls.append(_refuse_range(second, b, 0, 0, "MOTE_DIVISION_BY_ZERO"))
    if len(site.inputs) <= 2:
        site.work_in_place(*range(len(site.inputs)))
    kernel = "elementwise_float" if a.type == "float32" else "elementwise_integer"
    args: dict[str, Value] = {"function": function_name(operation, a), "low": low, "high": high}
    return [*calls, Call(kernel, params=struct, **args, a=first, b=second, output=OUTPUT)]


@routine
def _float_binary(binary: FloatBinary, site: Site) -> list[Call]:
    return _elementwise(binary.operation, site, binary.clamp)


@routine
def _maximum_minimum(params: MaximumMinimumParams, site: Site) -> list[Call]:
    return _elementwise("maximum" if params.largest else "minimum", site)


@routine
def _named(named: NamedFunction | FloatUnary, site: Site) -> list[Call]:
    operation, clamp = named.operation, getattr(named, "clamp", _NO_CLAMP)
    if operation == "clamp" and clamp == _NO_CLAMP:
        return _elementwise("positive", site, Clamp(*map(float, named.parameters)))
    if operation == "leaky_relu":
        return _elementwise("prelu", site, clamp, second=np.array(named.parameters[0], np.float32))
    require(not named.parameters, f"has no C kernel for {operation}")
    if operation != "add_all":
        require(len(site.inputs) <= 2, f"has no C kernel for {operation}")
        return _elementwise(operation, site, clamp)
    calls = _elementwise("add" if len(site.inputs) > 1 else "positive", site)
    for position in range(2, len(site.inputs)):
        calls += _elementwise("add", site, first=OUTPUT, second=Slot("input", position))
    return calls
