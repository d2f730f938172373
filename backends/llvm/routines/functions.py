"""The elementwise ops that are a NamedFunction.

These are unquantized integer arithmetic, comparisons, logic, CAST, ADD_N, and EXP, LOG, POW, SIN,
GELU and the like.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Value, bits_of
from motelite.backends.llvm.routine import STATUS, Call, Routine, Site
from motelite.backends.llvm.routines import float_functions
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_math import OPERATIONS
from motelite.backends.llvm.routines.simd import fall_back_if, stored_type
from motelite.backends.llvm.routines.strided_loop import (
    Cursor,
    LoopBody,
    Operand,
    elementwise_calls,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.functions import NamedFunction

_MAX_TERMS = 32  # of one sum, which is unrolled
_RELATIONS = {
    "equal": "==",
    "less": "<",
    "less_equal": "<=",
    "not_equal": "!=",
    "greater": ">",
    "greater_equal": ">=",
}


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


def _sign(x: Value) -> Value:
    return x.compare(">", 0).to(x.dtype) - x.compare("<", 0).to(x.dtype)


def _relation(name: str) -> Callable[[Value, Value], Value]:
    return lambda x, y: x.compare(_RELATIONS[name], y)


_Table = Mapping[str, Callable[..., Value]]
_ON_NUMBERS: _Table = {
    **{name: _relation(name) for name in _RELATIONS},
    "add_all": lambda first, *others: sum(others, first),
    "sign": _sign,
}
_ON_INTEGERS: _Table = {
    **_ON_NUMBERS,
    **{name: OPERATIONS[name] for name in ("add", "subtract", "multiply", "negative")},
    **{name: OPERATIONS[name] for name in ("maximum", "minimum", "squared_difference")},
    "abs": lambda x: x.at_least(-x),
    "bitwise_xor": lambda x, y: (x | y) - (x & y),
    "right_shift": lambda x, y: x >> y.at_least(0).at_most(bits_of(x.dtype) - 1),
}
_DIVISIONS: _Table = {
    "divide": _divide,
    "floor_divide": _floor_divide,
    "floor_modulo": lambda x, y: x - _floor_divide(x, y) * y,
}
_ON_BOOLS: _Table = {
    **{name: _relation(name) for name in ("equal", "not_equal")},
    "logical_and": Value.__and__,
    "logical_or": Value.__or__,
    "logical_not": lambda x: x.compare("==", 0),
}


def _operations_on(dtype: str) -> _Table:
    if dtype == "float32":
        return {**OPERATIONS, **_ON_NUMBERS, **float_functions.FUNCTIONS}
    if dtype.startswith("int"):
        return {**_ON_INTEGERS, **_DIVISIONS}
    return _ON_INTEGERS if dtype.startswith("uint") else _ON_BOOLS if dtype == "bool" else {}


def _fallback_test(operation: str, dtype: str) -> Callable[..., Value] | None:
    """A test for the inputs that NumPy must handle: errors, and angles that are too large."""
    if dtype != "float32":
        return (lambda _, y: y.compare("==", 0)) if operation in _DIVISIONS else None
    return float_functions.is_huge_angle if operation in ("sin", "cos") else None


def _loaded(operand: Cursor, dtype: str) -> Value:
    return operand.load().compare("!=", 0) if dtype == "bool" else operand.load()


@dataclass(frozen=True)
class NamedOperation(LoopBody):
    operation: str
    input_type: str
    epilogue: Epilogue
    cycles = 1.0

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        needs_numpy = _fallback_test(self.operation, self.input_type)
        *inputs, output = operands[:-1] if needs_numpy else operands
        values = [_loaded(each, self.input_type) for each in inputs]
        if needs_numpy:
            fall_back_if(operands[-1].pointer, needs_numpy(*values).resize(output.length))
        result = _operations_on(self.input_type)[self.operation](*values)
        output.store(self.epilogue.clamp(result.to(output.pointer.dtype)))


def _input_type(site: Site) -> str:
    return site.inputs[0].dtype.name


def _has_name(function: NamedFunction, site: Site) -> bool:
    dtypes, output = {spec.dtype.name for spec in site.inputs}, site.outputs[0].dtype.name
    return (
        function.operation in _operations_on(_input_type(site))
        and dtypes == {_input_type(site)}
        and (output == "bool" if function.operation in _RELATIONS else output in dtypes)
        and not function.parameters
        and len(site.inputs) <= _MAX_TERMS
    )


def _named_calls(function: NamedFunction, site: Site) -> list[Call]:
    operation, dtype = function.operation, _input_type(site)
    exponent = site.inputs[-1].value
    if operation == "power" and exponent is not None and exponent.size == 1:
        operation = {2: "second_power", 3: "third_power"}.get(exponent.item(), operation)
    epilogue = Epilogue.of(function.clamp, stored_type(site.outputs[0]))
    status = [Operand.broadcast(STATUS, "uint8", (), site.outputs[0].shape)]
    extra = status if _fallback_test(operation, dtype) else []
    return elementwise_calls(NamedOperation(operation, dtype, epilogue), site, *extra)


@dataclass(frozen=True)
class Cast(LoopBody):
    input_type: str
    output_type: str
    bounds: tuple[int, ...]  # for floats that become integers

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, output = operands
        x, dtype = _loaded(source, self.input_type), output.pointer.dtype
        if (x.dtype, dtype) == ("uint32", "float32"):
            x = x.to("float64")  # exact; Bochs, which tests AVX-512, misrounds the direct way
        if not self.bounds:
            output.store((x.compare("!=", 0) if self.output_type == "bool" else x).to(dtype))
            return
        low, high = self.bounds
        above, below = x.compare(">", low), x.compare("<", high)
        output.store(x.where(above & below, 0).to(dtype).where(above, low).where(below, high))


def _can_cast(function: NamedFunction, site: Site) -> bool:
    source, result = site.inputs[0].dtype, site.outputs[0].dtype
    names, is_float = {source.name, result.name}, source.kind == "f"
    if "c" in (source.kind, result.kind):
        return False
    if "float16" in names and not (site.target.has_float16 and "float32" in names):
        return False
    saturates = is_float and result.kind in "iu"
    return function.operation == ("saturating_cast" if saturates else "cast")


def _cast_calls(function: NamedFunction, site: Site) -> list[Call]:
    bounds = tuple(map(int, function.parameters))
    return elementwise_calls(Cast(_input_type(site), site.outputs[0].dtype.name, bounds), site)


ROUTINES = (
    Routine("elementwise", NamedFunction, _named_calls, _has_name),
    Routine("cast", NamedFunction, _cast_calls, _can_cast),
)
