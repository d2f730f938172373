"""REVERSE_V2 reverses whole axes, and REVERSE_SEQUENCE the start of each sequence."""

import numpy as np

from motelite.kernels.common.checks import require, resolve_axis
from motelite.kernels.common.copy import View
from motelite.kernels.common.data_movement import DataMovement, require_vector
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Node
from motelite.kernels.transpose import distinct_axes
from motelite.schema.tensor import TensorSpec


class Reverse(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, axes = node.operands(2)
        read = View.of(x.shape)
        for axis in distinct_axes(axes, x.rank):
            read = read.take(axis, range(x.shape[axis])[::-1])
        return self.lower_view(node, x.shape, read)


class ReverseSequence(DataMovement):
    """For each index i along `batch_dim`, reverse the first lengths[i] values along `seq_dim`."""

    seq_dim: int = 0
    batch_dim: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        x, lengths = node.operands(2)
        self.check_copy(node, x, node.output)
        batch, sequence = resolve_axis(self.batch_dim, x.rank), resolve_axis(self.seq_dim, x.rank)
        require(batch != sequence, f"seq_dim and batch_dim are both axis {batch}")
        require_vector(lengths, x.shape[batch])
        node.check_size(TensorSpec("int64", (x.shape[batch], x.shape[sequence])))
        self._axes = batch, sequence
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, result = (np.moveaxis(array, self._axes, (0, 1)) for array in (inputs[0], outputs[0]))
        lengths = inputs[1][:, np.newaxis]
        batches, steps = np.arange(len(x))[:, np.newaxis], np.arange(x.shape[1])
        require(
            ((lengths >= 0) & (lengths <= steps.size)).all(),
            f"a sequence length is outside 0 to {steps.size}",
        )
        result[...] = x[batches, np.where(steps < lengths, lengths - 1 - steps, steps)]


KERNELS = {"REVERSE_SEQUENCE": ReverseSequence(), "REVERSE_V2": Reverse()}
