"""FFTScale: divides complex values by a scale, and may conjugate them, to end an inverse FFT."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import require, require_type
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec


@dataclass
class FFTScale(Kernel):
    """Divides complex64 values by `scale`, then conjugates them if `conjugate` is set.

    A float32 output keeps only the real part. To work in place, give `execute` the same array
    as its input and its output.

    >>> FFTScale(scale=4, conjugate=True)(np.array([2 + 8j], np.complex64))
    array([0.5-2.j], dtype=complex64)
    """

    scale: float = 1.0
    conjugate: bool = False

    types = ("complex64",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (values,) = node.operands(1)
        self.check_types(values)
        require_type(node.output, "complex64", "float32")
        with np.errstate(over="ignore"):
            divisor = np.float32(self.scale)
        require(
            np.isfinite(divisor) and divisor != 0,
            f"scale is {self.scale}, but must be finite and not zero in float32",
        )
        divisors = [divisor, -divisor if self.conjugate else divisor]
        parts = 2 if node.output.type == "complex64" else 1
        self._divisors = np.array(divisors[:parts])
        return [node.output.with_shape(values.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        # Each part is divided on its own, as NumPy's complex division multiplies by a reciprocal.
        parts, scaled = (array.reshape(-1, 1).view(np.float32) for array in (inputs[0], outputs[0]))
        np.divide(parts[:, : self._divisors.size], self._divisors, out=scaled)


KERNELS = {"FFTScale": FFTScale()}
