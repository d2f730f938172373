"""The bytes of a .tflite or .circle file to a checked Model."""

from collections.abc import Mapping, Sequence

from motelite.schema.constants import Constants
from motelite.schema.dialects import dialect_of
from motelite.schema.errors import each, located
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.model import Model, Signature, Subgraph
from motelite.schema.operators import read_operator, read_operator_code, with_regions
from motelite.schema.slots import MetadataSlot, ModelSlot, SignatureSlot, SubgraphSlot
from motelite.schema.tables import Flatbuffer, Table
from motelite.schema.tensor import Palette
from motelite.schema.tensors import TensorReader, refuse_fields
from motelite.schema.validation import check_model

_COMPRESSION = "COMPRESSION_METADATA"


def read_model(content: bytes, source: str = "model", limits: Limits = DEFAULT_LIMITS) -> Model:
    """Read a model. Any other bytes raise a ModelError or LimitError that starts with `source`."""
    with located(source):
        limits.check("file_bytes", len(content), "the file's size")
        model = _ModelReader(content, limits).read(source)
        check_model(model, limits)
    return model


class _ModelReader:
    def __init__(self, content: bytes, limits: Limits) -> None:
        self._limits = limits
        self._dialect = dialect_of(content)
        self._root = Flatbuffer(content).root()
        self._constants = Constants(self._root.tables(ModelSlot.BUFFERS), limits)
        self._codes = [
            read_operator_code(table, self._dialect)
            for table in self._root.tables(ModelSlot.OPERATOR_CODES)
        ]

    def read(self, source: str) -> Model:
        root = self._root
        subgraphs = root.tables(ModelSlot.SUBGRAPHS)
        for limit, slot in ("operators", SubgraphSlot.OPERATORS), ("tensors", SubgraphSlot.TENSORS):
            count = sum(table.table_count(slot) for table in subgraphs)
            self._limits.check(limit, count, f"the number of {limit}")
        metadata = dict(each("metadata", root.tables(ModelSlot.METADATA), self._metadata))
        palettes: dict[int, dict[int, Palette]] = {}
        if metadata.get(_COMPRESSION):
            from motelite.schema.compression import read_palettes

            with located(_COMPRESSION):
                palettes = read_palettes(metadata[_COMPRESSION], subgraphs)
        graphs = each(
            "subgraph",
            range(len(subgraphs)),
            lambda number: self._subgraph(subgraphs[number], palettes.get(number, {})),
        )
        signatures = each("signature", root.tables(ModelSlot.SIGNATURES), _signature)
        return Model(
            source=source,
            content=root.file.content,
            subgraphs=each("subgraph", graphs, lambda graph: with_regions(graph, graphs)),
            signatures=_without_stale(signatures, graphs),
            metadata=metadata,
            description=root.text(ModelSlot.DESCRIPTION),
            dialect=self._dialect.name,
        )

    def _subgraph(self, table: Table, palettes: Mapping[int, Palette]) -> Subgraph:
        refuse_fields(table, self._dialect.refused_subgraph_fields)
        operators = each(
            "op",
            table.tables(SubgraphSlot.OPERATORS),
            lambda operator: read_operator(operator, self._codes, self._dialect),
        )
        inputs = table.integers(SubgraphSlot.INPUTS)
        computed = frozenset(inputs).union(*(operator.outputs for operator in operators))
        tensors = table.tables(SubgraphSlot.TENSORS)
        reader = TensorReader(
            tensors, computed, palettes, self._constants, self._dialect, self._limits
        )
        return Subgraph(
            name=table.text(SubgraphSlot.NAME),
            tensors=each("tensor", range(len(tensors)), reader.read),
            operators=operators,
            inputs=inputs,
            outputs=table.integers(SubgraphSlot.OUTPUTS),
        )

    def _metadata(self, table: Table) -> tuple[str, bytes]:
        data = self._constants.data(table.scalar(MetadataSlot.BUFFER, "I"))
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
