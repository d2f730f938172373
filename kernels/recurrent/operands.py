"""Checks on sequences, state and weights, which all recurrent ops share."""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.checks import (
    quantization_of,
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
    value_of,
)
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.recurrent.products import FloatProduct, HybridProduct, IntegerProduct, Product
from motelite.kernels.recurrent.recurrence import ACTIVATIONS, SequenceLayout
from motelite.schema.tensor import Array, TensorSpec


def layout_of(node: Node, x: TensorSpec, time_major: bool) -> SequenceLayout:
    """The layout of a sequence, or of a single step if x is [batches, values]."""
    require_rank(x, 2, 3)
    if x.rank == 2:
        return SequenceLayout(1, x.shape[0], time_major=True)
    steps, batches = x.shape[:2] if time_major else x.shape[1::-1]
    node.limits.check("while_iterations", steps, f"the number of steps in {x}")
    return SequenceLayout(steps, batches, time_major)


def output_for(output: TensorSpec, x: TensorSpec, width: int) -> TensorSpec:
    """The output that has `width` values wherever x has a vector."""
    require_same_type(x, output)
    return output.with_shape((*x.shape[:-1], width))


def matrix_shape(weights: TensorSpec) -> tuple[int, int]:
    require_rank(weights, 2)
    rows, columns = weights.shape
    require(rows > 0, f"{weights} must have at least one row")
    return rows, columns


def require_state(state: TensorSpec, element_type: str, batches: int, width: int) -> None:
    require(state.is_variable, f"{state} holds the op's state, so it must be a variable tensor")
    require_type(state, element_type)
    require(state.size == batches * width, f"{state} must hold {batches} x {width} values")


def checked_activation(name: str) -> str:
    require(name in ACTIVATIONS, f"fused activation {name} is not supported")
    return name


def vector_of(spec: TensorSpec, length: int, *types: str) -> Array:
    """The value of a bias or the like, as float32 or int64. One that is left out is all zeros."""
    dtype = np.float32 if "float32" in types else np.int64
    if spec.is_absent:
        return np.zeros(length, dtype)
    require_type(spec, *types)
    require_shape(spec, length)
    return value_of(spec).astype(dtype)


def real_weights(weights: TensorSpec) -> Array:
    """The weights as float32, dequantized if need be."""
    require_type(weights, "float32", "int8", "uint8")
    if weights.type == "float32":
        return value_of(weights)
    # Old converters labelled the signed weights of hybrid ops uint8.
    return np.asarray((value_of(weights).view(np.int8).T * row_scales([weights])).T)


def row_scales(matrices: Sequence[TensorSpec]) -> Array:
    """A float32 scale for each row of the stacked matrices."""
    scales = []
    for weights in matrices:
        quantization = quantization_of(weights)
        by_row = quantization.axis == 0 and not quantization.block_size
        require(by_row or not quantization.per_channel, f"{weights} must be scaled by whole rows")
        scales.append(np.broadcast_to(quantization.scales.ravel(), weights.shape[:1]))
    return np.concatenate(scales)


def stacked(matrices: Sequence[TensorSpec], rows: int, columns: int, *types: str) -> Array:
    """The matrices, each [rows, columns], one below the other."""
    require_type(matrices[0], *types)
    require_same_type(*matrices)
    for weights in matrices:
        require_shape(weights, rows, columns)
    return np.concatenate([value_of(weights) for weights in matrices])


def float_product(
    matrices: Sequence[TensorSpec], bias: Array, columns: int, asymmetric: bool
) -> Product:
    """The product of float32 vectors with stacked matrices, which have a row for each bias."""
    weights = stacked(matrices, len(bias) // len(matrices), columns, "float32", "int8", "uint8")
    if weights.dtype == np.float32:
        return FloatProduct(weights, bias)
    return HybridProduct(weights.view(np.int8), bias, row_scales(matrices), asymmetric)


def integer_product(
    matrices: Sequence[TensorSpec],
    bias: Array,
    columns: int,
    zero_point: int,
    output: Requantization,
) -> IntegerProduct:
    """The same for integer vectors, which have `zero_point`."""
    weights = stacked(matrices, len(bias) // len(matrices), columns, "int8")
    for matrix in matrices:
        require(not quantization_of(matrix).zero_points.any(), f"{matrix} must have zero point 0")
    return IntegerProduct(weights, bias - zero_point * weights.sum(axis=1, dtype=np.int64), output)
