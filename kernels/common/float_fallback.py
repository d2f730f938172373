"""The true result of a quantized op whose reference kernel ignores a scale or a zero point."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import is_quantized, scale_and_zero_point, type_range
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.kernels.runtimes.overflow import copies_bug
from motelite.schema.tensor import Shape, TensorSpec


class FloatFallback(Primitive):
    """Dequantizes the inputs, runs `op` in float32, and quantizes its output."""

    op: Primitive
    shapes: tuple[Shape, ...]  # This and `quantization` list the inputs, and then the output.
    quantization: tuple[tuple[float, int], ...]
    output_range: tuple[int, int]

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [*(TensorSpec("float32", shape) for shape in self.shapes), *self.op.scratch]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        reals, rest = outputs[1 : 1 + len(inputs)], outputs[1 + len(inputs) :]
        for x, real, (scale, zero_point) in zip(inputs, reals, self.quantization, strict=False):
            real[...] = (x.reshape(real.shape).astype(np.float32) - zero_point) * scale
        self.op.execute(reals, rest)
        scale, zero_point = self.quantization[-1]
        y = round_half_away(np.nan_to_num(rest[0] / scale)) + zero_point
        outputs[0][...] = np.clip(y, *self.output_range).reshape(outputs[0].shape)


def float_fallback(kernel: Kernel, node: Node, bug: str = "") -> FloatFallback | None:
    """The kernel's float form, or None and a warning if the runtime's bug is to be reproduced."""
    operands = (*node.inputs, node.output)
    bug = bug or f"the scales and zero points of {' and '.join(map(str, operands))} are ignored"
    if not all(map(is_quantized, operands)) or copies_bug(node, f"{bug}, as in the runtimes"):
        return None
    *inputs, output = (TensorSpec("float32", spec.shape) for spec in operands)
    twin = copy.copy(kernel)
    (output,) = twin.configure(replace(node, inputs=tuple(inputs), outputs=(output,)))
    assert isinstance(twin.params, Primitive)
    shapes = tuple(spec.shape for spec in (*inputs, output))
    quantization = tuple(map(scale_and_zero_point, operands))
    return FloatFallback(twin.params, shapes, quantization, type_range(node.output))
