"""The pointwise functions that go by name: plain integers, comparisons, casts and rarer floats."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Value, bits_of
from motelite.backends.llvm.routine import STATUS, Call, Routine, Site
from motelite.backends.llvm.routines import float_functions
from motelite.backends.llvm.routines.elementwise import Addend
from motelite.backends.llvm.routines.finish import Finish
from motelite.backends.llvm.routines.float_maths import OPERATIONS
from motelite.backends.llvm.routines.lanes import leave_to_numpy, stored_type
from motelite.backends.llvm.routines.walk import (
    Cursor,
    Formula,
    Operand,
    WalkedStage,
    elementwise_calls,
)
from motelite.backends.llvm.table import accepting
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.lookup import NonNegativeLookup
from motelite.kernels.common.params import Params
from motelite.kernels.comparisons import QuantizedComparison
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.rare.add_n import QuantizedAddN
from motelite.kernels.squared_difference import QuantizedSquaredDifference

_MOST_TERMS = 32  # of one sum, which is unrolled
_RELATIONS = {
    "equal": "==",
    "less": "<",
    "less_equal": "<=",
    "not_equal": "!=",
    "greater": ">",
    "greater_equal": ">=",
}


def _status(site: Site) -> Operand:
    return Operand.broadcast(STATUS, "uint8", (), site.outputs[0].shape)


def _divide(x: Value, y: Value) -> Value:
    """Toward zero. A processor may trap on a divisor of 0, and on -1 if the quotient overflows."""
    negates = y.compare("==", -1)
    safe = y.like(1).where(negates | y.compare("==", 0), y)
    return (-x).where(negates, x.function.compute(f"sdiv {x}, {safe.text}", x.kind, x.lanes))


def _floor_divide(x: Value, y: Value) -> Value:
    quotient = _divide(x, y)
    rest = x - quotient * y
    signs_differ = rest.compare("<", 0).compare("!=", y.compare("<", 0))
    return quotient - (rest.compare("!=", 0) & signs_differ).to(x.kind)


def _sign(x: Value) -> Value:
    return x.compare(">", 0).to(x.kind) - x.compare("<", 0).to(x.kind)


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
    "right_shift": lambda x, y: x >> y.at_least(0).at_most(bits_of(x.kind) - 1),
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


def _operations_on(kind: str) -> _Table:
    if kind == "float32":
        return {**OPERATIONS, **_ON_NUMBERS, **float_functions.FUNCTIONS}
    if kind.startswith("int"):
        return {**_ON_INTEGERS, **_DIVISIONS}
    return _ON_INTEGERS if kind.startswith("uint") else _ON_BOOLS if kind == "bool" else {}


def _hard_cases(operation: str, kind: str) -> Callable[..., Value] | None:
    """What tells the inputs that are an error, or are beyond the vector code."""
    if kind != "float32":
        return (lambda _, y: y.compare("==", 0)) if operation in _DIVISIONS else None
    return float_functions.is_vast_angle if operation in ("sin", "cos") else None


def _loaded(operand: Cursor, kind: str) -> Value:
    return operand.load().compare("!=", 0) if kind == "bool" else operand.load()


@dataclass(frozen=True)
class ByName(Formula):
    operation: str
    input_type: str
    finish: Finish
    cycles = 1.0

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        is_hard = _hard_cases(self.operation, self.input_type)
        *inputs, output = operands[:-1] if is_hard else operands
        values = [_loaded(each, self.input_type) for each in inputs]
        if is_hard:
            leave_to_numpy(operands[-1].pointer, is_hard(*values).resize(output.length))
        result = _operations_on(self.input_type)[self.operation](*values)
        output.store(self.finish.clamp(result.to(output.pointer.kind)))


def _input_type(site: Site) -> str:
    return site.inputs[0].dtype.name


def _has_name(function: NamedFunction, site: Site) -> bool:
    kinds, output = {spec.dtype.name for spec in site.inputs}, site.outputs[0].dtype.name
    return (
        function.operation in _operations_on(_input_type(site))
        and kinds == {_input_type(site)}
        and (output == "bool" if function.operation in _RELATIONS else output in kinds)
        and not function.parameters
        and len(site.inputs) <= _MOST_TERMS
    )


def _named_calls(function: NamedFunction, site: Site) -> list[Call]:
    operation, kind = function.operation, _input_type(site)
    exponent = site.inputs[-1].value
    if operation == "power" and exponent is not None and exponent.size == 1:
        operation = {2: "second_power", 3: "third_power"}.get(exponent.item(), operation)
    formula = ByName(operation, kind, Finish.of(function.clamp, stored_type(site.outputs[0])))
    return elementwise_calls(
        formula, site, *([_status(site)] if _hard_cases(operation, kind) else [])
    )


@dataclass(frozen=True)
class CastValues(Formula):
    input_type: str
    output_type: str
    bounds: tuple[int, ...]  # for floats that become integers

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, output = operands
        x, kind = _loaded(source, self.input_type), output.pointer.kind
        if (x.kind, kind) == ("uint32", "float32"):
            x = x.to("float64")  # exact; Bochs, which tests AVX-512, misrounds the direct way
        if not self.bounds:
            output.store((x.compare("!=", 0) if self.output_type == "bool" else x).to(kind))
            return
        low, high = self.bounds
        above, below = x.compare(">", low), x.compare("<", high)
        output.store(x.where(above & below, 0).to(kind).where(above, low).where(below, high))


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
    return elementwise_calls(
        CastValues(_input_type(site), site.outputs[0].dtype.name, bounds), site
    )


def _addends(
    zero_points: Sequence[int], shift: int, rescales: Sequence[Requantization], site: Site
) -> tuple[tuple[Addend, ...], tuple[Operand, ...]]:
    shape = site.outputs[0].shape
    stages, tables = zip(*(WalkedStage.of(each, "int32", shape) for each in rescales), strict=True)
    return tuple(map(Addend, zero_points, [1 << shift] * 2, stages)), tables


@dataclass(frozen=True)
class CompareRescaled(Formula):
    sides: tuple[Addend, ...]
    relation: str
    cycles = 1.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, y = (self.sides[n](operands[n], operands[3 + n], target) for n in (0, 1))
        operands[2].store(x.compare(self.relation, y).to("uint8"))


def _rescales(comparison: QuantizedComparison) -> list[Requantization]:
    return [each for each in comparison.rescales if isinstance(each, Requantization)]


def _can_compare(comparison: QuantizedComparison, site: Site) -> bool:
    return len(_rescales(comparison)) == 2 and _is_narrow(comparison, site)


def _comparison_calls(comparison: QuantizedComparison, site: Site) -> list[Call]:
    sides, tables = _addends(comparison.zero_points, 8, _rescales(comparison), site)
    return elementwise_calls(
        CompareRescaled(sides, _RELATIONS[comparison.operation]), site, *tables
    )


@dataclass(frozen=True)
class SquareRescaled(Formula):
    sides: tuple[Addend, ...]
    stage: WalkedStage
    cycles = 2.0

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, y = (self.sides[n](operands[n], operands[3 + n], target) for n in (0, 1))
        operands[2].store(self.stage(OPERATIONS["squared_difference"](x, y), operands[5], target))


def _square_calls(square: QuantizedSquaredDifference, site: Site) -> list[Call]:
    output, add = site.outputs[0], square.difference
    sides, tables = _addends(add.zero_points, add.left_shift, add.rescales, site)
    stage, table = WalkedStage.of(square.output, output.type, output.shape)
    return elementwise_calls(SquareRescaled(sides, stage), site, *tables, table)


@dataclass(frozen=True)
class SumRescaled(Formula):
    offset: int
    left_shift: int
    stage: WalkedStage
    cycles = 1.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        *inputs, output, table = operands
        first, *others = (each.load().to("int32") for each in inputs)
        total = sum(others, first + self.offset)
        output.store(self.stage(total << self.left_shift, table, target))


def _sum_calls(total: QuantizedAddN, site: Site) -> list[Call]:
    stage, table = WalkedStage.of(total.output, site.outputs[0].type, site.outputs[0].shape)
    return elementwise_calls(SumRescaled(total.offset, total.left_shift, stage), site, table)


def _is_narrow(params: Params, site: Site) -> bool:
    return len(site.inputs) <= _MOST_TERMS and _input_type(site) in ("int8", "uint8", "int16")


@dataclass(frozen=True)
class RequireAtLeast(Formula):
    lowest: int
    cycles = 0.1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, _, status = operands
        leave_to_numpy(status.pointer, x.load().compare("<", self.lowest).resize(x.length))


def _can_take_root(root: NonNegativeLookup, site: Site) -> bool:
    return any(accepting(root.lookup, site))


def _root_calls(root: NonNegativeLookup, site: Site) -> list[Call]:
    check = elementwise_calls(RequireAtLeast(root.input_zero_point), site, _status(site))
    return check + next(accepting(root.lookup, site)).calls(root.lookup, site)


ROUTINES = (
    Routine("named_function", NamedFunction, _named_calls, _has_name),
    Routine("cast", NamedFunction, _cast_calls, _can_cast),
    Routine("compare_rescaled", QuantizedComparison, _comparison_calls, _can_compare),
    Routine("squared_difference_rescaled", QuantizedSquaredDifference, _square_calls, _is_narrow),
    Routine("sum_rescaled", QuantizedAddN, _sum_calls, _is_narrow),
    Routine("checked_table_lookup", NonNegativeLookup, _root_calls, _can_take_root),
)
