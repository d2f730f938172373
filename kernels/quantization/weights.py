"""The quantization of stored weights."""

from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import quantization_of
from motelite.kernels.node import Node
from motelite.schema.tensor import Quantization, TensorSpec


def weight_quantization(spec: TensorSpec) -> Quantization:
    """As `quantization_of`, but some scales may be 0: converters give that to a dead channel."""
    stored = spec.quantization
    if stored is None or not stored.per_channel or stored.scales.all():
        return quantization_of(spec)
    live = np.where(stored.scales == 0, 1, stored.scales)
    checked = Quantization(live, stored.zero_points, stored.axis, stored.block_size)
    quantization_of(replace(spec, quantization=checked))
    return stored


def dequantized_as(spec: TensorSpec, node: Node) -> Quantization:
    """The quantization by which this arithmetic turns the tensor into floats."""
    stored = weight_quantization(spec)
    is_misread = spec.type in node.arithmetic.first_channel_scale_types
    if not (is_misread and stored.per_channel) or stored.block_size:
        return stored
    node.warn(
        f"TFLM gives every channel of {spec} the first one's scale, so its floats are wrong; "
        "the litert arithmetic computes the real values"
    )
    return Quantization(stored.scales[0], stored.zero_points[0])
