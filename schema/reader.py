"""Reads the bytes of a .tflite or .circle file into a checked Model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.schema.constants import Constants
from motelite.schema.dialects import CIRCLE, Dialect, dialect_of
from motelite.schema.errors import ModelError, each, located
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.model import Model, Operator, Signature, Subgraph
from motelite.schema.options import read_options
from motelite.schema.slots import MetadataSlot, ModelSlot, OperatorSlot, SubgraphSlot
from motelite.schema.tables import Flatbuffer, Table
from motelite.schema.tensors import TensorReader
from motelite.schema.validation import check_index, check_subgraphs

# These are the slots of OperatorCode, SignatureDef and TensorMap.
_DEPRECATED_CODE, _CUSTOM_NAME, _VERSION, _CODE = range(4)
_INPUTS, _OUTPUTS, _KEY, _SUBGRAPH = 0, 1, 2, 4
_MAP_NAME, _MAP_TENSOR = range(2)

_COMPRESSION = "COMPRESSION_METADATA"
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


def read_model(content: bytes, source: str = "model", limits: Limits = DEFAULT_LIMITS) -> Model:
    """Read a model. Any other bytes raise a ModelError or LimitError that starts with `source`."""
    with located(source):
        return _read(content, source, limits)


def _read(content: bytes, source: str, limits: Limits) -> Model:
    limits.check("file_bytes", len(content), "the file's size")
    dialect, root = dialect_of(content), Flatbuffer(content).root()
    constants = Constants(root.tables(ModelSlot.BUFFERS), limits)
    codes = [_operator_code(table, dialect) for table in root.tables(ModelSlot.OPERATOR_CODES)]
    subgraphs = root.tables(ModelSlot.SUBGRAPHS)
    for limit, slot in ("operators", SubgraphSlot.OPERATORS), ("tensors", SubgraphSlot.TENSORS):
        count = sum(table.table_count(slot) for table in subgraphs)
        limits.check(limit, count, f"the number of {limit}")
    entries = root.tables(ModelSlot.METADATA)
    metadata = dict(each("metadata", entries, lambda entry: _metadata(entry, constants)))
    palettes = {}
    if metadata.get(_COMPRESSION):
        from motelite.schema.compression import read_palettes

        with located(_COMPRESSION):
            palettes = read_palettes(metadata[_COMPRESSION], subgraphs)

    def read_subgraph(number: int) -> Subgraph:
        table = subgraphs[number]
        if dialect is CIRCLE and table.scalar(SubgraphSlot.CIRCLE_DATA_FORMAT, "b"):
            raise ModelError("the channels-first data_format is not supported")
        op_tables = table.tables(SubgraphSlot.OPERATORS)
        operators = each("op", op_tables, lambda op: _operator(op, codes, dialect))
        inputs, outputs = table.integers(SubgraphSlot.INPUTS), table.integers(SubgraphSlot.OUTPUTS)
        computed = frozenset(inputs).union(*(operator.outputs for operator in operators))
        reader = TensorReader(table.tables(SubgraphSlot.TENSORS), constants, dialect)
        tensors = each(
            "tensor",
            range(len(reader.tables)),
            lambda index: reader.read(index, index in computed, palettes.get((number, index))),
        )
        return Subgraph(table.text(SubgraphSlot.NAME), tensors, operators, inputs, outputs)

    graphs = each("subgraph", range(len(subgraphs)), read_subgraph)
    check_subgraphs(graphs, limits)
    return Model(
        source=source,
        content=content,
        subgraphs=each("subgraph", graphs, lambda graph: _with_regions(graph, graphs)),
        signatures=_signatures(root.tables(ModelSlot.SIGNATURES), graphs),
        metadata=metadata,
        description=root.text(ModelSlot.DESCRIPTION),
        dialect=dialect.name,
    )


def _operator_code(table: Table, dialect: Dialect) -> Operator:
    """An op with no operands, which has what all ops of this code share."""
    # A writer may fill either field alone. Only circle's own ops are negative.
    lower, higher = sorted((table.scalar(_DEPRECATED_CODE, "b"), table.scalar(_CODE, "i")))
    code = lower if lower < 0 else higher
    name = dialect.operators.get(code, f"UNKNOWN_OP_{code}")
    version = table.scalar(_VERSION, "i", default=1)
    if is_custom := name == "CUSTOM":
        name = table.text(_CUSTOM_NAME) or name
    return Operator(name, (), (), {}, is_custom=is_custom, version=version)


def _operator(table: Table, codes: Sequence[Operator], dialect: Dialect) -> Operator:
    code_index: int = table.scalar(OperatorSlot.CODE_INDEX, "I")
    check_index(code_index, len(codes), "operator code")
    code = codes[code_index]
    if code.is_custom:
        from motelite.schema.flexbuffer import read_flexbuffer_map  # Few models need it.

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


def _with_regions(subgraph: Subgraph, subgraphs: Sequence[Subgraph]) -> Subgraph:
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


def _metadata(table: Table, constants: Constants) -> tuple[str, bytes]:
    data = constants.data(table.scalar(MetadataSlot.BUFFER, "I"))
    table.file.spend(len(data))
    return table.text(MetadataSlot.NAME), bytes(data)


def _signatures(tables: Sequence[Table], graphs: Sequence[Subgraph]) -> tuple[Signature, ...]:
    ends = [(frozenset(graph.inputs), frozenset(graph.outputs)) for graph in graphs]

    def read(table: Table) -> Signature | None:
        inputs, outputs = (
            {row.text(_MAP_NAME): row.scalar(_MAP_TENSOR, "I") for row in table.tables(slot)}
            for slot in (_INPUTS, _OUTPUTS)
        )
        key, subgraph = table.text(_KEY), table.scalar(_SUBGRAPH, "I")
        check_index(subgraph, len(graphs), "subgraph")
        # Tools that rewrite a graph can leave its old signature behind, and the runtimes run it.
        takes, gives = ends[subgraph]
        is_current = takes.issuperset(inputs.values()) and gives.issuperset(outputs.values())
        return Signature(key, subgraph, inputs, outputs) if is_current else None

    return tuple(filter(None, each("signature", tables, read)))
