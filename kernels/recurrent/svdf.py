"""SVDF: a layer factored into filters over the features and filters over recent time.

The state holds each feature filter's latest results, oldest first. A run drops the oldest and
appends features(x) + state_zero_point. Then each unit sums over its own `rank` filters:

    output = bias + sum((state - state_zero_point) * time_weights)
"""

from dataclasses import replace
from functools import partial

import numpy as np

from motelite.kernels.common.checks import (
    require,
    require_rank,
    require_shape,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import INT16_MAX, INT16_MIN
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.recurrent.products import (
    Product,
    integer_product,
    matrix_shape,
    real_weights,
    row_scales,
    stacked,
    vector_of,
)
from motelite.kernels.recurrent.recurrence import (
    ACTIVATIONS,
    RecurrentKernel,
    output_for,
    require_state,
)
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.schema.tensor import Array, TensorSpec

STATE_AT = 4


class SvdfParams(Params):
    batches: int
    features: Product
    time_weights: Array  # They are [units, rank, memory], in the type of `bias`.
    bias: Array  # It is float32 or int64.
    output: Requantization | str  # A float layer has a key of ACTIVATIONS.
    state_zero_point: int

    @property
    def macs(self) -> int:
        return self.batches * (self.features.weights.size + self.time_weights.size)


class Svdf(RecurrentKernel):
    """Inputs: x, feature weights, time weights, an optional bias, and the state."""

    rank: int = 0  # Each output has this many filters.

    types = ("float32", "int8")

    def configure(self, node: Node) -> list[TensorSpec]:
        node = replace(node, inputs=node.operands(3, 2))
        x, feature_weights, time_weights, bias, state = node.inputs
        self.check_types(x)
        require_rank(x, 2)
        filters, memory = matrix_shape(time_weights)
        require_shape(feature_weights, filters, x.shape[1])
        require(memory > 0, f"{time_weights} must have at least one column")
        require(
            self.rank > 0 and filters % self.rank == 0,
            f"rank {self.rank} does not divide its {filters} filters",
        )
        (batches, columns), units = x.shape, filters // self.rank
        is_float = x.type == "float32"
        require_state(state, x.type if is_float else time_weights.type, batches, filters * memory)
        output = output_for(node.output, x, units)
        stage: Requantization | str
        if is_float:
            features = self.product([feature_weights], np.zeros(filters, np.float32), columns)
            by_filter, stage, zero_point = real_weights(time_weights), self.activation(), 0
        else:
            by_filter = stacked([time_weights], filters, memory, "int8", "int16").astype(np.int64)
            features, stage, zero_point = self._integer(node)
        by_unit = by_filter.reshape(units, self.rank, memory)
        offsets = vector_of(bias, units, "float32" if is_float else "int32")
        self.params: SvdfParams = SvdfParams(batches, features, by_unit, offsets, stage, zero_point)
        return [output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params = self.params
        state = inputs[STATE_AT].reshape(params.batches, *params.time_weights.shape)
        state[..., :-1] = state[..., 1:]
        newest = params.features(inputs[0]) + params.state_zero_point
        state[..., -1] = newest.reshape(state.shape[:-1])
        centred = np.subtract(state, params.state_zero_point, dtype=params.bias.dtype)
        sums = np.einsum("burm,urm->bu", centred, params.time_weights) + params.bias
        if isinstance(params.output, Requantization):
            params.output.apply(sums, outputs[0])
        else:
            outputs[0][...] = ACTIVATIONS[params.output](sums)

    def _integer(self, node: Node) -> tuple[Product, Requantization, int]:
        """The product into the state, the output stage, and the state's zero point."""
        x, feature_weights, time_weights, _, state = node.inputs
        input_scale, zero_point = scale_and_zero_point(x)
        state_scale, _ = scale_and_zero_point(state)
        requantization = partial(node.arithmetic.requantization, KernelVariant("SVDF", x.type))
        low, high, state_zero_point = _state_range(node, state)
        into_state = requantization(
            [row_scales([feature_weights]), input_scale], None, divisors=[state_scale]
        )
        into_state = replace(into_state, low=low, high=high)
        no_bias = np.zeros(feature_weights.shape[0], np.int64)
        features = integer_product([feature_weights], no_bias, x.shape[1], zero_point, into_state)
        activation = self.fused_activation_function
        if node.arithmetic.copies_bugs:
            if activation != "NONE" and (
                activation != "RELU" or scale_and_zero_point(node.output)[1] != -128
            ):
                node.warn(f"the runtimes do not apply {activation} to an int8 SVDF")
            activation = "NONE"
        scales = [state_scale, scale_and_zero_point(time_weights)[0]]
        return features, requantization(scales, node.output, activation), state_zero_point


def _state_range(node: Node, state: TensorSpec) -> tuple[int, int, int]:
    """The bounds at which a new feature saturates, and the zero point that is then added."""
    (low, high), (_, zero_point) = type_range(state), scale_and_zero_point(state)
    arithmetic, name = node.arithmetic, node.arithmetic.name
    if state.type not in arithmetic.svdf_zero_point_types:
        if zero_point and arithmetic.copies_bugs:
            node.warn(f"{name} ignores the zero point of {state}")
        zero_point = 0
    if not arithmetic.copies_bugs:
        return low - zero_point, high - zero_point, zero_point
    if not arithmetic.svdf_saturates_state and state.type == "int8":
        node.warn(f"{name} lets {state} wrap, where other runtimes saturate it")
        return INT16_MIN, INT16_MAX, zero_point
    if zero_point:
        node.warn(f"TFLM adds the zero point of {state} after saturating, so a value may wrap")
    return low, high, zero_point


KERNELS = {"SVDF": Svdf()}
