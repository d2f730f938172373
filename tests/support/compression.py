"""Constants in TFLM's compressed forms."""

import numpy as np

from tests.support.builder import Tensor, constant, one_op, packed_indices
from tests.support.data import random_array, random_scale, random_tensor

PALETTE, HUFFMAN, PRUNING = range(3)


def operands(method, stream, table, *parameters):
    """The two inputs of a TFLM_DECODE."""
    header = bytes([method, 1, 0, 0, 1, *parameters]).ljust(16, b"\0")
    return [constant(np.frombuffer(data, np.uint8)) for data in (stream, header + table.tobytes())]


def _huffman(rng, type, entry_type, shape):
    """Five symbols, with the codes 0, 10, 110, 1110 and 1111, in two tables of four entries."""
    symbols, value_bits = random_array(rng, type, 5), 8 * np.dtype(entry_type).itemsize - 5

    def leaf(number, bits):
        return (16 + bits) << value_bits | int(symbols[number]) % 2 ** (8 * symbols.itemsize)

    table = [leaf(0, 1), leaf(0, 1), leaf(1, 2), 1 << value_bits | 1]
    table += [leaf(2, 1), leaf(2, 1), leaf(3, 2), leaf(4, 2)]
    chosen = rng.randint(0, 5, shape)
    digits = "".join(("0", "10", "110", "1110", "1111")[number] for number in chosen.ravel())
    stream = packed_indices([*map(int, digits)], 1) + bytes(8)
    widths = 1 << 4 | (entry_type == "uint32")
    inputs = operands(HUFFMAN, stream, np.array(table, entry_type), widths)
    return *inputs, Tensor(type, shape), symbols[chosen]


def encodings(rng):
    """(name, encoded tensor, ancillary tensor, output tensor, its values) for every method."""
    shape = (4, 3, 11)
    types = ("float32", "int8", "int8", "int8", "int16", "int32", "int64", "bool", "int8", "int8")
    axes = (None, 0, 0, 0, 2, None, 0, None, 2, None)
    for number, (type, axis) in enumerate(zip(types, axes, strict=True)):
        bits, channels = number % 7 + 1, 1 if axis is None else shape[axis]
        channel = 0 if axis is None else np.indices(shape)[axis]
        scales = random_scale(rng, channels=channels) if "int" in type else None
        offsets = random_array(rng, type, channels) if type == "int8" else np.zeros(channels, int)
        output = Tensor(type, shape, scales, offsets, axis=axis or 0)
        entries = 2**bits - (bits > 2)
        palettes = random_array(rng, type, (channels, entries))
        indices, widths = rng.randint(0, entries, shape), (15 if axis is None else axis) << 4 | bits
        inputs = operands(PALETTE, packed_indices(indices, bits), palettes, widths, entries)
        yield f"palette-{type}-{bits}-{axis}", *inputs, output, palettes[channel, indices]
        kept, values = rng.randint(0, 2, shape), random_array(rng, type, shape)
        inputs = operands(PRUNING, packed_indices(kept, 1), values[kept == 1])
        values = np.where(kept, values, offsets[channel]).astype(type)
        yield f"pruned-{type}-{bits}-{axis}", *inputs, output, values
    for type, entry_type in ("int8", "uint16"), ("int8", "uint32"), ("int16", "uint32"):
        yield f"huffman-{type}-{entry_type}", *_huffman(rng, type, entry_type, shape)


def with_palette(rng, type, shape, bits, scale=None, axis=0, reach=100):
    """A constant that the metadata will name."""
    palettes = random_array(rng, type, (np.size(scale), 2**bits), -reach, reach)
    indices = rng.randint(0, 2**bits, shape)
    return constant(indices, scale, type=type, axis=axis, palette=(bits, palettes))


def by_metadata(rng):
    """(name, model) for the ops that TFLM lets read such constants."""
    window = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    image, result = (1, 5, 5, 4), (1, 5, 5, 8)
    layers = (
        ("FULLY_CONNECTED", (2, 40), (8, 40), 0, (2, 8), {}),
        ("CONV_2D", image, (8, 3, 3, 4), 0, result, window),
        ("DEPTHWISE_CONV_2D", image, (1, 3, 3, 8), 3, result, window | {"depth_multiplier": 2}),
        ("TRANSPOSE_CONV", image, (8, 3, 3, 4), 0, result, window),
    )
    for bits, (op, given, shape, axis, made, options) in enumerate(layers, 2):
        for type in ("int8", "float32"):
            x, y = random_tensor(rng, type, given), random_tensor(rng, type, made)
            scales = bias_scales = None
            if type == "int8":
                scales = random_scale(rng, 0.001, 0.003, channels=8) * y.scale / x.scale
                bias_scales = scales * x.scale
            weights = with_palette(rng, type, shape, bits, scales, axis)
            bias = with_palette(rng, type.replace("8", "32"), (8,), 1, bias_scales)
            transposed = [constant(made), weights, x, bias]
            inputs = transposed if op == "TRANSPOSE_CONV" else [x, weights, bias]
            yield f"{op}-{type}", one_op(op, inputs, [y], options)
    inputs = [Tensor("float32", (2, 3)), with_palette(rng, "float32", (2, 30), 7)]
    yield (
        "CONCATENATION",
        one_op("CONCATENATION", inputs, [Tensor("float32", (2, 33))], {"axis": 1}),
    )
