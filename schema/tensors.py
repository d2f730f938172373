"""Tensor tables to TensorSpecs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.schema.constants import Constants
from motelite.schema.dialects import Dialect
from motelite.schema.errors import ModelError
from motelite.schema.limits import Limits
from motelite.schema.quantization import read_quantization
from motelite.schema.slots import TensorSlot
from motelite.schema.tables import Table
from motelite.schema.tensor import DTYPES, Array, Palette, Quantization, Shape, TensorSpec
from motelite.schema.validation import check_index, check_shape

_QUANTIZED_TYPES = ("int2", "int4", "uint4", "int8", "uint8", "int16")


def refuse_fields(table: Table, refused: Mapping[int, tuple[str, str]]) -> None:
    for slot, (code, meaning) in refused.items():
        if table.scalar(slot, code):
            raise ModelError(f"{meaning} is not supported")


@dataclass(frozen=True)
class TensorReader:
    """Reads the tensors of one subgraph, which may name each other as blockwise scales."""

    tables: Sequence[Table]
    computed: frozenset[int]  # the graph's inputs and whatever its ops write
    palettes: Mapping[int, Palette]  # by tensor
    constants: Constants
    dialect: Dialect
    limits: Limits

    def read(self, index: int) -> TensorSpec:
        table = self.tables[index]
        refuse_fields(table, self.dialect.refused_tensor_fields)
        type_name, shape = self._type_and_shape(table)
        is_variable = table.scalar(TensorSlot.IS_VARIABLE, "?", default=False)
        sparsity = None
        if layout := table.table(TensorSlot.SPARSITY):
            from motelite.schema.sparsity import read_sparsity

            sparsity = read_sparsity(layout)
        buffer = table.scalar(TensorSlot.BUFFER, "I")
        has_data = bool(self.constants.data(buffer))
        needs_no_data = index not in self.computed and (0 in shape or sparsity is not None)
        quantization = None
        if scales := table.table(TensorSlot.QUANTIZATION):
            quantization = read_quantization(scales, shape, self.dialect, self._block_values)
        value, palette = None, self.palettes.get(index)
        if palette:
            value = self.constants.expanded(buffer, type_name, shape, palette, quantization)
        elif (has_data or needs_no_data) and type_name in DTYPES and not is_variable:
            value = self.constants.value(buffer, type_name, shape, sparsity)
        signature = table.integers(TensorSlot.SHAPE_SIGNATURE)
        return TensorSpec(
            type=type_name,
            shape=shape,
            quantization=None if _is_placeholder(quantization, type_name) else quantization,
            value=value,
            name=table.text(TensorSlot.NAME),
            is_variable=is_variable,
            shape_signature=signature if shape and len(signature) == len(shape) else None,
            sparsity=sparsity,
            palette_bits=palette.bits if palette else 0,
        )

    def _type_and_shape(self, table: Table) -> tuple[str, Shape]:
        shape = table.integers(TensorSlot.SHAPE)
        check_shape(shape, self.limits)
        return self.dialect.type_name(table.scalar(TensorSlot.TYPE, "b")), shape

    def _block_values(self, index: int, blocks: Shape, kinds: str) -> Array:
        check_index(index, len(self.tables), "tensor")
        table = self.tables[index]
        type_name, shape = self._type_and_shape(table)
        is_right_kind = type_name in DTYPES and DTYPES[type_name].kind in kinds
        if not is_right_kind or math.prod(shape) != math.prod(blocks):
            raise ModelError(
                f"tensor {index}, {type_name}{list(shape)}, cannot quantize {list(blocks)} blocks"
            )
        return self.constants.value(table.scalar(TensorSlot.BUFFER, "I"), type_name, blocks, None)


def _is_placeholder(quantization: Quantization | None, type_name: str) -> bool:
    """Converters leave a zero or meaningless scale on float tensors, indices and the like."""
    if quantization is None or type_name in _QUANTIZED_TYPES:
        return False
    scales = quantization.scales
    if "int" in type_name:
        return not scales.any()
    return not (np.isfinite(scales).all() and scales.min(initial=1) > 0)
