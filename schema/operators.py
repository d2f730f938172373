"""Reads the operators of a subgraph."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.schema.dialects import Dialect
from motelite.schema.model import Operator, Subgraph
from motelite.schema.options import read_options
from motelite.schema.slots import OperatorCodeSlot, OperatorSlot
from motelite.schema.tables import Table
from motelite.schema.validation import check_index

_SUBGRAPH_OPTIONS = {
    "WHILE": ("cond_subgraph_index", "body_subgraph_index"),
    "IF": ("then_subgraph_index", "else_subgraph_index"),
    "CALL_ONCE": ("init_subgraph_index",),
    "STABLEHLO_COMPOSITE": ("decomposition_subgraph_index",),
    "STABLEHLO_CASE": ("branch_subgraph_indices",),
}
# These options name a region: a subgraph that is never called, but says how to combine values.
_REGION_OPTIONS = {
    "STABLEHLO_REDUCE_WINDOW": "body_subgraph_index",
    "STABLEHLO_SCATTER": "update_computation_subgraph_index",
}


def read_operator_code(table: Table, dialect: Dialect) -> Operator:
    """An op with no operands, which has what all ops of this code share."""
    name = dialect.operator_name(
        table.scalar(OperatorCodeSlot.DEPRECATED_CODE, "b"),
        table.scalar(OperatorCodeSlot.CODE, "i"),
    )
    version = table.scalar(OperatorCodeSlot.VERSION, "i", default=1)
    if is_custom := name == "CUSTOM":
        name = table.text(OperatorCodeSlot.CUSTOM_NAME) or name
    return Operator(name, (), (), {}, is_custom=is_custom, version=version)


def read_operator(table: Table, codes: Sequence[Operator], dialect: Dialect) -> Operator:
    code_index: int = table.scalar(OperatorSlot.CODE_INDEX, "I")
    check_index(code_index, len(codes), "operator code")
    code = codes[code_index]
    if code.is_custom:
        from motelite.schema.flexbuffer import read_flexbuffer_map

        data = bytes(table.payload(OperatorSlot.CUSTOM_DATA, OperatorSlot.CUSTOM_DATA_OFFSET))
        table.file.spend(len(data))
        options = read_flexbuffer_map(data, table.file)
    else:
        data, options = b"", read_options(table, code.name, dialect)
    # Without its options such an op calls subgraph 0, which validation refuses as recursion.
    callee_fields = () if code.is_custom else _SUBGRAPH_OPTIONS.get(code.name, ())
    callees = (np.ravel(options.get(field) or 0).tolist() for field in callee_fields)
    return replace(
        code,
        inputs=table.integers(OperatorSlot.INPUTS),
        outputs=table.integers(OperatorSlot.OUTPUTS),
        options=options,
        intermediates=table.integers(OperatorSlot.INTERMEDIATES),
        custom_data=data,
        subgraphs=tuple(callee for listed in callees for callee in listed),
    )


def with_regions(subgraph: Subgraph, subgraphs: Sequence[Subgraph]) -> Subgraph:
    """Give each op that has a region the option `region`: the names of that subgraph's ops."""

    def resolved(op: Operator) -> Operator:
        if op.is_custom or op.name not in _REGION_OPTIONS:
            return op
        index = op.options.get(_REGION_OPTIONS[op.name], 0)
        check_index(index, len(subgraphs), f"{op.name}: subgraph")
        # Two names are enough to tell that a region is more than one op.
        region = tuple(inner.name for inner in subgraphs[index].operators[:2])
        return replace(op, options={**op.options, "region": region})

    return replace(subgraph, operators=tuple(map(resolved, subgraph.operators)))
