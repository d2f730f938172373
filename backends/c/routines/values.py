"""Functions of single values, and arithmetic on floats and plain integers."""

import re
from functools import cache
from importlib.resources import files

import numpy as np

from motelite.backends.c.routine import (
    INPUT,
    OUTPUT,
    SECOND_INPUT,
    CCall,
    CheckedCall,
    CRoutine,
    CSite,
    CSlot,
    Struct,
    Value,
)
from motelite.backends.c.routines.parts import NO_STAGE, broadcast_struct, stage_struct, type_name
from motelite.kernels.common.checks import require
from motelite.kernels.common.elementwise import FloatBinary, FloatUnary
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.lookup import (
    Interpolation,
    Lookup,
    NonNegativeLookup,
    Rescale,
    Sigmoid16,
)
from motelite.kernels.maximum_minimum import MaximumMinimumParams
from motelite.kernels.quantization.affine import Dequantize, Quantize, QuantizeFloat64
from motelite.kernels.quantization.function_tables import logistic_samples
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.rare.add_n import QuantizedAddN
from motelite.schema.tensor import Array, TensorSpec

_NO_CLAMP = Clamp()


def function_name(operation: str, spec: TensorSpec) -> str:
    """The function of mote_functions.h that does a NumPy operation on this type."""
    kind = "FLOATS" if type_name(spec.type) == "MOTE_FLOAT32" else "INTEGERS"
    known = {(kind, operation), ("BOTH", operation)} & _functions()
    require(known, f"has no C kernel for {operation} on {spec.type}")
    return f"mote_{kind[:-1].lower()}_{operation}"


@cache
def _functions() -> set[tuple[str, str]]:
    text = files("motelite.backends.c").joinpath("sources", "mote_functions.h").read_text("ascii")
    return set(re.findall(r"^MOTE_OF_(\w+)\((\w+),", text, re.MULTILINE))


def sigmoid_struct(function: Sigmoid16 | Array) -> Struct:
    """From its formula, or else from a table of every result."""
    formula = function if isinstance(function, Sigmoid16) else Sigmoid16(False, 0, 0, 0)
    return Struct(
        "sigmoid",
        is_tanh=formula.is_tanh,
        multiplier=formula.multiplier,
        shift=formula.shift,
        samples=logistic_samples().astype(np.uint16) if function is formula else None,
        table=None if isinstance(function, Sigmoid16) else function,
    )


def _values(site: CSite) -> Struct:
    input_type, output_type = (type_name(side[0].type) for side in (site.inputs, site.outputs))
    count = site.outputs[0].size
    return Struct("values", count=count, input_type=input_type, output_type=output_type)


def each_value(function: str, site: CSite, **how: Value) -> list[CCall]:
    site.work_in_place(0)
    return [CCall(function, values=_values(site), **how, input=INPUT, output=OUTPUT)]


def _look_up(lookup: Lookup, site: CSite) -> list[CCall]:
    """A table of int16 results would fill the flash, so those are worked out where they can be."""
    source = lookup.source if len(lookup.table) > 256 else None
    if type(source) is Rescale:
        return _rescale(source, site)
    if type(source) is Interpolation:
        return each_value("interpolate_each", site, samples=source.samples.astype(np.int16))
    if type(source) is Sigmoid16:
        zero_point = source.input_zero_point
        return each_value("sigmoid_each", site, sigmoid=sigmoid_struct(source), zero=zero_point)
    type_name(site.outputs[0].type, "int8", "uint8", "int16", "int32")
    return each_value("look_up", site, table=lookup.table)


def _look_up_root(checked: NonNegativeLookup, site: CSite) -> list[CCall]:
    require(type(checked.lookup) is Lookup, "has no C kernel for this form")
    assert isinstance(checked.lookup, Lookup)
    lowest = checked.input_zero_point
    check = CheckedCall("require_at_least", values=_values(site), lowest=lowest, input=INPUT)
    return [check, *_look_up(checked.lookup, site)]


def _rescale(rescale: Rescale, site: CSite) -> list[CCall]:
    rescaling = Struct(
        "rescaling",
        zero_point=rescale.input_zero_point,
        is_absolute=rescale.absolute,
        stage=stage_struct(rescale.output),
        leak_sign=rescale.leak_sign if rescale.leak else 0,
        leak=stage_struct(rescale.leak or NO_STAGE),
    )
    return each_value("rescale_each", site, rescaling=rescaling)


def _quantized_sum(total: QuantizedAddN, site: CSite) -> list[CCall]:
    site.work_in_place(*range(len(site.inputs)))
    call = CCall(
        "add_all",
        values=_values(site),
        offset=total.offset,
        left_shift=total.left_shift,
        stage=stage_struct(total.output),
        inputs=[CSlot("input", n) for n in range(len(site.inputs))],
        input_count=len(site.inputs),
        output=OUTPUT,
    )
    return [call]


def _quantize(quantize: Quantize | QuantizeFloat64, site: CSite) -> list[CCall]:
    type_name(site.inputs[0].type, "float32")
    division, scale = "MOTE_BY_FLOAT", float(quantize.scale)
    if isinstance(quantize, QuantizeFloat64):
        division = "MOTE_BY_RECIPROCAL" if quantize.by_reciprocal else "MOTE_BY_DOUBLE"
        scale = quantize.reciprocal if quantize.by_reciprocal else scale
    bounds = {key: float(getattr(quantize, key)) for key in ("zero_point", "low", "high")}
    return each_value("quantize", site, division=division, scale=scale, **bounds)


def _dequantize(dequantize: Dequantize, site: CSite) -> list[CCall]:
    scale, zero_point = float(dequantize.scale), dequantize.zero_point
    return each_value("dequantize", site, scale=scale, zero_point=zero_point)


def _cast(named: NamedFunction, site: CSite) -> list[CCall]:
    require(named.operation in ("cast", "saturating_cast"), "is not a cast")
    from_float, to_kind = site.inputs[0].type == "float32", site.outputs[0].dtype.kind
    require(named.parameters or not from_float or to_kind in "fb", "has no C kernel for this cast")
    low, high = map(int, named.parameters or (0, 0))
    return each_value("cast", site, low=low, high=high)


def _map(
    operation: str,
    site: CSite,
    clamp: Clamp = _NO_CLAMP,
    first: CSlot = INPUT,
    second: CSlot | Array | None = None,
) -> list[CCall]:
    """A function of one input is given it twice."""
    output = site.outputs[0]
    if second is None:
        second = SECOND_INPUT if len(site.inputs) > 1 else INPUT
    a = site.spec_of(first)
    b = site.spec_of(second) if isinstance(second, CSlot) else TensorSpec.of(second)
    require(a.type == b.type and output.type in (a.type, "bool"), "has no C kernel for mixed types")
    struct = Struct(
        "map",
        count=output.size,
        input_type=type_name(a.type),
        output_type=type_name(output.type),
        first=broadcast_struct(a.shape, output.shape),
        second=broadcast_struct(b.shape, output.shape),
    )
    low: float = float(clamp.low)
    high: float = float(clamp.high)
    calls: list[CCall] = []
    if a.type != "float32":
        low, high = (int(max(min(bound, 2**63 - 1), -(2**63))) for bound in (low, high))
        if operation == "divide":
            kind = type_name(b.type)
            calls.append(CheckedCall("require_divisors", type=kind, count=b.size, values=second))
    if len(site.inputs) <= 2:
        site.work_in_place(*range(len(site.inputs)))
    kernel = "map_floats" if a.type == "float32" else "map_integers"
    how: dict[str, Value] = {"function": function_name(operation, a), "low": low, "high": high}
    return [*calls, CCall(kernel, map=struct, **how, a=first, b=second, output=OUTPUT)]


def _float_binary(binary: FloatBinary, site: CSite) -> list[CCall]:
    return _map(binary.operation, site, binary.clamp)


def _extremum(extremum: MaximumMinimumParams, site: CSite) -> list[CCall]:
    return _map("maximum" if extremum.largest else "minimum", site)


def _named(named: NamedFunction | FloatUnary, site: CSite) -> list[CCall]:
    operation, clamp = named.operation, getattr(named, "clamp", _NO_CLAMP)
    if operation == "clamp" and clamp == _NO_CLAMP:
        return _map("positive", site, Clamp(*map(float, named.parameters)))
    if operation == "leaky_relu":
        return _map("prelu", site, clamp, second=np.array(named.parameters[0], np.float32))
    require(not named.parameters, f"has no C kernel for {operation}")
    if operation != "add_all":
        require(len(site.inputs) <= 2, f"has no C kernel for {operation}")
        return _map(operation, site, clamp)
    calls = _map("add" if len(site.inputs) > 1 else "positive", site)
    for position in range(2, len(site.inputs)):
        calls += _map("add", site, first=OUTPUT, second=CSlot("input", position))
    return calls


ROUTINES = (
    CRoutine(Lookup, "values", _look_up),
    CRoutine(NonNegativeLookup, "values", _look_up_root),
    CRoutine(Rescale, "values", _rescale),
    CRoutine(QuantizedAddN, "values", _quantized_sum),
    CRoutine(Quantize, "values", _quantize),
    CRoutine(QuantizeFloat64, "values", _quantize),
    CRoutine(Dequantize, "values", _dequantize),
    CRoutine(NamedFunction, "values", _cast),
    CRoutine(NamedFunction, "functions", _named),
    CRoutine(FloatUnary, "functions", _named),
    CRoutine(FloatBinary, "functions", _float_binary),
    CRoutine(MaximumMinimumParams, "functions", _extremum),
)
