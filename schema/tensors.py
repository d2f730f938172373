"""Reads the tensors of a subgraph."""

import math
from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.schema.constants import Constants
from motelite.schema.dialects import CIRCLE, Dialect
from motelite.schema.errors import ModelError
from motelite.schema.tables import Table
from motelite.schema.tensor import DTYPES, Array, Quantization, Shape, TensorSpec
from motelite.schema.validation import check_index

_QUANTIZED_TYPES = ("int2", "int4", "uint4", "int8", "uint8", "int16")
_MAX_ELEMENTS = 1 << 58  # A size in bytes then fits 63 bits, whatever the type.

# These are the slots of Tensor, QuantizationParameters and BlockwiseQuantization.
_SHAPE, _TYPE, _BUFFER, _NAME, _QUANTIZATION, _IS_VARIABLE, _SPARSITY, _SHAPE_SIGNATURE = range(8)
_EXTERNAL_BUFFER = _CIRCLE_COMPRESSION = 10
_SCALES, _ZERO_POINTS, _DETAILS_TYPE, _DETAILS, _AXIS = range(2, 7)
_SCALES_TENSOR, _ZERO_POINTS_TENSOR, _BLOCK_SIZE, _BLOCK_SHAPE = range(4)


@frozen()
class TensorReader:
    """Reads the tensors of one subgraph, which may name each other as blockwise scales."""

    tables: Sequence[Table]
    constants: Constants
    dialect: Dialect

    def read(self, index: int, is_computed: bool, palette: Table | None) -> TensorSpec:
        """`is_computed` holds for the graph's inputs and for whatever its ops write."""
        table = self.tables[index]
        if self.dialect is CIRCLE and table.scalar(_CIRCLE_COMPRESSION, "b"):
            raise ModelError("weight compression is not supported")
        if self.dialect is not CIRCLE and table.scalar(_EXTERNAL_BUFFER, "I"):
            raise ModelError("data in an external file is not supported")
        type_name, shape = self._type_and_shape(table)
        is_variable = table.scalar(_IS_VARIABLE, "?", default=False)
        sparsity = None
        if layout := table.table(_SPARSITY):
            from motelite.schema.sparsity import read_sparsity

            sparsity = read_sparsity(layout)
        buffer = table.scalar(_BUFFER, "I")
        data = self.constants.data(buffer)
        needs_no_data = not is_computed and (0 in shape or sparsity is not None)
        scales = table.table(_QUANTIZATION)
        quantization = self._quantization(scales, shape) if scales else None
        value, palette_bits = None, 0
        if palette:
            from motelite.schema.compression import decompress

            packed = TensorSpec(type_name, shape, quantization)
            value, palette_bits = decompress(packed, data, palette, self.constants)
        elif (data or needs_no_data) and type_name in DTYPES and not is_variable:
            value = self.constants.value(buffer, type_name, shape, sparsity)
        signature = table.integers(_SHAPE_SIGNATURE)
        return TensorSpec(
            type=type_name,
            shape=shape,
            quantization=None if _is_placeholder(quantization, type_name) else quantization,
            value=value,
            name=table.text(_NAME),
            is_variable=is_variable,
            shape_signature=signature if shape and len(signature) == len(shape) else None,
            sparsity=sparsity,
            palette_bits=palette_bits,
        )

    def _quantization(self, table: Table, shape: Shape) -> Quantization | None:
        table.refuse_unknown_fields(_AXIS + 1, "its quantization table")
        kind = table.scalar(_DETAILS_TYPE, "B")
        if kind not in (0, self.dialect.blockwise_quantization):
            known = self.dialect.refused_quantization.get(kind)
            meaning = known or f"the unknown kind {kind} of quantization"
            raise ModelError(f"{meaning} is not supported")
        if kind and (details := table.table(_DETAILS)):
            return self._blockwise(details, shape)
        scales = table.array(_SCALES, "f")
        if not scales.size:
            return None
        zero_points = table.array(_ZERO_POINTS, "q")
        if zero_points.size not in (0, 1, scales.size):
            raise ModelError(f"it has {scales.size} scales but {zero_points.size} zero points")
        # Old converters gave a bias the axis of its weights, though it has only one.
        axis = table.scalar(_AXIS, "i") if len(shape) > 1 else 0
        return Quantization(scales, zero_points if zero_points.size else 0, axis)

    def _type_and_shape(self, table: Table) -> tuple[str, Shape]:
        shape = table.integers(_SHAPE)
        self.constants.limits.check("rank", len(shape), "its rank")
        if min(shape, default=0) < 0:
            raise ModelError(f"its shape {list(shape)} has a negative dimension")
        if math.prod(filter(None, shape)) > _MAX_ELEMENTS:
            raise ModelError(f"the size of its shape {list(shape)} overflows")
        return self.dialect.type_name(table.scalar(_TYPE, "b")), shape

    def _blockwise(self, details: Table, shape: Shape) -> Quantization | None:
        """Its scales and zero points are tensors of their own."""
        details.refuse_unknown_fields(_BLOCK_SHAPE + 1, "its table of blockwise quantization")
        stated = details.integers(_BLOCK_SHAPE)
        block = stated or (*(1 for _ in shape[1:]), details.scalar(_BLOCK_SIZE, "i"))
        # Only a stated shape may be cut short by the tensor's edges.
        if len(block) != len(shape) or min(block) <= 0 or (not stated and shape[-1] % block[-1]):
            raise ModelError(
                f"blocks of {list(stated) or block[-1]} do not tile its shape {list(shape)}"
            )
        if 0 in shape:  # It has no blocks, and so no scales.
            return None
        counts = tuple(-(-extent // step) for extent, step in zip(shape, block, strict=True))
        # Kernels know blocks as equal runs along the last axis, so any other is cut into those.
        run = math.gcd(block[-1], shape[-1])
        runs = (*shape[:-1], shape[-1] // run)

        def for_each_run(tensor: int, kinds: str) -> Array:
            values = self._block_values(tensor, counts, kinds)
            if runs == counts:
                details.file.spend(values.nbytes)
                return values
            details.file.spend(math.prod(runs) // 4)  # This many weights take at least this.
            steps = (*block[:-1], block[-1] // run)
            owners = (np.arange(extent) // step for extent, step in zip(runs, steps, strict=True))
            return np.asarray(values[np.ix_(*owners)])

        scales = for_each_run(details.scalar(_SCALES_TENSOR, "i"), "f")
        offsets = details.scalar(_ZERO_POINTS_TENSOR, "i")
        zero_points = for_each_run(offsets, "iu") if offsets >= 0 else 0
        with np.errstate(over="ignore", invalid="ignore"):  # Validation refuses such scales.
            return Quantization(scales, zero_points, len(shape) - 1, run, stated)

    def _block_values(self, index: int, blocks: Shape, kinds: str) -> Array:
        check_index(index, len(self.tables), "tensor")
        table = self.tables[index]
        type_name, shape = self._type_and_shape(table)
        is_right_kind = type_name in DTYPES and DTYPES[type_name].kind in kinds
        if not is_right_kind or math.prod(shape) != math.prod(blocks):
            raise ModelError(
                f"tensor {index}, {type_name}{list(shape)}, cannot quantize {list(blocks)} blocks"
            )
        return self.constants.value(table.scalar(_BUFFER, "I"), type_name, blocks)


def _is_placeholder(quantization: Quantization | None, type_name: str) -> bool:
    """Converters leave a zero or meaningless scale on float tensors, indices and the like."""
    if quantization is None or type_name in _QUANTIZED_TYPES:
        return False
    scales = quantization.scales
    if "int" in type_name:
        return not scales.any()
    return not (np.isfinite(scales).all() and scales.min(initial=1) > 0)
