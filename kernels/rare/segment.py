"""SEGMENT_SUM and the UNSORTED_SEGMENT ops: combine the slices of x that share an id."""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.checks import integer_of, require, require_rank, require_type, value_of
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.reduce import identity_of
from motelite.schema.tensor import TensorSpec


class _Segments(Kernel):
    """Slices with a negative id are left out."""

    types = ("float32", "int32")

    def __init__(self, combine: np.ufunc = np.add) -> None:
        self.combine = combine

    def _check(self, x: TensorSpec, ids: TensorSpec, output: TensorSpec) -> None:
        self.check_types(x, output)
        require_type(ids, "int32")
        require(x.shape[: ids.rank] == ids.shape, f"the shape of {x} must start with that of {ids}")
        self._identity = identity_of(self.combine, x)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, ids, *_), (out,) = inputs, outputs
        largest = ids.max(initial=-1)
        require(largest < len(out), f"segment id {largest} is outside the {len(out)} segments")
        out[...] = self._identity
        kept = ids >= 0
        self.combine.at(out, ids[kept], x[kept])


class UnsortedSegments(_Segments):
    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, ids, count = node.operands(3)
        self._check(x, ids, node.output)
        return [node.check_size(node.output.with_shape((integer_of(count), *x.shape[ids.rank :])))]


class SegmentSum(_Segments):
    """The last id tells how many segments there are."""

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, ids = node.operands(2)
        self._check(x, ids, node.output)
        require_rank(ids, 1)
        steps = np.diff(value_of(ids).astype(np.int64), prepend=0)
        require(steps.min(initial=0) >= 0, f"the ids in {ids} must be sorted and not negative")
        count = int(steps.sum()) + 1 if ids.size else 0
        return [node.check_size(node.output.with_shape((count, *x.shape[1:])))]


KERNELS = {
    "SEGMENT_SUM": SegmentSum(),
    "UNSORTED_SEGMENT_SUM": UnsortedSegments(np.add),
    "UNSORTED_SEGMENT_PROD": UnsortedSegments(np.multiply),
    "UNSORTED_SEGMENT_MAX": UnsortedSegments(np.fmax),
    "UNSORTED_SEGMENT_MIN": UnsortedSegments(np.fmin),
}
