"""More families for cases.py: the ops that hold no weights, many of which branch on their data."""

import itertools
from dataclasses import dataclass

import numpy as np

from tests.backends.llvm.models import FEW, WIDTHS, _broadcasting, _like, _shape
from tests.golden.cases._linear import ACTIVATIONS, pick, sizes
from tests.support.builder import Op, Tensor, constant
from tests.support.data import random_array, random_constant, random_tensor

INDEX_TYPES = ("int16", "int32", "int64")
ONE_OF_EACH_WIDTH = ("int8", "int16", "float32", "int64")


@dataclass
class DrawnOp(Op):
    """`draws` fill its inputs for further trials."""

    draws: tuple = ()


def between(low, high, types=None):
    def within(rng, type, shape):
        limited = type != "bool" and (types is None or type in types)
        bounds = (max(low, 0) if type.startswith("u") else low, high) if limited else ()
        return random_array(rng, type, shape, *bounds)

    return within


def tied(rng, type, shape):
    return random_array(rng, type, (5,))[rng.randint(0, 5, shape)]


def halves(rng, type, shape):
    """Whole numbers and ties, of both signs."""
    return rng.randint(-9, 10, shape) / 2


def never_zero(rng, type, shape):
    values = random_array(rng, type, shape) >> rng.randint(0, 8 * np.dtype(type).itemsize, shape)
    return np.where(values == 0, -1, values)


def any_size(rng, type, shape):
    """Floats from denormals to beyond 64-bit integers, or else integers."""
    if np.dtype(type).kind != "f":
        return random_array(rng, type, shape)
    edges = rng.choice([2.0**bits for bits in (7, 8, 15, 16, 23, 31, 32, 63)], shape)
    spread = np.where(rng.randint(0, 2, shape), edges, 2.0 ** rng.uniform(-149, 70, shape))
    with np.errstate(over="ignore"):
        return (spread * rng.choice([-1, 1], shape)).astype(type)


def any_bits(rng, type, shape):
    """A bool may hold any byte."""
    return (rng.randint(0, 256, shape) * rng.randint(0, 2, shape)).astype(np.uint8).view(type)


def _pair(rng, name, type, result=None, options=None, draws=()):
    operands = [Tensor(type, shape) for shape in _broadcasting(rng, 2)]
    return DrawnOp(name, operands, [Tensor(result or type)], options, draws=draws)


def plain_integers(rng):
    small = between(-9, 40)
    for name in ("ADD", "SUB", "MUL"):
        options = {"fused_activation_function": pick(rng, ACTIVATIONS)}
        yield _pair(rng, name, pick(rng, ("int32", "int64")), options=options, draws=(small,))
    yield _pair(rng, "SQUARED_DIFFERENCE", "int32")
    divisions = [("DIV", "int32"), ("FLOOR_DIV", "int8"), ("FLOOR_DIV", "int32")]
    for name, type in divisions:
        yield _pair(rng, name, type, draws=(never_zero, never_zero, between(-3, 3)))
    for name in ("LOGICAL_AND", "LOGICAL_OR", "EQUAL"):
        yield _pair(rng, name, "bool", draws=(any_bits,))
    for name, type in (("ABS", "int32"), ("NEG", "int64")):
        yield Op(name, [Tensor(type, _shape(rng))], [Tensor(type)])
    yield Op("LOGICAL_NOT", [Tensor("bool", _shape(rng))], [Tensor("bool")])


def comparisons_and_casts(rng):
    names = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
    for name, type in zip(names, ("int64", "int32", "uint8") * 2, strict=True):
        yield _pair(rng, name, type, "bool", draws=(between(-1, 1),))
        yield _pair(rng, name, "float32", "bool", draws=(halves,))
    others = ("bool", "int8", "uint8", "int32", "uint32", "int64", "float64")
    pairs = [pair for other in others for pair in (("float32", other), (other, "float32"))]
    pairs += [("int16", "uint32"), ("int64", "uint8"), ("int32", "bool"), ("float64", "int32")]
    for source, result in pairs:
        x = Tensor(source, (7, pick(rng, WIDTHS[8:])))
        yield DrawnOp("CAST", [x], [Tensor(result)], draws=(any_size,))


def rarer_functions(rng):
    draws = (halves, any_size, between(-110, 110), between(-1e7, 1e7))
    for number, name in enumerate(["EXP", "LOG", "SIN", "COS", "ROUND", "ELU", "GELU", "GELU"]):
        options = {"approximate": number % 2 == 0} if name == "GELU" else None
        x = Tensor("float32", (9, pick(rng, WIDTHS[8:])))
        yield DrawnOp(name, [x], [Tensor("float32")], options, draws=draws)
    for exponent in (2.0, 3.0):
        operands = [Tensor("float32", (9, 33)), constant(exponent)]
        yield DrawnOp("POW", operands, [Tensor("float32")], draws=draws)
    for type in ("int8", "int16"):
        sides = [random_tensor(rng, type, shape) for shape in _broadcasting(rng, 2)]
        yield Op("SQUARED_DIFFERENCE", sides, [random_tensor(rng, type, (), sides[0].scale * 9)])


def gathers(rng):
    """Indices are drawn inside the shortest axis, and from just outside it."""
    inside = [between(low, high, INDEX_TYPES) for low, high in ((0, 2), (-1, 2), (0, 3))]
    for type, index_type in zip(ONE_OF_EACH_WIDTH, itertools.cycle(INDEX_TYPES)):
        x = random_tensor(rng, type, (2, rng.randint(1, 4), 3, 3, pick(rng, WIDTHS)))
        options = {"axis": rng.randint(2, 4), "batch_dims": rng.randint(2)}
        indices = Tensor(index_type, (2, pick(rng, FEW)))
        yield DrawnOp("GATHER", [x, indices], [_like(x)], options, draws=inside)
        x = random_tensor(rng, type, (4, 3, pick(rng, WIDTHS[2:])))
        tuples = Tensor(index_type, (pick(rng, FEW), rng.randint(2, 4)))
        yield DrawnOp("GATHER_ND", [x, tuples], [_like(x)], draws=inside)
    rows = Tensor("int32", (pick(rng, FEW),))
    table = random_constant(rng, "float32", (3, pick(rng, WIDTHS)))
    yield DrawnOp("EMBEDDING_LOOKUP", [rows, table], [Tensor("float32")], draws=inside)
    parts = [random_tensor(rng, "uint8", (3, pick(rng, WIDTHS))) for _ in range(2)]
    yield Op("CONCATENATION", parts, [random_tensor(rng, "uint8", ())], {"axis": 1})


def transposes(rng):
    for type in ONE_OF_EACH_WIDTH:
        short, long = rng.randint(2, 5), pick(rng, WIDTHS[12:])
        for shape in ((2, long, short), (short, long), (pick(rng, WIDTHS[4:]), 2, long)):
            x = random_tensor(rng, type, shape)
            order = [0, 2, 1] if shape[0] == 2 == len(shape) - 1 else range(len(shape))[::-1]
            yield Op("TRANSPOSE", [x, constant(list(order))], [_like(x)], {})


def rankings(rng):
    types = ("float32", "int8", "uint8", "int16", "int32", "int64")
    for type, depths in itertools.product(types, (FEW, WIDTHS[4:])):
        shape = (9, pick(rng, depths))
        name, result = pick(rng, ("ARG_MAX", "ARG_MIN")), pick(rng, ("int32", "int64"))
        operands, options = [Tensor(type, shape), constant(1)], {"output_type": result}
        yield DrawnOp(name, operands, [Tensor(result)], options, draws=(tied,))


def reductions(rng):
    forms = [("MEAN", "float32"), ("MEAN", "int8"), ("SUM", "int16")]
    for (name, type), axes in itertools.product(forms, ([3], [2, 3], [1], [0, 1, 2])):
        x = random_tensor(rng, type, (*sizes(rng, 3, 2, 4), pick(rng, (*WIDTHS, 300))))
        yield Op(name, [x, constant(axes)], [_like(x)], {"keep_dims": True})


FAMILIES = {
    family.__name__: family
    for family in (
        *(plain_integers, comparisons_and_casts, rarer_functions, gathers, transposes),
        *(rankings, reductions),
    )
}
