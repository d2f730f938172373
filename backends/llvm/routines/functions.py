"""Elementwise ops that do not requantize: arithmetic, activations, comparisons, logic and CAST."""

from collections.abc import Callable, Mapping, Sequence

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routine import STATUS, Call, Routine, Site
from motelite.backends.llvm.routines.float_math import MAX_ANGLE, OPERATIONS
from motelite.backends.llvm.routines.simd import fall_back_if
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.functions import FloatUnary, NamedFunction
from motelite.kernels.maximum_minimum import MaximumMinimumParams
from motelite.kernels.quantization.requantization import Clamp

_Table = Mapping[str, Callable[..., Value]]


def _divide(x: Value, y: Value) -> Value:
    """Truncating division. It avoids the divisors 0 and -1, on which a CPU may trap."""
    negates = y.compare("==", -1)
    safe = y.like(1).where(negates | y.compare("==", 0), y)
    return (-x).where(negates, x.function.compute(f"sdiv {x}, {safe.text}", x.dtype, x.lanes))


def _floor_divide(x: Value, y: Value) -> Value:
    quotient = _divide(x, y)
    rest = x - quotient * y
    signs_differ = rest.compare("<", 0).compare("!=", y.compare("<", 0))
    return quotient - (rest.compare("!=", 0) & signs_differ).to(x.dtype)


_RELATIONS: _Table = {
    "equal": lambda x, y: x.compare("==", y),
    "not_equal": lambda x, y: x.compare("!=", y),
    "less": lambda x, y: x.compare("<", y),
    "less_equal": lambda x, y: x.compare("<=", y),
    "greater": lambda x, y: x.compare(">", y),
    "greater_equal": lambda x, y: x.compare(">=", y),
}
_ON_INTEGERS: _Table = {
    **_RELATIONS,
    **{name: OPERATIONS[name] for name in ("add", "subtract", "multiply", "negative")},
    **{name: OPERATIONS[name] for name in ("maximum", "minimum", "squared_difference")},
    "abs": lambda x: x.at_least(-x),
}
_DIVISIONS: _Table = {"divide": _divide, "floor_divide": _floor_divide}
_ON_BOOLS: _Table = {
    **{name: _RELATIONS[name] for name in ("equal", "not_equal")},
    "logical_and": Value.__and__,
    "logical_or": Value.__or__,
    "logical_not": lambda x: x.compare("==", 0),
}


def _operations_on(dtype: str) -> _Table:
    if dtype == "float32":
        return {**OPERATIONS, **_RELATIONS}
    if dtype.startswith("int"):
        return {**_ON_INTEGERS, **_DIVISIONS}
    return _ON_INTEGERS if dtype.startswith("uint") else _ON_BOOLS if dtype == "bool" else {}


def _fallback_test(operation: str, dtype: str) -> Callable[..., Value] | None:
    """A test for the inputs that NumPy must handle: errors, and angles that are too large."""
    if operation in ("sin", "cos"):
        return lambda angle: angle.intrinsic("fabs").compare(">", MAX_ANGLE)
    divides_integers = operation in _DIVISIONS and dtype != "float32"
    return (lambda _, y: y.compare("==", 0)) if divides_integers else None


def _loaded(operand: Cursor, dtype: str) -> Value:
    return operand.load().compare("!=", 0) if dtype == "bool" else operand.load()


@frozen()
class NamedOperation(LoopBody):
    operation: str
    input_type: str
    clamp: Clamp
    parameters: tuple[float, ...] = ()
    cycles = 0.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        needs_numpy = _fallback_test(self.operation, self.input_type)
        *inputs, output = operands[:-1] if needs_numpy else operands
        values = [_loaded(each, self.input_type) for each in inputs]
        if needs_numpy:
            fall_back_if(operands[-1].pointer, needs_numpy(*values).resize(output.length))
        result = _operations_on(self.input_type)[self.operation](*values, *self.parameters)
        output.store(result.to(output.pointer.dtype).clamp(self.clamp.low, self.clamp.high))


def _operation(function: NamedFunction | FloatBinary, site: Site) -> str:
    exponent = site.inputs[-1].value
    if function.operation == "power" and exponent is not None and exponent.size == 1:
        return {2: "second_power", 3: "third_power"}.get(exponent.item(), "power")
    return function.operation


def _is_known(function: NamedFunction, site: Site) -> bool:
    dtype, output = site.inputs[0].dtype.name, site.outputs[0].dtype.name
    return (
        _operation(function, site) in _operations_on(dtype)
        and all(spec.dtype.name == dtype for spec in site.inputs)
        and output == ("bool" if function.operation in _RELATIONS else dtype)
        and not function.parameters
    )


def _named_calls(function: NamedFunction | FloatBinary, site: Site) -> list[Call]:
    operation, dtype = _operation(function, site), site.inputs[0].dtype.name
    extra = [Operand.of(STATUS, "uint8")] if _fallback_test(operation, dtype) else []
    return NamedOperation(operation, dtype, function.clamp).elementwise_calls(site, *extra)


def _is_float_operation(params: FloatBinary | FloatUnary, site: Site) -> bool:
    return params.operation in OPERATIONS


def _unary_calls(unary: FloatUnary, site: Site) -> list[Call]:
    body = NamedOperation(unary.operation, "float32", Clamp(), unary.parameters)
    return body.elementwise_calls(site)


def _maximum_minimum_calls(params: MaximumMinimumParams, site: Site) -> list[Call]:
    return _named_calls(NamedFunction("maximum" if params.largest else "minimum"), site)


@frozen()
class Cast(LoopBody):
    input_type: str
    output_type: str
    bounds: tuple[int, ...]  # Floats that become integers saturate at these.

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, output = operands
        x, dtype = _loaded(source, self.input_type), output.pointer.dtype
        if (x.dtype, dtype) == ("uint32", "float32"):
            x = x.to("float64")  # Bochs, which tests AVX-512, misrounds the direct conversion.
        if not self.bounds:
            output.store((x.compare("!=", 0) if self.output_type == "bool" else x).to(dtype))
            return
        low, high = self.bounds
        above, below = x.compare(">", low), x.compare("<", high)
        output.store(x.where(above & below, 0).to(dtype).where(above, low).where(below, high))


def _can_cast(function: NamedFunction, site: Site) -> bool:
    source, result = site.inputs[0].dtype, site.outputs[0].dtype
    if "c" in (source.kind, result.kind) or "float16" in (source.name, result.name):
        return False
    saturates = source.kind == "f" and result.kind in "iu"
    return function.operation == ("saturating_cast" if saturates else "cast")


def _cast_calls(function: NamedFunction, site: Site) -> list[Call]:
    bounds = tuple(map(int, function.parameters))
    return Cast(site.inputs[0].type, site.outputs[0].type, bounds).elementwise_calls(site)


ROUTINES = (
    Routine("float_binary", FloatBinary, _named_calls, _is_float_operation),
    Routine("float_unary", FloatUnary, _unary_calls, _is_float_operation),
    Routine("maximum_minimum", MaximumMinimumParams, _maximum_minimum_calls),
    Routine("elementwise", NamedFunction, _named_calls, _is_known),
    Routine("cast", NamedFunction, _cast_calls, _can_cast),
)
