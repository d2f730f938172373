"""SPACE_TO_DEPTH moves each square block of pixels into channels. DEPTH_TO_SPACE undoes it."""

from motelite.kernels.common.checks import require, require_rank
from motelite.kernels.common.copy import View
from motelite.kernels.common.data_movement import DataMovement
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec

_SWAP_MIDDLE_AXES = (0, 1, 3, 2, 4, 5)


class _DepthBlocks(DataMovement):
    block_size: int = 0

    def image_shape(self, node: Node) -> Shape:
        (x,) = node.operands(1)
        require_rank(x, 4)
        require(self.block_size > 0, f"block size {self.block_size} must be positive")
        return x.shape


class SpaceToDepth(_DepthBlocks):
    def configure(self, node: Node) -> list[TensorSpec]:
        batches, height, width, channels = self.image_shape(node)
        block = self.block_size
        rows = divide_exactly(height, block, "height")
        columns = divide_exactly(width, block, "width")
        read = View.of((batches, rows, block, columns, block, channels))
        shape = (batches, rows, columns, block * block * channels)
        return self.lower_view(node, shape, read.transpose(_SWAP_MIDDLE_AXES))


class DepthToSpace(_DepthBlocks):
    def configure(self, node: Node) -> list[TensorSpec]:
        batches, rows, columns, depth = self.image_shape(node)
        block = self.block_size
        channels = divide_exactly(depth, block * block, "depth")
        read = View.of((batches, rows, columns, block, block, channels))
        shape = (batches, rows * block, columns * block, channels)
        return self.lower_view(node, shape, read.transpose(_SWAP_MIDDLE_AXES))


def divide_exactly(extent: int, block: int, what: str) -> int:
    require(extent % block == 0, f"the {what}, {extent}, is not a multiple of {block}")
    return extent // block


KERNELS = {"DEPTH_TO_SPACE": DepthToSpace(), "SPACE_TO_DEPTH": SpaceToDepth()}
