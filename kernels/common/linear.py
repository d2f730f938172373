"""What all linear ops share: the number formats of an input, its weights and a bias."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from motelite.kernels.common.checks import require, require_type, scale_and_zero_point, value_of
from motelite.kernels.common.hybrid import Hybrid, RowLayout, WeightBlocks, WeightedSums
from motelite.kernels.common.params import Accumulation
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import Clamp, OutputStage, Requantization
from motelite.kernels.quantization.weights import weight_quantization
from motelite.kernels.runtimes.rescaling import KernelVariant
from motelite.schema.tensor import Array, TensorSpec

_NARROW = ("int8", "int4", "int2")
FLOATS = ("float32", "float16")
_WEIGHT_TYPES: Mapping[str, tuple[str, ...]] = {
    "float32": (*FLOATS, *_NARROW, "uint8"),
    "int8": _NARROW,
    "uint8": ("uint8",),
    "int16": (*_NARROW, "int16"),
}
_IN_SHAPED_BLOCKS = (*_NARROW, "uint4", "uint8", "int16")
_BIAS_TYPES: Mapping[str, tuple[str, ...]] = {
    "float32": FLOATS,
    "int8": ("int32",),
    "uint8": ("int32",),
    "int16": ("int64", "int32", "int16"),
}
INPUT_TYPES = tuple(_WEIGHT_TYPES)


class LinearQuantization(TypedDict):
    """The fields of a product that come from number formats, and not from geometry."""

    output: OutputStage
    bias: Array
    input_type: str
    input_zero_point: int
    weight_zero_point: int


@dataclass(frozen=True, eq=False)
class LinearOperands:
    """The checked operands of a linear op, and the op's own choices among the formats."""

    op: str
    node: Node
    input: TensorSpec
    weights: TensorSpec
    bias: TensorSpec
    channel_axis: int  # the weights' axis of output channels
    activation: str = "NONE"
    bias_type: str = "int64"  # what a bias that is left out would have been
    has_weight_zero_point: bool = False  # for signed weights; the runtimes mostly ignore it
    asymmetric: bool = False  # how a hybrid layer quantizes its input

    def __post_init__(self) -> None:
        require_type(self.input, *INPUT_TYPES)
        allowed = _IN_SHAPED_BLOCKS if self.has_block_shape else _WEIGHT_TYPES[self.input.type]
        require_type(self.weights, *allowed)
        if not self.bias.is_absent:
            require_type(self.bias, *_BIAS_TYPES[self.input.type])
            require(
                self.bias.size == self.channels,
                f"bias {self.bias} must have one value for each of {self.channels} channels",
            )
        self.node.check_size(TensorSpec("int64", (self.channels,)))

    @property
    def channels(self) -> int:
        return self.weights.shape[self.channel_axis]

    @property
    def is_hybrid(self) -> bool:
        return self.input.type == "float32" and self.weights.type not in FLOATS

    @property
    def is_blockwise(self) -> bool:
        return self.is_hybrid and weight_quantization(self.weights).block_size > 0

    @property
    def has_block_shape(self) -> bool:
        return bool(self.weights.quantization and self.weights.quantization.block_shape)

    @property
    def needs_converted_weights(self) -> bool:
        """True if a product cannot read the weights as they are stored."""
        return self.is_blockwise or (self.is_hybrid and self.weights.type == "uint8")

    def weight_values(self) -> Array:
        values = value_of(self.weights)
        if self.is_blockwise:
            scales, zero_points = weight_quantization(self.weights).broadcast(values.shape)
            return np.asarray(np.subtract(values, zero_points, dtype=np.float32) * scales)
        if self.is_hybrid:
            return values.view(np.int8)  # early converters labelled these bytes uint8
        return values.astype(np.float32, copy=False) if self.input.type == "float32" else values

    def numbers(self) -> LinearQuantization:
        if self.is_blockwise:  # the weights are dequantized, so the sums are floats
            return self.unscaled(Clamp(), "float32")
        if self.is_hybrid:
            return self.unscaled(Clamp(), "int16" if self.asymmetric else "int8")
        if self.input.type == "float32":
            stage = Clamp.of(self.activation)
            return self.unscaled(stage, "float32") | {"bias": self.bias_values("float32")}
        return LinearQuantization(
            output=self.requantization(self.weight_scales()),
            bias=self.bias_values("int64"),
            input_type=self.input.type,
            input_zero_point=scale_and_zero_point(self.input)[1],
            weight_zero_point=self._weight_zero_point(),
        )

    def unscaled(self, stage: OutputStage, input_type: str) -> LinearQuantization:
        """Plain sums of products, with no zero points and no bias."""
        return LinearQuantization(
            output=stage,
            bias=np.zeros(self.channels, np.float32 if input_type == "float32" else np.int64),
            input_type=input_type,
            input_zero_point=0,
            weight_zero_point=0,
        )

    def finish(
        self, product: WeightedSums, rows: RowLayout, scales_in_turn: bool = False
    ) -> Accumulation:
        """The whole op, given its product. Only a hybrid layer has more to do."""
        if not self.is_hybrid:
            return product
        return Hybrid(
            output=Clamp.of(self.activation),
            product=product,
            rows=rows,
            # For blocks with no stated shape, LiteRT does not look at the option.
            asymmetric=self.asymmetric or (self.is_blockwise and not self.has_block_shape),
            weight_scales=np.ones(1, np.float32) if self.is_blockwise else self.weight_scales(),
            bias=self.bias_values("float32"),
            scales_in_turn=scales_in_turn,
            blocks=self._weight_blocks() if self.is_blockwise else None,
        )

    def _weight_blocks(self) -> WeightBlocks | None:
        """Of a matrix whose rows are output channels, and each a whole number of blocks."""
        quantization, values = weight_quantization(self.weights), value_of(self.weights)
        size, in_rows = quantization.block_size, values.ndim == 2 and self.channel_axis == 0
        is_centred = values.dtype == np.int8 and not quantization.zero_points.any()
        if not (in_rows and is_centred and values.size and values.shape[1] % size == 0):
            return None
        scales = quantization.scales.reshape(self.channels, -1)
        return WeightBlocks(values.reshape(*scales.shape, size), scales)

    def weight_scales(self) -> Array:
        quantization = weight_quantization(self.weights)
        require(not quantization.block_size, f"blockwise {self.weights} needs a float32 input")
        require(
            not quantization.per_channel or quantization.axis == self.channel_axis,
            f"{self.weights} has {quantization}, but its channels are on axis {self.channel_axis}",
        )
        return quantization.scales

    def bias_values(self, dtype: str) -> Array:
        if self.bias.is_absent:
            return np.zeros(self.channels, dtype)
        return value_of(self.bias).astype(dtype, copy=False).ravel()

    def _weight_zero_point(self) -> int:
        per_tensor = not weight_quantization(self.weights).per_channel
        if self.weights.type == "uint8" or (self.has_weight_zero_point and per_tensor):
            return scale_and_zero_point(self.weights)[1]
        return 0

    def requantization(self, weight_scales: Array) -> Requantization:
        absent_type = dict(self.node.arithmetic.absent_biases).get(self.op, self.bias_type)
        bias_type = absent_type if self.bias.is_absent else self.bias.type
        narrows = self.op == "FULLY_CONNECTED" and self.node.arithmetic.narrows_unbiased_sums
        if narrows and self.bias.is_absent and bias_type != "int64":
            bias_type = "int32"
        wide = self.input.type == "int16" and (bias_type != "int32" or self.weights.type == "int16")
        family = KernelVariant(
            self.op,
            self.input.type,
            form="dense" if self.weights.sparsity is None else "sparse",
            sum_bits=64 if wide else 32,
            weights=self.weights.type,
            bias="" if self.bias.is_absent else self.bias.type,
            per_channel=weight_quantization(self.weights).per_channel,
        )
        node, scales = self.node, (scale_and_zero_point(self.input)[0], weight_scales)
        ask = node.arithmetic.requantization
        return ask(family, scales, node.output, self.activation, channels=self.channels)
