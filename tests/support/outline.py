"""The few facts that tests need from a model's bytes, read without motelite."""

import tflite
from flatbuffers.number_types import Int32Flags

from tests.support.builder import OPCODES, Tensor
from tests.support.tables import TYPE_CODES

_TYPE_NAMES = {code: name for name, code in TYPE_CODES.items()}
_OP_NAMES = {code: name for name, code in OPCODES.items()}
_BUILTIN_CODE_SLOT = 10


def _items(table, field):
    return [getattr(table, field)(n) for n in range(getattr(table, f"{field}Length")())]


def _main(model):
    return tflite.Model.GetRootAs(model).Subgraphs(0)


def _described(tensor):
    described = Tensor(_TYPE_NAMES[tensor.Type()], tuple(_items(tensor, "Shape")))
    quantization = tensor.Quantization()
    if quantization and quantization.ScaleLength() == 1:
        described.scale, described.zero_point = quantization.Scale(0), quantization.ZeroPoint(0)
    return described


def input_tensors(model):
    """The type, shape and per-tensor quantization of each input, as Tensors."""
    main = _main(model)
    return [_described(main.Tensors(index)) for index in _items(main, "Inputs")]


def output_count(model):
    return _main(model).OutputsLength()


def layer_indices(model):
    """The index of every array that an op of the main subgraph writes."""
    main = _main(model)
    written = (index for op in _items(main, "Operators") for index in _items(op, "Outputs"))
    return [index for index in written if main.Tensors(index).Type() != TYPE_CODES["resource"]]


def _op_name(opcode):
    if opcode.CustomCode():
        return opcode.CustomCode().decode()
    # BuiltinCode() hides the newer field, which is the only one that some files set.
    code = opcode._tab.GetSlot(_BUILTIN_CODE_SLOT, 0, Int32Flags)
    return _OP_NAMES[code or opcode.DeprecatedBuiltinCode()]


def op_names(model):
    """The names of the ops that any subgraph uses."""
    root = tflite.Model.GetRootAs(model)
    ops = (op for subgraph in _items(root, "Subgraphs") for op in _items(subgraph, "Operators"))
    return {_op_name(root.OperatorCodes(op.OpcodeIndex())) for op in ops}


def contents(model):
    """Its ops' names, tensors and constants. The file's own bytes vary with `flatbuffers`."""
    root = tflite.Model.GetRootAs(model)
    yield repr(sorted(op_names(model))).encode()
    for subgraph in _items(root, "Subgraphs"):
        for tensor in _items(subgraph, "Tensors"):
            described = _described(tensor)
            yield repr((described.type, described.shape, described.scale)).encode()
    descriptions = {
        each.Buffer() for each in _items(root, "Metadata") if each.Name() == b"TFLITE_METADATA"
    }
    for index, buffer in enumerate(_items(root, "Buffers")):
        if buffer.DataLength() and index not in descriptions:
            yield buffer.DataAsNumpy().tobytes()
