"""Seeded int8 layers in shapes that take the optimized kernels down their many paths."""

import numpy as np

from tests.support.builder import Tensor, constant, one_op

CONV, DEPTHWISE, TRANSPOSED = "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"


def layer(name, image, kernel, outputs, stride=(1, 1), padding="SAME", *, batch=1, **more):
    """`image` is (height, width, channels). `more` has `dilation`, or `extra` output pixels."""
    rng = np.random.RandomState(0)
    dilation, extra = more.get("dilation", (1, 1)), more.get("extra", (0, 0))
    axes = zip(image[:2], kernel, stride, dilation, extra, strict=True)
    shape = (batch, *(_extent(name, padding, *axis) for axis in axes), outputs)
    options = {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}
    if name != TRANSPOSED:
        options |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
    if name == DEPTHWISE:
        options["depth_multiplier"] = outputs // image[2]
    sizes, axis = (
        ((1, *kernel, outputs), 3) if name == DEPTHWISE else ((outputs, *kernel, image[2]), 0)
    )
    weights = constant(rng.randint(-127, 128, sizes).astype(np.int8), [0.004] * outputs, axis=axis)
    bias = constant(rng.randint(-500, 500, outputs).astype(np.int32), [8e-5] * outputs)
    x = Tensor("int8", (batch, *image), 0.02, 3)
    inputs = [constant(shape), weights, x, bias] if name == TRANSPOSED else [x, weights, bias]
    return one_op(name, inputs, [Tensor("int8", shape, 0.06, -2)], options)


def _extent(name, padding, size, taps, stride, dilation, extra):
    if name == TRANSPOSED:
        return extra + (size * stride if padding == "SAME" else (size - 1) * stride + taps)
    return -(-(size if padding == "SAME" else size - (taps - 1) * dilation) // stride)


def _random_layer(rng, name, is_row):
    def pair(low, high):
        return tuple(rng.randint(low, high + 1, 2).tolist())

    (height, width), (rows, columns) = pair(9, 14), [pair(1, 5), (3, 3), (1, 1)][rng.randint(3)]
    if is_row:
        height, rows, columns = 1, 1, rng.randint(2, 9)
    depth = int(rng.choice([4, 8] if is_row else [1, 2, 3, 5, 8, 16, 17, 24]))
    outputs = depth * int(rng.choice([1, 1, 1, 3, 4])) if name == DEPTHWISE else rng.randint(1, 9)
    odd = {"extra": pair(-1, 1)} if name == TRANSPOSED else {"dilation": pair(1, 2 - is_row)}
    stride, padding = pair(1, 3), ["SAME", "VALID"][rng.randint(2)]
    if name == TRANSPOSED:  # any other output would not follow from this input
        low, high = (1 - min(stride), 0) if padding == "SAME" else (0, min(stride) - 1)
        odd["extra"] = pair(low, high)
    more = odd if rng.rand() < 0.25 else {}
    image = (height, width, depth)
    return layer(
        name,
        image,
        (rows, columns),
        outputs,
        stride,
        padding,
        batch=1 + (rng.rand() < 0.15),
        **more,
    )


def dense(rows, depth, outputs, per_channel):
    scales = [0.004] * (outputs if per_channel else 1)
    weights = constant(np.ones((outputs, depth), np.int8), scales)
    bias = constant(np.ones(outputs, np.int32), np.multiply(scales, 0.02))
    x, y = Tensor("int8", (*rows, depth), 0.02), Tensor("int8", (*rows, outputs), 0.06)
    return one_op("FULLY_CONNECTED", [x, weights, bias], [y], {"keep_num_dims": True})


def layers():
    rng = np.random.RandomState(0)
    kinds = {"conv": CONV, "row": CONV, "depthwise": DEPTHWISE, "transposed": TRANSPOSED}
    return {
        **{
            f"{kind}-{number}": _random_layer(rng, name, kind == "row")
            for kind, name in kinds.items()
            for number in range(30)
        },
        "depthwise-in-strips": layer(DEPTHWISE, (60, 60, 16), (3, 3), 16),
        "depthwise-widened-in-strips": layer(DEPTHWISE, (60, 60, 8), (5, 5), 8),
        "depthwise-unpadded": layer(DEPTHWISE, (9, 9, 16), (3, 3), 16, padding="VALID"),
        "depthwise-of-24": layer(DEPTHWISE, (8, 8, 24), (3, 3), 24, (2, 2)),
        "pointwise": layer(CONV, (4, 4, 5), (1, 1), 6),
        "pointwise-of-few": layer(CONV, (2, 2, 8), (1, 1), 6),
        "dense": dense((1,), 8, 600, per_channel=False),
        "dense-channels": dense((1,), 8, 600, per_channel=True),
        "dense-rows": dense((1, 3), 8, 50, per_channel=False),
        "dense-odd-rows": dense((1, 3), 7, 50, per_channel=False),
    }
