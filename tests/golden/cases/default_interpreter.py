"""Every quantized op under LiteRT's default interpreter, with XNNPACK and without.

Each form comes with the scales that converters write, with powers of two, which make ties, and
with any from 2**-18 to 2**7. With those the wheel may wrap around or refuse, and
motelite must then warn and give the true result.
"""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np

from tests.golden.case import DEFAULT_INTERPRETER, Case
from tests.golden.cases import bundled
from tests.golden.cases._linear import (
    ACTIVATIONS,
    INT8,
    INT16,
    INT16_BIAS32,
    UINT8,
    Format,
    at_run_time,
    both_ways,
    pick,
    sizes,
)
from tests.golden.cases._pointwise import QUANTIZED, SHAPE_PAIRS
from tests.golden.cases.linear_convolution import conv, depthwise, transposed
from tests.golden.cases.linear_matrices import dense, matmul
from tests.support.builder import Graph, Op, Tensor, build, constant
from tests.support.data import random_feeds, random_scale, random_tensor, type_range

BYTES = ("int8", "uint8")
WIDTHS = (5, 16, 43)  # less than a vector, whole vectors, and some left over
TOO_LARGE_FOR_XNNPACK = (
    "conv-int8-int8-int32",
    "depthwise-int8-int8-int32-channels",
    "transposed-int8-int8-int32",
)
REAL_FUNCTIONS = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "FULLY_CONNECTED": lambda x, weights, bias=0: (
        x.reshape(-1, weights.shape[1]) @ weights.T + bias
    ),
}
ACTIVATION_RANGES = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def like(x, shape=()):
    return Tensor(x.type, shape, x.scale, x.zero_point)


def computed(values):
    """An int32 constant that an op makes, so that the file does not hold it."""
    result = Tensor("int32", np.shape(values))
    return result, Op("NEG", [constant(-np.int32(values))], [result])


def layers(rng):
    narrow = both_ways("int8", "int4", "int32")
    unbiased = [Format("int8", "int8", None), Format("int16", "int8", None)]
    common = [UINT8, *INT8, INT16[1]]
    for make, forms in (
        (conv, [*common, *INT16_BIAS32, narrow[1]]),
        (depthwise, [*common, narrow[1]]),
        (transposed, [*common, INT16_BIAS32[1], *unbiased]),
        (
            dense,
            [*common, *INT16_BIAS32, *narrow, *unbiased, Format("int8", "int2", "int32", True)],
        ),
    ):
        for form, fed in [*zip(forms, itertools.repeat(False)), (UINT8, True), (INT8[1], True)]:
            units = 16 if (make, form) == (transposed, UINT8) else pick(rng, (4, 16, 18))
            name, inputs, output, options = make(rng, form, units=units)
            inputs[1].axis *= form.per_channel
            inputs[1] = at_run_time(inputs[1]) if fed else inputs[1]
            yield f"{make.__name__}-{form}{'-fed' * fed}", [Op(name, inputs, [output], options)]
    for form in (UINT8, INT8[1]):
        name, inputs, output, options = conv(rng, form, groups=2)
        yield f"grouped-{form}", [Op(name, inputs, [output], options)]
    name, inputs, output, options = transposed(rng, INT8[1], units=11)
    inputs[0], shape_op = computed(inputs[0].value)
    yield "transposed-computed-shape", [shape_op, Op(name, inputs, [output], options)]
    for type, centred, fed in itertools.product(("int8", "int16"), (0, 1), (0, 1)):
        form, adjoint = Format(type, type, None), map(bool, rng.randint(2, size=2))
        name, (x, y), output, options = matmul(rng, form, ((3,), pick(rng, [(), (3,)])), *adjoint)
        y.zero_point, y.axis = 0 if centred else y.zero_point, 0
        inputs = [x, at_run_time(y) if fed else y]
        yield f"matmul-{type}-{centred}{fed}", [Op(name, inputs, [output], options)]


def pairs(rng):
    for name, type in itertools.product(("ADD", "SUB", "MUL"), QUANTIZED):
        for kind, shapes in (("equal", SHAPE_PAIRS[0]), ("any", pick(rng, SHAPE_PAIRS[1:-1]))):
            x, y, output = (random_tensor(rng, type, shape) for shape in (*shapes, ()))
            options = {"fused_activation_function": pick(rng, ACTIVATIONS)}
            options |= {} if name == "MUL" else {"pot_scale_int16": False}
            yield f"{name}-{type}-{kind}", [Op(name, [x, y], [output], options)]
    others = [*itertools.product(("PRELU", "MAXIMUM"), BYTES), ("SQUARED_DIFFERENCE", "int8")]
    for name, type in others:
        shapes = ((2, 43), (43,), ())
        x, y, output = (random_tensor(rng, type, shape) for shape in shapes)
        yield f"{name}-{type}", [Op(name, [x, y], [output])]


def singles(rng):
    for name, type in (
        *itertools.product(("LEAKY_RELU", "RELU", "RELU6", "LOGISTIC", "TANH"), QUANTIZED),
        *itertools.product(("HARD_SWISH", "RELU_N1_TO_1"), BYTES),
        ("ELU", "int8"),
    ):
        x, output = random_tensor(rng, type, (203,)), random_tensor(rng, type, ())
        if name in ("LOGISTIC", "TANH"):
            output = fixed_range(type, -1 if name == "TANH" or type == "int16" else 0, 1)
        options = {"alpha": pick(rng, (0.2, 0.01, -0.5, 1.5))} if name == "LEAKY_RELU" else None
        yield f"{name}-{type}", [Op(name, [x], [output], options)]
    for source, type in itertools.product(("float32", *QUANTIZED), QUANTIZED):
        if {source, type} != {"uint8", "int16"}:
            x, output = random_tensor(rng, source, (203,)), random_tensor(rng, type, ())
            yield f"QUANTIZE-{source}-{type}", [Op("QUANTIZE", [x], [output])]


def fixed_range(type, low, high):
    """An output whose scale the op dictates, which `rescaled` leaves alone."""
    lowest, highest = type_range(type)
    scale = (high - low) / (highest - lowest + 1)
    return Tensor(type, (), scale, min(lowest - round(low / scale), highest), name="fixed")


def rows(rng):
    for source, type in [*zip(QUANTIZED, QUANTIZED, strict=True), ("int8", "int16")]:
        x = random_tensor(rng, source, (3, pick(rng, WIDTHS)))
        output = fixed_range(type, -1 if source == "int16" else 0, 1)
        options = {"beta": pick(rng, (1.0, 0.3))}
        yield f"SOFTMAX-{source}-{type}", [Op("SOFTMAX", [x], [output], options)]
    for type in BYTES:
        x = random_tensor(rng, type, (3, pick(rng, WIDTHS)))
        yield f"LOG_SOFTMAX-{type}", [Op("LOG_SOFTMAX", [x], [fixed_range(type, -16, 0)])]
        output = fixed_range(type, -1, 1)
        yield f"L2_NORMALIZATION-{type}", [Op("L2_NORMALIZATION", [like(x, x.shape)], [output], {})]
    for name, type, stored in itertools.product(("MEAN", "SUM"), QUANTIZED, (True, False)):
        x = random_tensor(rng, type, (2, *sizes(rng, 2, 1, 4), pick(rng, WIDTHS)))
        values = pick(rng, ([1, 2], [1, 2], [3], [0, 2]))
        axes, *ops = [constant(values)] if stored else computed(values)
        options = {"keep_dims": bool(rng.randint(4))}
        op = Op(name, [x, axes], [random_tensor(rng, type, ())], options)
        yield f"{name}-{type}-{'stored' if stored else 'computed'}", [*ops, op]


def images(rng):
    modes = ({}, {"align_corners": True}, {"half_pixel_centers": True})
    for name, type in itertools.product(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), QUANTIZED):
        for number, mode in enumerate(modes):
            x, size = random_tensor(rng, type, (1, *sizes(rng, 2, 1, 7), 2)), sizes(rng, 2, 1, 12)
            op = Op(name, [x, constant(size)], [like(x, (1, *size, 2))], mode)
            yield f"{name}-{type}-{number}", [op]
    for name, type in itertools.product(("MAX_POOL_2D", "AVERAGE_POOL_2D"), QUANTIZED):
        x = random_tensor(rng, type, (1, 4, 5, pick(rng, WIDTHS)))
        keys = ("filter_height", "filter_width", "stride_h", "stride_w")
        options = dict(zip(keys, (*sizes(rng, 2, 1, 3), *sizes(rng, 2, 1, 2)), strict=True))
        options["fused_activation_function"] = pick(rng, ACTIVATIONS)
        yield f"{name}-{type}", [Op(name, [x], [like(x)], options)]


def rescaled(rng, op, change):
    """Tensors that shared a scale still do, and a bias keeps the product of two."""
    new = {}
    for tensor in (*op.inputs, *op.outputs):
        if tensor and tensor.scale is not None and tensor.name != "fixed":
            if tensor.type in ("int32", "int64"):
                x = op.inputs[2 if op.name == "TRANSPOSE_CONV" else 0]
                tensor.scale = np.float32(x.scale) * np.float32(op.inputs[1].scale)
            else:
                tensor.scale = new.setdefault(repr(tensor.scale), change(rng, tensor.scale))


def power_of_two(rng, scale):
    # 6 / 0.8 and 1 / 0.4 are ties too, in an activation's limit.
    return 2.0 ** np.floor(np.log2(scale)) if rng.randint(8) else scale * 0 + pick(rng, (0.8, 0.4))


def any_scale(rng, scale):
    return np.float32(scale / np.max(scale) * random_scale(rng, 2**-18, 2**7))


def true_result(op, *feed):
    """The op in float64, in LSBs of its output."""
    fed, reals = iter(feed), []
    for tensor in filter(None, op.inputs):
        values = np.float64(next(fed) if tensor.value is None else tensor.value)
        # Per-channel scales are along the first axis, in both weights and bias.
        reals.append(((values.T - tensor.zero_point) * np.float64(tensor.scale)).T)
    activation = op.options.get("fused_activation_function")
    real = np.clip(
        REAL_FUNCTIONS[op.name](*reals), *ACTIVATION_RANGES.get(activation, (-np.inf, np.inf))
    )
    (output,) = op.outputs
    return np.clip(real / np.float64(output.scale) + output.zero_point, *type_range(output.type))


def cases(seed):
    rng = np.random.RandomState(seed)
    for kind, change in (("usual", None), ("ties", power_of_two), ("any", any_scale)):
        for name, ops in (
            each for make in (layers, pairs, singles, rows, images) for each in make(rng)
        ):
            if change:
                rescaled(rng, ops[-1], change)
            model = build(Graph(ops))
            feeds = random_feeds(rng, model)
            if ops[-1].inputs[0].type == "float32":  # halves of a step, which are near ties
                steps = rng.randint(-300, 300, feeds[0][0].shape) / 2
                feeds = [[np.float32(steps * ops[-1].outputs[0].scale)]]
            # To keep the recorded seed quick, only its ties also run without the delegate.
            # So do the convolutions whose multipliers are too large for XNNPACK to give an answer.
            op, is_extreme = ops[-1], kind == "any"
            has_both = seed or kind == "ties" or (is_extreme and name in TOO_LARGE_FOR_XNNPACK)
            has_formula = is_extreme and op.name in REAL_FUNCTIONS
            yield Case(
                f"{name}-{kind}",
                model,
                feeds,
                runtimes=DEFAULT_INTERPRETER if has_both else ("xnnpack",),
                may_warn=is_extreme,
                true_result=partial(true_result, op) if has_formula else None,
            )
    for case in bundled.cases(seed):
        if case.all_layers:
            yield replace(case, runtimes=DEFAULT_INTERPRETER)
