"""TFLM_DECODE and DENSIFY, which expand compressed and sparse constants."""

from functools import partial

import numpy as np

from motelite.kernels.common.checks import require, require_type, value_of
from motelite.kernels.common.cost import STEP_COST, VALUE_COST
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.compression import expand
from motelite.schema.errors import ModelError, OpError
from motelite.schema.tensor import Array, TensorSpec

# Byte offsets of the header's fields, and the header's size.
_METHOD, _VERSION, _METHOD_VERSION, _WIDTHS, _PALETTE_SIZE, _HEADER = 0, 1, 4, 5, 6, 16
_SYMBOL_WORK = STEP_COST // 10  # Huffman codes are decoded one at a time, in Python.


class Decode(Kernel):
    """Each output has two constant inputs: its encoded bytes, and a header followed by a table.

    A device expands them in every run. Here the op folds away while the model loads.
    """

    types = ("float32", "int8", "int16", "int32", "int64", "bool")

    def configure(self, node: Node) -> list[TensorSpec]:
        require(node.outputs, "has no outputs")
        inputs = node.operands(2 * len(node.outputs))
        for spec in inputs:
            require(spec.value is not None, f"{spec} must be a constant")
        self._decoders = []
        for encoded, ancillary, output in zip(inputs[::2], inputs[1::2], node.outputs, strict=True):
            require_type(node.check_size(output), *self.types)
            stream, raw = (value_of(x).reshape(-1).view(np.uint8) for x in (encoded, ancillary))
            header, table = raw[:_HEADER].tobytes(), raw[_HEADER:]
            require(len(header) == _HEADER, f"{ancillary} is too short for a header")
            method, versions = header[_METHOD], (header[_VERSION], header[_METHOD_VERSION])
            require(method < len(_METHODS), f"{output} is encoded by the unknown method {method}")
            require(versions == (1, 1), f"{ancillary} has the unknown versions {versions}")
            decode = _METHODS[method]
            if decode is _from_palettes and _has_unused_palettes(header, table, output):
                cause = f"{output} has a palette for each channel, but one scale or none"
                remedy = "compress it per tensor, or pass --arithmetic tflm"
                require(node.arithmetic.copies_bugs, f"{cause}; {remedy}")
                node.warn(f"{cause}, so TFLM gives all its channels the first one's palette")
            steps = output.size + 8 * encoded.nbytes
            self.work += steps * (_SYMBOL_WORK if decode is _from_huffman else VALUE_COST)
            self._decoders.append((output, partial(decode, stream, header, table)))
        return list(node.outputs)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        for result, (spec, decode) in zip(outputs, self._decoders, strict=True):
            try:
                result[...] = decode(spec)
            except ModelError as error:
                raise OpError(f"{spec}: {error}") from None


def _values(table: Array, count: int, spec: TensorSpec) -> Array:
    size = count * spec.dtype.itemsize
    require(size <= table.size, f"the table of {spec} has {table.size} bytes, but needs {size}")
    return table[:size] != 0 if spec.type == "bool" else table[:size].view(spec.dtype)


def _has_unused_palettes(header: bytes, table: Array, spec: TensorSpec) -> bool:
    """The header names a channel axis, but TFLM counts the channels by the tensor's scales."""
    channels = sum(spec.shape[header[_WIDTHS] >> 4 :][:1])
    has_many = channels > 1 and table.size == channels * header[_PALETTE_SIZE] * spec.dtype.itemsize
    return has_many and not (spec.quantization and spec.quantization.per_channel)


def _from_palettes(encoded: Array, header: bytes, table: Array, spec: TensorSpec) -> Array:
    quantization = spec.quantization
    channels, axis = (quantization.scales.size, quantization.axis) if quantization else (1, 0)
    entries = header[_PALETTE_SIZE]
    palettes = _values(table, channels * entries, spec).reshape(channels, entries)
    return expand(encoded, header[_WIDTHS] & 7, palettes, spec.shape, axis)


def _from_pruned(encoded: Array, header: bytes, table: Array, spec: TensorSpec) -> Array:
    """One bit for each value: 1 takes the table's next, and 0 is the zero point."""
    require(spec.size <= 8 * encoded.size, f"{spec} has more values than its mask has bits")
    kept = np.unpackbits(encoded, count=spec.size).reshape(spec.shape) != 0
    values = np.zeros(spec.shape, spec.dtype)
    if spec.quantization:
        values[...] = spec.quantization.broadcast(spec.shape)[1]
    values[kept] = _values(table, int(kept.sum()), spec)
    return values


def _from_huffman(encoded: Array, header: bytes, table: Array, spec: TensorSpec) -> Array:
    """The next few bits of the stream pick an entry: a flag, a 4-bit count, and a value.

    A flagged value is a symbol, which uses `count` of those bits. Any other value is the distance
    to a further table, in which the following `count + 1` bits pick.
    """
    entry_bytes = 4 if header[_WIDTHS] & 1 else 2
    require_type(spec, *("int8", "int16")[: entry_bytes // 2])
    entries = table[: table.size - table.size % entry_bytes].view(f"<u{entry_bytes}").tolist()
    stream, value_bits = encoded.tobytes() + bytes(3), 8 * entry_bytes - 5
    symbols, position, end = np.empty(spec.size, np.int32), 0, 8 * encoded.size
    for number in range(spec.size):
        at, width = 0, (header[_WIDTHS] >> 4) + 1
        while True:
            window = int.from_bytes(stream[position // 8 : position // 8 + 3])
            at += window >> (24 - position % 8 - width) & ((1 << width) - 1)
            if position > end or at >= len(entries):
                raise OpError(f"the Huffman code of {spec} leads past its stream or its table")
            flag_and_count, value = divmod(entries[at], 1 << value_bits)
            if flag_and_count >= 16:
                break
            position, at, width = position + width, at + value, flag_and_count + 1
        symbols[number] = value
        position += min(flag_and_count - 16, width)
    require(position <= end, f"the Huffman code of {spec} is cut short")
    return symbols.astype(spec.dtype).reshape(spec.shape)


_METHODS = (_from_palettes, _from_huffman, _from_pruned)  # The header holds an index into these.


class Densify(Kernel):
    """The reader has already expanded the constant, so this op folds away."""

    types = ("float32", "float16", "int8")

    def configure(self, node: Node) -> list[TensorSpec]:
        (sparse,) = node.operands(1)
        self.check_types(sparse, node.output)
        require(sparse.value is not None, f"{sparse} must be a constant")
        return [node.output.with_value(value_of(sparse))]


KERNELS = {"TFLM_DECODE": Decode(), "DENSIFY": Densify()}
