"""DYNAMIC_UPDATE_SLICE: x with `update` written at a start that is clamped so that it fits."""

from motelite.kernels.common.checks import require, require_rank
from motelite.kernels.common.data_movement import DataMovement, require_vector
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec


class DynamicUpdateSliceParams(Params):
    shape: Shape
    update_shape: Shape


class DynamicUpdateSlice(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, update, starts = node.operands(3)
        self.check_copy(node, x, update, node.output)
        require_vector(starts, x.rank)
        require_rank(update, x.rank)
        fits = all(part <= whole for whole, part in zip(x.shape, update.shape, strict=True))
        require(fits, f"{update} does not fit inside {x}")
        self.params: DynamicUpdateSliceParams = DynamicUpdateSliceParams(x.shape, update.shape)
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, update, starts = inputs
        window = []
        for start, whole, part in zip(starts.tolist(), x.shape, update.shape, strict=True):
            at = min(max(start, 0), whole - part)
            window.append(slice(at, at + part))
        outputs[0][...] = x
        outputs[0][tuple(window)] = update


KERNELS = {"DYNAMIC_UPDATE_SLICE": DynamicUpdateSlice()}
