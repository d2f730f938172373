"""What convolutions, FULLY_CONNECTED and BATCH_MATMUL share: their types and quantization."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NotRequired, TypedDict

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.common.accumulators import magnitude_sums
from motelite.kernels.common.checks import (
    require,
    require_type,
    scale_and_zero_point,
    value_of,
    weight_quantization,
)
from motelite.kernels.common.elementwise import FLOATS
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Clamp, OutputStage, Requantization
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import copies_bug, guard_overflow
from motelite.schema.tensor import Array, Shape, TensorSpec

if TYPE_CHECKING:
    from motelite.kernels.common.convolution import LinearParams
    from motelite.kernels.common.hybrid import Hybrid
    from motelite.kernels.common.matmul import MatMul

_NARROW = ("int8", "int4", "int2")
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
    """The fields of a layer's params that come from its quantization, and not from its shapes."""

    output: OutputStage
    bias: Array
    input_type: str
    input_zero_point: NotRequired[int]
    weight_zero_point: NotRequired[int]


@frozen(eq=False)
class LinearOperands:
    """The checked operands of a linear op, and the options that bear on their quantization."""

    op: str
    node: Node
    input: TensorSpec
    weights: TensorSpec
    bias: TensorSpec
    channel_axis: int  # This is the weights' axis of output channels.
    activation: str = "NONE"
    bias_type: str = "int64"  # A bias that is left out would have had this type.
    has_weight_zero_point: bool = False  # The runtime applies signed weights' zero point too.
    asymmetric: bool = False  # A hybrid layer quantizes its input with a zero point.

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
    def is_qd8(self) -> bool:
        return self.is_hybrid and self.node.arithmetic.qd8_hybrid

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
            return values.view(np.int8)  # Early converters labelled these bytes uint8.
        return values.astype(np.float32, copy=False) if self.input.type == "float32" else values

    def quantization(self) -> LinearQuantization:
        if self.is_blockwise:  # The weights are dequantized, so the sums are floats.
            return self.raw_sums(Clamp(), "float32")
        if self.is_hybrid:
            return self.raw_sums(Clamp(), "int16" if self.asymmetric or self.is_qd8 else "int8")
        if self.input.type == "float32":
            stage = Clamp.of(self.activation)
            return self.raw_sums(stage, "float32") | {"bias": self.bias_values("float32")}
        return LinearQuantization(
            output=self.requantization(self.weight_scales()),
            bias=self.bias_values("int64"),
            input_type=self.input.type,
            input_zero_point=scale_and_zero_point(self.input)[1],
            weight_zero_point=self._weight_zero_point(),
        )

    def raw_sums(self, stage: OutputStage, input_type: str) -> LinearQuantization:
        """Sums of products alone, with no zero points and no bias."""
        bias = np.zeros(self.channels, np.float32 if input_type == "float32" else np.int64)
        return LinearQuantization(output=stage, bias=bias, input_type=input_type)

    def hybrid(
        self, product: "LinearParams | MatMul", rows: tuple[Shape, int, Shape] | None = None
    ) -> "Hybrid":
        """A hybrid layer around its product. `rows` is a RowLayout; by default, one per image."""
        from motelite.kernels.common.hybrid import Hybrid, RowLayout, WeightBlocks

        if rows is None:
            batches, *image = self.input.shape
            rows = (batches, math.prod(image)), 1, (batches, *(1 for _ in image))
        quantization, blocks = weight_quantization(self.weights), None
        if not self.is_blockwise:
            require(not self._applies_zero_point(), f"hybrid {self.weights} must have zero point 0")
        elif self.channel_axis == 0:
            blocks = WeightBlocks.of(value_of(self.weights), quantization)
        return Hybrid(
            output=Clamp.of(self.activation),
            product=product,
            rows=RowLayout(*rows),
            # For blocks with no stated shape, LiteRT does not look at the option.
            asymmetric=self.asymmetric or (self.is_blockwise and not self.has_block_shape),
            weight_scales=np.ones(1, np.float32) if self.is_blockwise else self.weight_scales(),
            bias=self.bias_values("float32"),
            qd8=self.is_qd8,
            blocks=blocks,
        )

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

    def requantization(self, weight_scales: Array) -> Requantization:
        """The channels' multipliers, input_scale * weight_scale / output_scale, and their rounding.

        The runtime's table gives the rounding for this op, these types and this accumulator.
        """
        arithmetic = self.node.arithmetic
        variant = KernelVariant(
            self.op,
            self.input.type,
            form="dense" if self.weights.sparsity is None else "sparse",
            sum_bits=self._accumulator_bits(),
            weights=self.weights.type,
            bias="" if self.bias.is_absent else self.bias.type,
            per_channel=weight_quantization(self.weights).per_channel,
        )
        scales = (scale_and_zero_point(self.input)[0], weight_scales)
        output = arithmetic.requantization(
            variant, scales, self.node.output, self.activation, channels=self.channels
        )
        return guard_overflow(self.node, output, self._largest_accumulators(output))

    def _accumulator_bits(self) -> int:
        """16x8 sums in 64 bits, unless it has an int32 bias or the runtime acts as if it had."""
        arithmetic, bias_type = self.node.arithmetic, self.bias.type
        if self.bias.is_absent:
            bias_type = dict(arithmetic.absent_biases).get(self.op, self.bias_type)
            narrows = self.op == "FULLY_CONNECTED" and arithmetic.narrows_unbiased_sums
            bias_type = "int32" if narrows and bias_type != "int64" else bias_type
        is_wide = bias_type != "int32" or self.weights.type == "int16"
        return 64 if self.input.type == "int16" and is_wide else 32

    def _largest_accumulators(self, output: Requantization) -> Array:
        """A bound for each channel. The weights are read only if their type's bound is too high."""
        terms = self.weights.size // max(self.channels, 1)
        bias = np.abs(self.bias_values("float64"))
        largest_input = 256.0**self.input.dtype.itemsize
        largest = largest_input * terms * 256.0**self.weights.dtype.itemsize + bias
        if self.weights.value is None or not (largest * output.real >= 2**30).any():
            return np.asarray(largest)
        rows = np.moveaxis(self.weights.value, self.channel_axis, 0).reshape(self.channels, terms)
        zero_point = int(weight_quantization(self.weights).zero_points.max())
        return np.asarray(largest_input * magnitude_sums(rows, zero_point) + bias)

    def _weight_zero_point(self) -> int:
        per_tensor = not weight_quantization(self.weights).per_channel
        is_read = self.weights.type == "uint8" or (self.has_weight_zero_point and per_tensor)
        if not is_read and not self._applies_zero_point():
            return 0
        require(per_tensor, f"{self.weights} must have one scale, or zero points of 0")
        return scale_and_zero_point(self.weights)[1]

    def _applies_zero_point(self) -> bool:
        """For weights that the runtime assumes to be symmetric."""
        if not weight_quantization(self.weights).zero_points.any():
            return False
        name = self.node.arithmetic.name
        return not copies_bug(self.node, f"{name} ignores the zero point of {self.weights}")
