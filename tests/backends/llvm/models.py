"""Random ops of awkward sizes. Each family yields one op of every form that it has."""

import itertools
from dataclasses import replace

import numpy as np

from tests.golden.cases import _linear, recurrent_lstm_float, recurrent_lstm_integer
from tests.golden.cases._linear import (
    ACTIVATIONS,
    FLOAT,
    HYBRID,
    INT8,
    INT16,
    INT16_BIAS32,
    UINT8,
    Format,
    at_run_time,
    fused_options,
    pick,
    sizes,
)
from tests.support.builder import Op, Tensor, constant
from tests.support.data import random_constant, random_scale, random_tensor, random_zero_point

QUANTIZED = ("int8", "uint8", "int16")
NUMBERS = (*QUANTIZED, "float32")
FORMATS = (FLOAT, UINT8, INT8[1], INT16[1])
# Around the widths of a vector, of two, and of a tile, on every target.
WIDTHS = (1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 23, 24, 31, 32, 33, 47, 63, 64, 65, 97, 129)
FEW = WIDTHS[:12]


def _window(rng, filter=None, dilated=True):
    """The extent of an image, that of a filter, and the options."""
    filter = filter or pick(rng, [(1, 1), (3, 3), sizes(rng, 2, 1, 5), sizes(rng, 2, 1, 5)])
    stride = pick(rng, [(1, 1), (1, 1), (2, 2), sizes(rng, 2, 1, 4)])
    dilation = pick(rng, [(1, 1), sizes(rng, 2, 1, 3)]) if dilated else (1, 1)
    options = {"padding": pick(rng, ("SAME", "VALID"))}
    reach = (np.array(filter) - 1) * dilation * (options["padding"] == "VALID")
    image = reach + np.array([rng.randint(1, 8), pick(rng, FEW)])
    options |= {"stride_h": stride[0], "stride_w": stride[1]}
    if dilated:
        options |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
    return tuple(image.tolist()), filter, options


def _layer(rng, name, form, image, weights, axis, options):
    *inputs, output = _linear.operands(rng, form, image, weights, axis, ())
    return Op(name, inputs, [output], options | fused_options(rng, form))


def convolution(rng, form, channels=None, groups=1, filter=None):
    image, filter, options = _window(rng, filter)
    channels, units = channels or pick(rng, FEW), pick(rng, WIDTHS if groups == 1 else FEW)
    shape = (rng.randint(1, 4), *image, channels * groups)
    return _layer(rng, "CONV_2D", form, shape, (units * groups, *filter, channels), 0, options)


def dense(rng, form, terms=None, rows=None):
    terms, rows = terms or pick(rng, WIDTHS), rows or pick(rng, FEW)
    return _layer(rng, "FULLY_CONNECTED", form, (rows, terms), (pick(rng, WIDTHS), terms), 0, {})


def convolutions(rng):
    for form in FORMATS:
        yield convolution(rng, form, channels=pick(rng, (1, 3)))
        yield convolution(rng, form)
        yield convolution(rng, form, groups=rng.randint(2, 5))
        yield dense(rng, form, rows=1)
    yield convolution(rng, pick(rng, FORMATS), channels=1, filter=sizes(rng, 2, 7, 11))
    yield convolution(rng, INT16_BIAS32[1])
    yield dense(rng, INT8[0])
    yield dense(rng, Format("int8", "int4", "int32"))


def deep_3x3_convolutions(rng):
    """Even images with enough channels for Winograd's method. The last needs several bands."""
    images = [(2 * rng.randint(4, 7), 2 * rng.randint(4, 7)) for _ in range(2)] + [(24, 26)]
    for form, image, padding in zip((UINT8, *INT8), images, ("SAME", "VALID", "SAME"), strict=True):
        channels, units = pick(rng, WIDTHS[10:18]), pick(rng, WIDTHS[10:18])
        extent = (side + 2 * (padding == "VALID") for side in image)
        shape, options = (2, *extent, channels), {"padding": padding, "stride_h": 1, "stride_w": 1}
        yield _layer(rng, "CONV_2D", form, shape, (units, 3, 3, channels), 0, options)


def depthwise(rng, form, channels=None, multiplier=1, filter=None):
    image, filter, options = _window(rng, filter)
    channels = channels or pick(rng, WIDTHS if multiplier == 1 else FEW)
    shape, weights = (rng.randint(1, 3), *image, channels), (1, *filter, channels * multiplier)
    options["depth_multiplier"] = multiplier
    return _layer(rng, "DEPTHWISE_CONV_2D", form, shape, weights, 3, options)


def depthwise_convolutions(rng):
    for form in FORMATS:
        yield depthwise(rng, form)
        yield depthwise(rng, form, channels=pick(rng, (1, 3)))
        yield depthwise(rng, form, multiplier=pick(rng, (2, 3, 5)))
        yield depthwise(rng, form, channels=1, multiplier=pick(rng, WIDTHS[1:]))
    for filter in (sizes(rng, 2, 5, 9), (1, rng.randint(17, 40)), (rng.randint(17, 40), 1)):
        yield depthwise(rng, pick(rng, FORMATS), pick(rng, FEW), filter=filter)


def _shaped(rng, form, shape, filter, stride=(1, 1), units=None):
    """A depthwise layer, or a plain one if it has `units`."""
    options = {"padding": "SAME", "stride_h": stride[0], "stride_w": stride[1]}
    if units:
        return _layer(rng, "CONV_2D", form, shape, (units, *filter, shape[-1]), 0, options)
    options["depth_multiplier"] = 1
    return _layer(rng, "DEPTHWISE_CONV_2D", form, shape, (1, *filter, shape[-1]), 3, options)


def byte_layers(rng):
    """Each way of filling a register: with several pixels, with parts of one, and across them."""
    yield _shaped(rng, INT8[1], (2, 18, 11, 8), (3, 3))
    yield _shaped(rng, INT8[1], (1, 7, 19, 8), (3, 3), (2, 2))
    yield _shaped(rng, UINT8, (1, 5, 3, 80), (3, 3))
    yield _shaped(rng, INT8[1], (1, 9, 4, 72), (5, 5), (2, 2))
    yield _shaped(rng, INT8[1], (1, 7, 3, 67), (2, 3), (3, 1))
    yield _shaped(rng, INT8[1], (1, 5, 12, 3), (3, 3), (2, 2), units=2)
    # Weights at both ends of a byte, less a zero point near one end.
    for zero_point, units in itertools.product((1, 255), (None, 17)):
        op = _shaped(rng, UINT8, (1, 3, 4, 5), (2, 2), units=units)
        op.inputs[1].value.flat[:2], op.inputs[1].zero_point = (0, 255), zero_point
        yield op
    # Every other channel is constant, with the tiny scale and huge bias that converters give it.
    for units in (None, 12):
        op = _shaped(rng, INT8[1], (1, 3, 4, 12), (3, 3), units=units)
        x, weights, bias = op.inputs
        weights.scale[::2] = rng.uniform(20, 99, 6) * op.outputs[0].scale / x.scale / 2**30
        bias.scale, bias.value[::2] = weights.scale * x.scale, rng.choice([-1, 1], 6) * 2**30
        yield op


def transposed_convolutions(rng):
    for form in FORMATS:
        stride = np.array(sizes(rng, 2, 1, 3))
        filter, padding = stride + sizes(rng, 2, 0, 3), pick(rng, ("SAME", "VALID"))
        starts = np.array(sizes(rng, 2, 1, 9))
        result = starts + (padding == "VALID") * (filter - 1)
        batches, channels, units = rng.randint(1, 3), pick(rng, FEW), pick(rng, FEW)
        image = (batches, *(-(-starts // stride)).tolist(), channels)
        options = {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}
        weights = (units, *filter.tolist(), channels)
        op = _layer(rng, "TRANSPOSE_CONV", form, image, weights, 0, options)
        x, weights, bias = op.inputs
        op.inputs = [constant([batches, *result.tolist(), units]), weights, x, bias]
        yield op


def matrix_product(rng, kinds, terms=None):
    rows, terms, columns = pick(rng, FEW), terms or pick(rng, WIDTHS), pick(rng, WIDTHS)
    batches = pick(rng, [((), ()), ((2,), ()), ((), (3,)), ((2, 1), (3,))])
    adj_x, adj_y = (bool(flag) for flag in rng.randint(0, 2, 2))
    left = (*batches[0], *((terms, rows) if adj_x else (rows, terms)))
    right = (*batches[1], *((columns, terms) if adj_y else (terms, columns)))
    form = Format(*kinds, None)
    x, weights, _, output = _linear.operands(rng, form, left, right, len(right) - 1 - adj_y, ())
    if kinds[0] == "int8":
        weights.zero_point = random_zero_point(rng, "int8")
    return Op("BATCH_MATMUL", [x, at_run_time(weights)], [output], {"adj_x": adj_x, "adj_y": adj_y})


def matrix_products(rng):
    for kinds in (("float32",) * 2, ("int8",) * 2, ("int16",) * 2, ("int16", "int8")):
        yield matrix_product(rng, kinds)
    op = matrix_product(rng, ("int8", "int8"))
    op.outputs = [Tensor("int32", ())]
    yield op
    for form in (UINT8, INT8[1]):
        op = dense(rng, form)
        op.inputs[1] = at_run_time(op.inputs[1])
        yield op


def hybrids(rng):
    """Float values against integer weights."""
    for form in HYBRID:
        yield convolution(rng, form)
        for asymmetric in (False, True):
            op = dense(rng, form)
            op.options["asymmetric_quantize_inputs"] = asymmetric
            yield op
    yield convolution(rng, HYBRID[1], groups=rng.randint(2, 5))
    yield depthwise(rng, HYBRID[1], multiplier=rng.randint(1, 3))
    yield dense(rng, Format("float32", "int4", None))
    for rows, channels, size in ((1, 97, 32), (pick(rng, FEW[4:]), pick(rng, WIDTHS[10:]), 256)):
        scales = np.float16(rng.uniform(0.01, 0.1, (channels, 3)))
        weights = random_constant(rng, "int4", (channels, 3 * size), scales, block_size=size)
        inputs = [Tensor("float32", (rows, 3 * size)), weights, None]
        yield Op("FULLY_CONNECTED", inputs, [Tensor("float32", ())], {})


def long_sums(rng):
    """Weights of one sign, so that inputs at one end of their range make sums beyond 32 bits."""
    for op in (
        dense(rng, INT16[1], terms=rng.randint(900, 1100)),
        dense(rng, INT16_BIAS32[0], terms=rng.randint(900, 1100)),
        convolution(rng, INT16[1], channels=129, filter=(3, 3)),
        depthwise(rng, INT16[1], channels=3, filter=(30, 29)),
    ):
        weights = op.inputs[1]
        weights.value = -128 + (weights.value & 7)
        op.outputs[0].scale *= 16
        yield op
    yield matrix_product(rng, ("int16", "int8"), terms=rng.randint(900, 1100))
    yield matrix_product(rng, ("int16", "int16"))


def _like(tensor):
    return Tensor(tensor.type, (), tensor.scale, tensor.zero_point)


def pools(rng):
    for name, type in itertools.product(("MAX_POOL_2D", "AVERAGE_POOL_2D"), NUMBERS):
        image, filter, options = _window(rng, dilated=False)
        options |= {"filter_height": filter[0], "filter_width": filter[1]}
        options["fused_activation_function"] = pick(rng, ACTIVATIONS)
        x = random_tensor(rng, type, (rng.randint(1, 3), *image, pick(rng, WIDTHS)))
        yield Op(name, [x], [_like(x)], options)
    for name, type in itertools.product(("MEAN", "SUM"), NUMBERS):
        x = random_tensor(rng, type, (*sizes(rng, 3, 1, 6), pick(rng, WIDTHS)))
        choices = [[1, 2], [0], [2]] if name == "MEAN" else [[3], [2, 3], [0, 1, 2, 3]]
        axes = constant(pick(rng, choices))
        yield Op(name, [x, axes], [random_tensor(rng, type, ())], {"keep_dims": True})


def _shape(rng):
    return (*sizes(rng, rng.randint(1, 4), 1, 4), pick(rng, WIDTHS))


def _broadcasting(rng, count):
    """Shapes that broadcast together."""
    shape = _shape(rng)

    def part():
        kept = tuple(extent if rng.randint(3) else 1 for extent in shape)
        return pick(rng, [shape, shape, kept, kept[rng.randint(len(shape)) :], shape[-1:], ()])

    shapes = [pick(rng, [shape, shape, part()]), *(part() for _ in range(count - 1))]
    return [shapes[number] for number in rng.permutation(count)]


def binary(rng):
    pairs = [*itertools.product(("ADD", "SUB", "MUL", "PRELU", "MAXIMUM", "MINIMUM"), NUMBERS)]
    pairs += [("DIV", "float32"), ("SQUARED_DIFFERENCE", "float32")]
    for name, type in (*pairs, ("MAXIMUM", "int32"), ("MINIMUM", "int64")):
        shapes = _broadcasting(rng, 2)
        if type == "float32":  # so that each side has enough values for some to be special
            shapes = [(4, *(1,) * (4 - len(shape)), *shape) for shape in shapes]
        x, y, output = (random_tensor(rng, type, shape) for shape in (*shapes, ()))
        options = None
        if name in ("ADD", "SUB", "MUL", "DIV"):
            options = {"fused_activation_function": pick(rng, ACTIVATIONS)}
        if name in ("ADD", "SUB"):
            options["pot_scale_int16"] = False
        if name in ("MAXIMUM", "MINIMUM"):
            y.scale, y.zero_point, output = x.scale, x.zero_point, _like(x)
        yield Op(name, [x, y], [output], options)
    for type in ("int8", "int16"):
        x = random_tensor(rng, type, _shape(rng))
        scales = random_scale(rng, 0.001, 0.01, x.shape[-1])
        alpha = random_constant(rng, "int8", x.shape[-1:], scales)
        yield Op("PRELU", [x, alpha], [random_tensor(rng, type, ())])


def unary(rng):
    names = "RELU RELU6 HARD_SWISH LOGISTIC TANH ABS NEG SQUARE SQRT RSQRT LEAKY_RELU"
    forms = [(name, "float32", "float32") for name in names.split()]
    forms += [("QUANTIZE", "float32", type) for type in QUANTIZED]
    forms += [("DEQUANTIZE", type, "float32") for type in QUANTIZED]
    forms += [("LEAKY_RELU", type, type) for type in QUANTIZED]
    forms += [("QUANTIZE", "int8", "int16"), ("QUANTIZE", "int16", "int8")]
    for name, source, result in forms:
        x, output = random_tensor(rng, source, _shape(rng)), random_tensor(rng, result, ())
        if (name, source) == ("QUANTIZE", "float32") and result != "uint8":
            x.shape, output.scale = (3, *x.shape, 5), 0.5  # which makes ties
        yield Op(name, [x], [output], {"alpha": 0.3} if name == "LEAKY_RELU" else None)


def rows(rng):
    outputs = [("int8", 2**-8, -128), ("uint8", 2**-8, 0), ("int16", 2**-15, 0), ("float32",)]
    forms = [(output[0], output) for output in outputs] + [("int8", ("int16", 2**-16, -32768))]
    for depths, (type, (result, *quantization)) in itertools.product((FEW, (65, 600, 4200)), forms):
        x = random_tensor(rng, type, (rng.randint(1, 6), pick(rng, depths)))
        options = {"beta": pick(rng, (1.0, 0.3, 2.5))}
        yield Op("SOFTMAX", [x], [Tensor(result, (), *quantization)], options)


def moves(rng):
    for type in ("int8", "int16", "float32", "int64"):
        x = random_tensor(rng, type, _shape(rng))
        rank, axis = len(x.shape), rng.randint(len(x.shape))
        steps = rng.choice([1, 1, 2, 3, -1, -2], rank).tolist()
        bounds = [constant([0] * rank), constant([0] * rank), constant(steps)]
        masks = {"begin_mask": 2**rank - 1, "end_mask": 2**rank - 1}
        yield Op("STRIDED_SLICE", [x, *bounds], [_like(x)], masks)
        yield Op("TRANSPOSE", [x, constant(rng.permutation(rank).tolist())], [_like(x)], {})
        yield Op("PAD", [x, constant(rng.randint(0, 3, (rank, 2)).tolist())], [_like(x)], {})
        yield Op("CONCATENATION", [x, x], [_like(x)], {"axis": axis})
        shapes = _broadcasting(rng, 3)
        sides = [Tensor(type, shape, x.scale, x.zero_point) for shape in shapes[1:]]
        yield Op("SELECT_V2", [Tensor("bool", shapes[0]), *sides], [_like(x)], {})


def lstms(rng):
    sequence = recurrent_lstm_integer.SEQUENCE
    for type, gain in itertools.product(("int8", "int16"), (1, 30)):
        scale, cells = 2.0 ** -rng.randint(9, 16), pick(rng, WIDTHS[:17])
        yield recurrent_lstm_integer.lstm(rng, type=type, cell_scale=scale, gain=gain, cells=cells)
    for name in (sequence, sequence, "LSTM"):
        yield Op(name, *recurrent_lstm_float.unidirectional(rng, name, "float32", ()))


def svdfs(rng):
    for type, state_type in (("int8", "int8"), ("int8", "int16")):
        (batches, rank), units, memory = sizes(rng, 2, 1, 3), pick(rng, FEW), pick(rng, WIDTHS)
        x = random_tensor(rng, type, (batches, pick(rng, WIDTHS)))
        history = random_tensor(rng, state_type, (batches, units * rank * memory))
        history.is_variable = True
        scale = 0.01 / 256 ** (state_type == "int16")
        features = random_constant(rng, type, (units * rank, x.shape[1]), 0.001)
        times = random_constant(rng, state_type, (units * rank, memory), scale)
        options = {"rank": rank, "fused_activation_function": pick(rng, ACTIVATIONS)}
        yield Op(
            "SVDF", [x, features, times, None, history], [random_tensor(rng, type, ())], options
        )


def resizes(rng):
    for type in NUMBERS:
        x = random_tensor(rng, type, (*sizes(rng, 3, 1, 5), pick(rng, WIDTHS)))
        options = pick(rng, [{}, {"align_corners": True}, {"half_pixel_centers": True}])
        yield Op("RESIZE_BILINEAR", [x, constant(sizes(rng, 2, 1, 11))], [_like(x)], options)


def xnnpack(rng):
    """What only the arithmetic of this name computes."""
    for type in ("int8", "uint8"):
        x, y, output = (random_tensor(rng, type, (2, 3, 5, 13)) for _ in range(3))
        yield Op(pick(rng, ("ADD", "SUB")), [x, y], [output], {})
        yield Op("MEAN", [x, constant([1, 2])], [output], {})
        yield Op("MEAN", [x, constant([[1, 2]])], [output], {"keep_dims": True})  # is declined
        yield Op("RESIZE_BILINEAR", [x, constant([7, 4])], [replace(x, shape=(2, 7, 4, 13))], {})
        yield Op("SOFTMAX", [x], [Tensor(type, (), 2**-8, np.iinfo(type).min)], {"beta": 1.0})
    # These sizes are all vectors or all tail. An op that has both stays in NumPy.
    for type, size in itertools.product(QUANTIZED, (160, 7)):
        yield Op("QUANTIZE", [Tensor("float32", (size,))], [random_tensor(rng, type, (), 0.5)])
    yield Op("QUANTIZE", [Tensor("int8", (80,), 0.25, 3)], [Tensor("uint8", (), 1.0, 99)])
    x, y, output = (random_tensor(rng, "int16", (3, 16)) for _ in range(3))
    yield Op("ADD", [x, y], [output], {"pot_scale_int16": False})
    yield Op("SUM", [x, constant([1])], [output], {})
    yield from hybrids(rng)


def cmsis_nn(rng):
    """What only the arithmetic of that name computes."""
    yield from (op for op in svdfs(rng) if op.inputs[-1].type == "int8")


FAMILIES = {
    family.__name__: family
    for family in (
        *(convolutions, depthwise_convolutions, transposed_convolutions, matrix_products),
        *(hybrids, long_sums, pools, binary, unary, rows, moves, lstms),
        *(deep_3x3_convolutions, byte_layers, svdfs, resizes, xnnpack, cmsis_nn),
    )
}
