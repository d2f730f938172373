"""The quantization of weights."""

from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import quantization_of
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Quantization, TensorSpec


def weight_quantization(spec: TensorSpec) -> Quantization:
    """As `quantization_of`, but some scales may be 0: converters give that to a dead channel."""
    declared = spec.quantization
    if declared is None or not declared.per_channel or declared.scales.all():
        return quantization_of(spec)
    live = np.where(declared.scales == 0, 1, declared.scales)
    checked = Quantization(live, declared.zero_points, declared.axis, declared.block_size)
    quantization_of(replace(spec, quantization=checked))
    return declared


def dequantized_as(spec: TensorSpec, node: Node) -> Quantization:
    """The quantization by which this arithmetic turns the tensor into floats."""
    declared = weight_quantization(spec)
    is_misread = spec.type in node.arithmetic.first_channel_scale_types
    if not (is_misread and declared.per_channel) or declared.block_size:
        return declared
    node.warn(
        f"TFLM gives every channel of {spec} the first one's scale, so its floats are wrong; "
        "the default arithmetic computes the real values"
    )
    return Quantization(declared.scales[0], declared.zero_points[0])
