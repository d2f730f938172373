"""HASHTABLE_LOOKUP and EMBEDDING_LOOKUP_SPARSE. EMBEDDING_LOOKUP is in gather.py."""

import math

import numpy as np

from motelite.kernels.common.checks import integers_of, require, require_rank, require_type
from motelite.kernels.common.cost import VALUE_COST
from motelite.kernels.common.data_movement import WHOLE_BYTE_TYPES, DataMovement
from motelite.kernels.common.params import Arrays
from motelite.kernels.fill import quantized_zero
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec


def _require_vectors(type_name: str, *specs: TensorSpec) -> None:
    for spec in specs:
        require_type(spec, type_name)
        require_rank(spec, 1)


class HashtableLookup(DataMovement):
    """The row of each key that is looked up, or zeros if it is missing, and a hit flag."""

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        lookup, keys, rows = node.operands(3)
        found, hits = node.results(2)
        _require_vectors("int32", lookup, keys)
        self.check_copy(node, rows, found)
        self._zero = quantized_zero(node, found)
        require_type(hits, "uint8")
        require(keys.size and rows.shape[:1] == keys.shape, f"{rows} needs a row for each key")
        return [found.with_shape(lookup.shape + rows.shape[1:]), hits.with_shape(lookup.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (lookup, keys, rows), (found, hits) = inputs, outputs
        require((keys[:-1] < keys[1:]).all(), "its keys must be in ascending order")
        indices = np.minimum(np.searchsorted(keys, lookup), len(keys) - 1)
        hits[...] = keys[indices] == lookup
        found[...] = rows[indices]
        found[hits == 0] = self._zero


class EmbeddingLookupSparse(Kernel):
    """Weighted sums of a table's rows. The ids are a sparse tensor, summed along its last axis."""

    combiner: str = "SUM"

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        ids, indices, dense_shape, weights, table = node.operands(5)
        _require_vectors("int32", ids, dense_shape)
        _require_vectors("float32", weights)
        require_type(indices, "int32")
        self.check_types(table, node.output)
        require(table.rank >= 2, f"{table} must have rank 2 or more")
        require(dense_shape.size, f"{dense_shape} is empty")
        require(
            indices.shape == (ids.size, dense_shape.size) and weights.shape == ids.shape,
            f"{indices} and {weights} must have one entry for each of {ids}",
        )
        self._groups = integers_of(dense_shape)[:-1]
        picked = node.check_size(table.with_shape(ids.shape + table.shape[1:]))
        self.work = 3 * VALUE_COST * picked.size
        return [node.output.with_shape(self._groups + table.shape[1:])]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        ids, indices, _, weights, table = inputs
        indices, count = indices[:, :-1], math.prod(self._groups)
        require(((ids >= 0) & (ids < len(table))).all(), "an id is outside its table")
        require(((indices >= 0) & (indices < self._groups)).all(), "an index is outside its shape")
        outputs[0].fill(0)
        if not (outputs[0].size and ids.size):
            return
        groups = np.broadcast_to(
            np.ravel_multi_index((0, *indices.T), (1, *self._groups)), ids.shape
        )
        sums = outputs[0].reshape(count, -1)
        np.add.at(sums, groups, table[ids].reshape(len(ids), -1) * weights[:, np.newaxis])
        if self.combiner == "SUM":
            return
        used = np.unique(groups)
        together = np.count_nonzero(np.diff(groups)) + 1 == len(used)
        require(together, "its indices must be in order")
        totals = np.zeros(count, np.float32)
        np.add.at(totals, groups, weights if self.combiner == "MEAN" else weights * weights)
        sums[used] /= (totals if self.combiner == "MEAN" else np.sqrt(totals))[used, np.newaxis]


KERNELS = {
    "EMBEDDING_LOOKUP_SPARSE": EmbeddingLookupSparse(),
    "HASHTABLE_LOOKUP": HashtableLookup(),
}
