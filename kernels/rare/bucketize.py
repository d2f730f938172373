"""BUCKETIZE."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import require, require_type
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import Pointwise
from motelite.kernels.node import Node
from motelite.schema.tensor import Array, TensorSpec


@dataclass
class Bucketize(Pointwise):
    """How many of the boundaries are at or below each value."""

    boundaries: tuple[float, ...] = ()

    types = ("float32", "float64", "int32", "int64")

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_type(output, "int32")

    def lower(self, node: Node) -> Primitive:
        # LiteRT compares integers with the boundaries in float32.
        compared_as = np.float64 if node.inputs[0].type == "float64" else np.float32
        boundaries: Array = np.array(self.boundaries, compared_as)
        require((boundaries[:-1] <= boundaries[1:]).all(), "its boundaries must be sorted")
        return NamedFunction("bucketize", (boundaries,))


KERNELS = {"BUCKETIZE": Bucketize()}
