"""Blocks of any shape, quant_spec, TFLM's compression, and LiteRT's rarest builtins."""

import itertools

import numpy as np

from tests.golden.case import Case
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op
from tests.support.compression import by_metadata, encodings
from tests.support.data import (
    random_array,
    random_constant,
    random_feeds,
    random_scale,
    random_tensor,
)

NO_BLOCKS = {"tflm": "does not read the scales of blocks"}


def case(rng, name, *op, feeds=None, **fields):
    model = one_op(*op)
    return Case(name, model, feeds or random_feeds(rng, model), **fields)


def in_blocks(rng, type, shape, block, offset=False):
    counts = [-(-extent // step) for extent, step in zip(shape, block, strict=True)]
    scales = rng.uniform(0.2, 1, counts) / {"int8": 64, "uint8": 64, "int16": 8192}.get(type, 4)
    zero_points = rng.randint(0, 2, counts) if offset else 0
    return random_constant(rng, type, shape, scales, zero_points, block_shape=block)


def block_shapes(rng):
    forms = [("int4", (1, 32)), ("int4", (2, 16)), ("int4", (8, 1)), ("int4", (3, 24))]
    forms += [(type, (4, 8)) for type in ("int2", "uint4", "int8", "uint8", "int16")]
    for number, (type, block) in enumerate(forms):
        weights = in_blocks(rng, type, (8, 64), block, offset=number % 3 == 2)
        name = f"blocks-{type}-{block[0]}x{block[1]}"
        for asymmetric in (False, True):
            inputs = [Tensor("float32", (3, 64)), weights, random_constant(rng, "float32", (8,))]
            options = {"asymmetric_quantize_inputs": asymmetric}
            op = ("FULLY_CONNECTED", inputs, [Tensor("float32", (3, 8))], options)
            yield case(rng, f"{name}-dense-{asymmetric}", *op)
        scales = random_scale(rng, channels=8 if number % 2 else None)
        bias = random_constant(rng, "int32", (8,), scales, low=-200, high=200)
        inputs = [random_tensor(rng, "int8", (9, 64), 0.02), weights, bias if number else None]
        options = {"fused_activation_function": ("NONE", "RELU6")[number % 4 == 1]}
        op = ("FULLY_CONNECTED", inputs, [random_tensor(rng, "int8", (9, 8), 0.25)], options)
        yield case(rng, f"{name}-dense-int8", *op, garbage=NO_BLOCKS)
    halves = constant(np.eye(4, 8), np.full((2, 2), 0.5), type="int4", block_shape=(2, 4))
    inputs = [Tensor("int8", (8, 8), 1.0, 1), halves, None]
    op = ("FULLY_CONNECTED", inputs, [Tensor("int8", (8, 4), 1.0, -3)], {})
    yield case(rng, "blocks-ties", *op, garbage=NO_BLOCKS)
    for shape, block in ((6, 10), (4, 4)), ((2, 5, 8), (1, 2, 4)):
        weights = in_blocks(rng, "int4", shape, block, offset=True)
        op = ("DEQUANTIZE", [weights], [Tensor("float32", shape)])
        yield case(rng, f"blocks-dequantize-{len(shape)}", *op)
    inputs = [Tensor("int32", (4,)), in_blocks(rng, "int4", (6, 32), (2, 16))]
    op = ("EMBEDDING_LOOKUP", inputs, [Tensor("float32", (4, 32))])
    yield case(rng, "blocks-embedding", *op, feeds=[[np.int32([5, 0, 2, 3])]])


def quant_specs(rng):
    for centred, dilation in itertools.product(("", "c"), (0, 0.5, 1.5)):
        weights = random_constant(rng, "int2", (6, 64), random_scale(rng, channels=6))
        inputs = [Tensor("float32", (5, 64)), weights, random_constant(rng, "float32", (6,))]
        options = {
            "quant_spec": {"spec": f"{centred}int2_fp32_int4_e8m0_drq", "act_dilation": dilation},
            "fused_activation_function": "RELU" if dilation == 0.5 else "NONE",
        }
        quarters = rng.randint(-28, 29, (5, 64)) / 4
        quarters[:, 0], quarters[4] = (7, 7.5, 8.5, -8.25, 0), 0
        feeds = [[np.float32(quarters)], [np.float32(rng.randn(5, 64) * 3)]]
        op = ("FULLY_CONNECTED", inputs, [Tensor("float32", (5, 6))], options)
        yield case(rng, f"quant_spec-{centred}int2-{dilation}", *op, feeds=feeds)


def compressed(rng):
    for name, encoded, ancillary, output, values in encodings(rng):
        op = ("TFLM_DECODE", [encoded, ancillary], [output])
        yield case(rng, f"decode-{name}", *op, expected=[values])
    pairs = [each[1:4] for each in encodings(rng)][1::5]
    inputs = [tensor for each in pairs for tensor in each[:2]]
    yield case(rng, "decode-several", "TFLM_DECODE", inputs, [each[2] for each in pairs])
    for name, model in by_metadata(rng):
        garbage = {"litert": "takes the indices for values"}
        yield Case(f"metadata-{name}", model, random_feeds(rng, model), garbage=garbage)


def lookups(rng):
    for type, shape in ("float32", (5, 3)), ("int8", (5,)), ("int64", (5, 2, 2)):
        inputs = [Tensor("int32", (6,)), constant([-9, 0, 4, 7, 90])]
        inputs.append(random_constant(rng, type, shape))
        outputs = [Tensor(type, (6, *shape[1:])), Tensor("uint8", (6,))]
        feeds = [[np.int32([7, -10, 90, 91, 1, -9])]]
        yield case(rng, f"hashtable-{type}", "HASHTABLE_LOOKUP", inputs, outputs, feeds=feeds)
    for combiner, dense in itertools.product(("SUM", "MEAN", "SQRTN"), [(4, 3), (2, 3, 2), (7,)]):
        chosen = np.sort(rng.permutation(np.prod(dense))[:5])
        places = constant(np.transpose(np.unravel_index(chosen, dense)), type="int32")
        inputs = [Tensor("int32", (5,)), places, constant(dense), Tensor("float32", (5,))]
        inputs.append(random_constant(rng, "float32", (6, 2, 3)))
        op = ("EMBEDDING_LOOKUP_SPARSE", inputs, [Tensor("float32")], {"combiner": combiner})
        feed = [random_array(rng, "int32", 5, 0, 5), random_array(rng, "float32", 5, 0.5, 2)]
        yield case(rng, f"sparse-{combiner}-{dense[0]}", *op, feeds=[feed])


def projections(rng):
    for number, size in enumerate((1, 3, 4, 8, 12, 13, 20, 28)):
        kind, weighted = ("SPARSE", "DENSE")[number % 2], number % 3
        seeds = random_constant(rng, "float32", (3, 32 if number == 2 else 7))
        rows = Tensor("int32", (5,)) if size == 4 else Tensor("uint8", (5, size))
        inputs = [seeds, rows, *[Tensor("float32", (5,))] * bool(weighted)]
        op = ("LSH_PROJECTION", inputs, [Tensor("int32")], {"type": kind})
        yield case(rng, f"projection-{size}", *op)


def random_bits(rng):
    forms = ("THREEFRY", 2), ("PHILOX", 2), ("PHILOX", 3), ("DEFAULT", 3)
    for (algorithm, size), type in itertools.product(forms, ("int32", "uint64")):
        state = random_array(rng, "uint64", size)
        feeds = [[state], [np.uint64([5, 2**32 - 2, 9][:size])], [np.uint64([2**64 - 1] * size)]]
        outputs = [Tensor("uint64", (size,)), Tensor(type, (3, 3))]
        inputs, options = [Tensor("uint64", (size,))], {"algorithm": algorithm}
        op = ("STABLEHLO_RNG_BIT_GENERATOR", inputs, outputs, options)
        yield case(rng, f"bits-{algorithm}-{size}-{type}", *op, feeds=feeds)


def others(rng):
    for type in ("int8", "int16", "int32", "bool"):
        x, y, z = (Tensor(type, (3, 7)) for _ in range(3))
        yield case(rng, f"and-{type}", "STABLEHLO_AND", [x, y], [z])
        if type != "bool":
            shifts = random_constant(rng, type, (3, 7), low=0, high=8 * np.dtype(type).itemsize - 1)
            yield case(rng, f"shift-{type}", "STABLEHLO_SHIFT_LEFT", [x, shifts], [z])
    types = ("int32", "float32", "int8", "float32", "bool", "bool")
    for function, type in zip(
        ("ADD", "MUL", "MINIMUM", "MAXIMUM", "ALL", "ANY"), types, strict=True
    ):
        window = [constant(each, type="int64") for each in ((2, 2), (1, 2), (2, 1))]
        start = constant(function != "ANY", type=type)
        op = ("REDUCE_WINDOW", [Tensor(type, (5, 7)), start, *window], [Tensor(type, (3, 3))])
        yield case(rng, f"window-{function}", *op, {"reduce_function": function})
    branches = [
        Graph([Op(name, [Tensor("float32", (4,))], [Tensor("float32", (4,))])])
        for name in ("ABS", "NEG", "SQUARE")
    ]
    inputs, options = (
        [Tensor("int32"), Tensor("float32", (4,))],
        {"branch_subgraph_indices": [3, 1, 2]},
    )
    model = build(
        Graph([Op("STABLEHLO_CASE", inputs, [Tensor("float32", (4,))], options)]), *branches
    )
    feeds = [[np.int32(number), random_array(rng, "float32", 4)] for number in (0, 1, 2, -2, 3)]
    yield Case("case", model, feeds)


def cases(seed):
    rng = np.random.RandomState(seed)
    for group in (block_shapes, quant_specs, compressed, lookups, projections, random_bits, others):
        yield from group(rng)
