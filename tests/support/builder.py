"""Builds .tflite and .circle files in memory.

One op. None is an omitted input; inputs that are neither constant nor variable are the model's:

    model = one_op(
        "FULLY_CONNECTED",
        [Tensor("int8", (1, 4), 0.5, -3), constant(np.ones((2, 4), np.int8), 0.01), None],
        [Tensor("int8", (1, 2), 0.25, 7)],
        {"fused_activation_function": "RELU6"},
    )

Several ops are joined by sharing Tensor objects. Options name a subgraph by its position:

    x, y, z = (Tensor("float32", (3,)) for _ in range(3))
    model = build(Graph([Op("ABS", [x], [y]), Op("ADD", [x, y], [z], {})]), *other_graphs)
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import flatbuffers
import numpy as np
import tflite
from flatbuffers import flexbuffers

from tests.support.tables import TYPE_CODES, members, write_offsets, write_options, write_table

CIRCLE_OPCODES = {"INSTANCE_NORM": -2, "RMS_NORM": -6}
OPCODES = members(tflite.BuiltinOperator) | {"STABLEHLO_CASE": 209} | CIRCLE_OPCODES
PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_BLOCKWISE_QUANTIZATION = 2  # its place in the QuantizationDetails union


@dataclass(eq=False)
class Sparsity:
    """How a constant is compressed. The tensor's `value` then holds only the stored entries.

    `dimensions` has, in traversal order, a size for each dense dimension and a pair (segments,
    indices) for each sparse one. Those are stored as int32 unless they are uint8 or uint16 arrays.
    """

    traversal_order: Sequence[int]
    dimensions: Sequence[Any]
    block_map: Sequence[int] | None = None


@dataclass(eq=False)
class Tensor:
    """`type` is a lower-case schema name: "int8", "float32", "bool", "int4", "resource"...

    No `scale` means no quantization. A sequence of scales is per channel along `axis`, and one
    zero point is repeated for each. With `block_size`, `scale` is an array that becomes a float16
    tensor of its own, as do zero points (int32) if they are an array. `block_shape` goes with it.
    `extra` has more fields for the table that holds the scales or names them.
    A `value` makes it a constant: an array, which is cast to `type` (int4 and int2 are packed),
    or raw bytes. `shape=None` leaves the shape out of the file.
    With a `palette`, (bits, values), `value` holds indices into it: TFLM's compression by metadata.
    """

    type: str
    shape: Sequence[int] | None = ()
    scale: Any = None
    zero_point: Any = 0
    _: KW_ONLY
    axis: int = 0
    value: Any = None
    name: str | None = None
    is_variable: bool = False
    shape_signature: Sequence[int] | None = None
    sparsity: Sparsity | None = None
    block_size: int = 0
    block_shape: Sequence[int] | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    palette: tuple[int, Any] | None = None


def constant(value, scale=None, zero_point=0, *, type=None, **fields):
    """A constant in the shape and type of `value`. Python numbers become int32 or float32."""
    array = np.asarray(value)
    if type is None and not isinstance(value, np.ndarray | np.generic):
        type = {"i": "int32", "f": "float32"}.get(array.dtype.kind)
    return Tensor(type or array.dtype.name, array.shape, scale, zero_point, value=array, **fields)


@dataclass(eq=False)
class Op:
    """`name` is a builtin's ("CONV_2D"), INSTANCE_NORM or RMS_NORM; any other is a custom op.

    `options` has the schema's field names, with enums and types by name: {"padding": "SAME",
    "out_type": "int32", "new_shape": [2, 3]}. {} writes a table of defaults (in which strides are
    0), and None writes no table. A custom op takes a dict, stored as a FlexBuffer, or raw bytes.
    """

    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Mapping[str, Any] | bytes | None = None
    intermediates: Sequence[Tensor] = ()
    version: int = 1


class Graph:
    """A subgraph. By default its inputs are the tensors that nothing fills, and its outputs are
    the results that no op reads, both in order of first use. `tensors` lists them all by index.
    """

    def __init__(self, ops, inputs=None, outputs=None, name=None):
        read = _unique(tensor for op in ops for tensor in op.inputs)
        written = _unique(tensor for op in ops for tensor in op.outputs)
        if inputs is None:
            fed = (tensor for tensor in read if tensor.value is None and not tensor.is_variable)
            inputs = [tensor for tensor in fed if tensor not in written]
        if outputs is None:
            outputs = [tensor for tensor in written if tensor not in read]
        self.ops, self.inputs, self.outputs, self.name = ops, inputs, outputs, name
        used = [tensor for op in ops for tensor in (*op.inputs, *op.outputs, *op.intermediates)]
        self.tensors = _unique([*used, *inputs, *outputs])

    def indices(self, tensors):
        return _int32s([-1 if tensor is None else self.tensors.index(tensor) for tensor in tensors])


@dataclass(eq=False)
class Signature:
    """`inputs` and `outputs` map names to Tensors of the graph at position `subgraph`."""

    key: str
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    subgraph: int = 0


def one_op(name, inputs, outputs, options=None, intermediates=(), version=1):
    """The bytes of a model with a single Op."""
    return build(Graph([Op(name, inputs, outputs, options, intermediates, version)]))


def build(*graphs, signatures=(), metadata=None, description=None, circle=False):
    """The bytes of a model whose main subgraph is the first. `metadata` maps names to bytes.

    The file is a .circle if `circle` is set or if it uses one of that format's own ops.
    """
    writer = _Writer()
    subgraphs = [writer.subgraph(graph) for graph in graphs]
    metadata = dict(metadata or {})
    if any(tensor.palette for graph in graphs for tensor in graph.tensors):
        metadata.setdefault("COMPRESSION_METADATA", writer.compression_metadata(graphs))
    entries = [
        writer.table("Metadata", name=name, buffer=writer.buffer(content))
        for name, content in metadata.items()
    ]
    signature_defs = [writer.signature(each, graphs[each.subgraph]) for each in signatures]
    root = writer.table(
        "Model",
        version=3,
        description=description,
        subgraphs=writer.vector(subgraphs),
        operator_codes=writer.vector([writer.opcode(*opcode) for opcode in writer.opcodes]),
        buffers=writer.vector(writer.buffers),
        metadata=writer.vector(entries),
        signature_defs=writer.vector(signature_defs),
    )
    circle = circle or any(name in CIRCLE_OPCODES for name, _ in writer.opcodes)
    writer.builder.Finish(root, b"CIR0" if circle else b"TFL3")
    return bytes(writer.builder.Output())


def _unique(tensors):
    return [tensor for tensor in dict.fromkeys(tensors) if tensor is not None]


def _int32s(values):
    return None if values is None else np.array(values, np.int32)


def packed_indices(indices, bits):
    """As TFLM's compression stores them: the highest bit first."""
    spelled = "".join(f"{int(index):0{bits}b}" for index in np.ravel(indices))
    return np.packbits([digit == "1" for digit in spelled]).tobytes() if spelled else b""


def _stored_bytes(tensor):
    if isinstance(tensor.value, bytes):
        return tensor.value
    if tensor.palette:
        return packed_indices(tensor.value, tensor.palette[0])
    if tensor.type not in PACKED_BITS:
        return np.asarray(tensor.value).astype(tensor.type).tobytes()
    values = np.asarray(tensor.value).astype(np.uint8).reshape(-1, 1)
    bits = np.unpackbits(values, axis=1, count=PACKED_BITS[tensor.type], bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes()


class _Writer:
    """Each method writes one table of the schema and returns its offset."""

    def __init__(self):
        self.builder = flatbuffers.Builder()
        self.buffers = [self.table("Buffer")]
        self.opcodes = {}

    def table(self, table, /, **fields):
        return write_table(self.builder, table, **fields)

    def vector(self, offsets):
        return write_offsets(self.builder, offsets)

    def buffer(self, content):
        """Returns the index of the buffer, by which other tables name it."""
        self.buffers.append(self.table("Buffer", data=content))
        return len(self.buffers) - 1

    def compression_metadata(self, graphs):
        """A flatbuffer of its own, which names buffers of the model's."""
        inner = flatbuffers.Builder()

        def entry(index, tensor):
            bits, values = tensor.palette
            buffer = self.buffer(np.asarray(values, tensor.type).tobytes())
            fields = {"tensor": index, "value_buffer": buffer, "index_bitwidth": bits}
            return write_table(inner, "LutTensor", **fields)

        def subgraph(graph):
            entries = [entry(*each) for each in enumerate(graph.tensors) if each[1].palette]
            listed = write_offsets(inner, entries)
            return write_table(inner, "CompressedSubgraph", lut_tensors=listed)

        subgraphs = write_offsets(inner, [subgraph(graph) for graph in graphs])
        inner.Finish(write_table(inner, "CompressionMetadata", subgraphs=subgraphs))
        return bytes(inner.Output())

    def opcode(self, name, version):
        code = OPCODES.get(name, OPCODES["CUSTOM"])
        return self.table(
            "OperatorCode",
            builtin_code=code,
            deprecated_builtin_code=min(code, OPCODES["PLACEHOLDER_FOR_GREATER_OP_CODES"]),
            custom_code=None if name in OPCODES else name,
            version=version,
        )

    def subgraph(self, graph):
        tensors = list(graph.tensors)
        # Blockwise quantization appends to `tensors`, and the loop goes on to write those too.
        written = [self.tensor(tensor, tensors) for tensor in tensors]
        return self.table(
            "SubGraph",
            name=graph.name,
            tensors=self.vector(written),
            operators=self.vector([self.operator(op, graph) for op in graph.ops]),
            inputs=graph.indices(graph.inputs),
            outputs=graph.indices(graph.outputs),
        )

    def operator(self, op, graph):
        if op.options is None:
            options = {}
        elif op.name in OPCODES:
            options = write_options(self.builder, op.name, op.options)
        elif isinstance(op.options, bytes):
            options = {"custom_options": op.options}
        else:
            options = {"custom_options": bytes(flexbuffers.Dumps(op.options))}
        return self.table(
            "Operator",
            opcode_index=self.opcodes.setdefault((op.name, op.version), len(self.opcodes)),
            inputs=graph.indices(op.inputs),
            outputs=graph.indices(op.outputs),
            intermediates=graph.indices(op.intermediates) if op.intermediates else None,
            **options,
        )

    def tensor(self, tensor, tensors):
        return self.table(
            "Tensor",
            type=TYPE_CODES[tensor.type],
            shape=_int32s(tensor.shape),
            shape_signature=_int32s(tensor.shape_signature),
            name=tensor.name,
            is_variable=tensor.is_variable,
            buffer=0 if tensor.value is None else self.buffer(_stored_bytes(tensor)),
            quantization=None if tensor.scale is None else self.quantization(tensor, tensors),
            sparsity=tensor.sparsity and self.sparsity(tensor.sparsity),
        )

    def quantization(self, tensor, tensors):
        if tensor.block_size or tensor.block_shape:
            details = self.blockwise(tensor, tensors)
            fields = {"details_type": _BLOCKWISE_QUANTIZATION, "details": details}
        else:
            scales = np.array(tensor.scale, np.float32).ravel()
            zero_points = np.array(tensor.zero_point, np.int64)
            if zero_points.ndim == 0:
                zero_points = np.full(scales.shape, zero_points)
            fields = {"scale": scales, "zero_point": zero_points, **tensor.extra}
        return self.table("QuantizationParameters", quantized_dimension=tensor.axis, **fields)

    def blockwise(self, tensor, tensors):
        scales, zero_points = len(tensors), -1
        tensors.append(constant(tensor.scale, type="float16"))
        if np.ndim(tensor.zero_point):
            zero_points = len(tensors)
            tensors.append(constant(tensor.zero_point, type="int32"))
        return self.table(
            "BlockwiseQuantization",
            scales=scales,
            zero_points=zero_points,
            block_size=tensor.block_size,
            block_shape=_int32s(tensor.block_shape),
            **tensor.extra,
        )

    def sparsity(self, sparsity):
        return self.table(
            "SparsityParameters",
            traversal_order=_int32s(sparsity.traversal_order),
            block_map=_int32s(sparsity.block_map),
            dim_metadata=self.vector([self.dimension(each) for each in sparsity.dimensions]),
        )

    def dimension(self, dimension):
        if isinstance(dimension, int | np.integer):
            return self.table("DimensionMetadata", dense_size=dimension)
        fields = {}
        for name, values in zip(("array_segments", "array_indices"), dimension, strict=True):
            array = np.asarray(values)
            if array.dtype not in (np.uint8, np.uint16):
                array = _int32s(array)
            table = f"{array.dtype.name.capitalize()}Vector"
            fields[name] = self.table(table, values=array)
            fields[f"{name}_type"] = getattr(tflite.SparseIndexVector, table)
        return self.table("DimensionMetadata", format=tflite.DimensionType.SPARSE_CSR, **fields)

    def signature(self, signature, graph):
        def tensor_map(tensors):
            pairs = zip(tensors, graph.indices(tensors.values()), strict=True)
            return self.vector(
                [self.table("TensorMap", name=name, tensor_index=index) for name, index in pairs]
            )

        return self.table(
            "SignatureDef",
            signature_key=signature.key,
            subgraph_index=signature.subgraph,
            inputs=tensor_map(signature.inputs),
            outputs=tensor_map(signature.outputs),
        )
