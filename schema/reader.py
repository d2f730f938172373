"""Reads the bytes of a .tflite or .circle file into a checked Model."""

from collections.abc import Sequence

from motelite.schema.constants import Constants
from motelite.schema.dialects import CIRCLE, dialect_of
from motelite.schema.errors import ModelError, each, located
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.model import Model, Signature, Subgraph
from motelite.schema.operators import read_operator, read_operator_code, with_regions
from motelite.schema.slots import MetadataSlot, ModelSlot, SignatureSlot, SubgraphSlot
from motelite.schema.tables import Flatbuffer, Table
from motelite.schema.tensors import TensorReader
from motelite.schema.validation import check_model

_COMPRESSION = "COMPRESSION_METADATA"


def read_model(content: bytes, source: str = "model", limits: Limits = DEFAULT_LIMITS) -> Model:
    """Read a model. Any other bytes raise a ModelError or LimitError that starts with `source`."""
    with located(source):
        limits.check("file_bytes", len(content), "the file's size")
        model = _read_unchecked(content, source, limits)
        check_model(model, limits)
    return model


def _read_unchecked(content: bytes, source: str, limits: Limits) -> Model:
    dialect, root = dialect_of(content), Flatbuffer(content).root()
    constants = Constants(root.tables(ModelSlot.BUFFERS), limits)
    codes = [read_operator_code(table, dialect) for table in root.tables(ModelSlot.OPERATOR_CODES)]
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
        operators = each("op", op_tables, lambda op: read_operator(op, codes, dialect))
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
    signatures = each("signature", root.tables(ModelSlot.SIGNATURES), _signature)
    return Model(
        source=source,
        content=content,
        subgraphs=each("subgraph", graphs, lambda graph: with_regions(graph, graphs)),
        signatures=_without_stale(signatures, graphs),
        metadata=metadata,
        description=root.text(ModelSlot.DESCRIPTION),
        dialect=dialect.name,
    )


def _metadata(table: Table, constants: Constants) -> tuple[str, bytes]:
    data = constants.data(table.scalar(MetadataSlot.BUFFER, "I"))
    table.file.spend(len(data))
    return table.text(MetadataSlot.NAME), bytes(data)


def _signature(table: Table) -> Signature:
    inputs, outputs = (
        {
            entry.text(SignatureSlot.MAP_NAME): entry.scalar(SignatureSlot.MAP_TENSOR, "I")
            for entry in table.tables(slot)
        }
        for slot in (SignatureSlot.INPUTS, SignatureSlot.OUTPUTS)
    )
    subgraph = table.scalar(SignatureSlot.SUBGRAPH, "I")
    return Signature(table.text(SignatureSlot.KEY), subgraph, inputs, outputs)


def _without_stale(
    signatures: Sequence[Signature], graphs: Sequence[Subgraph]
) -> tuple[Signature, ...]:
    """Tools that rewrite a graph can leave its old signature behind, and the runtimes run it."""
    inputs = {number: frozenset(graph.inputs) for number, graph in enumerate(graphs)}
    outputs = {number: frozenset(graph.outputs) for number, graph in enumerate(graphs)}

    def is_stale(signature: Signature) -> bool:
        return signature.subgraph in inputs and not (
            inputs[signature.subgraph].issuperset(signature.inputs.values())
            and outputs[signature.subgraph].issuperset(signature.outputs.values())
        )

    return tuple(signature for signature in signatures if not is_stale(signature))
