"""Mutations of a model's parts. Most leave a well-formed file, so that kernels get to see them."""

import contextlib
import copy
import math
import struct
import warnings

import numpy as np
from flatbuffers.builder import OffsetArithmeticError

from tests.fuzz import corpus, values
from tests.support.builder import OPCODES, TYPE_CODES, Graph, Tensor, build

_TYPES = (*TYPE_CODES, *("int8", "uint8", "int16", "int32", "int64", "float32") * 5)
_MOST_VALUES = 1 << 18  # in a constant that is grown
# How the builder says that the format cannot hold a value.
_UNWRITABLE = (
    RuntimeError,  # A FlexBuffer map gives this for an integer beyond 64 bits.
    TypeError,
    ValueError,
    OverflowError,
    AttributeError,
    struct.error,
    OffsetArithmeticError,
)


def edited(chance, model):
    """The bytes of `model` after a few edits."""
    while True:
        graphs = corpus.graphs_of(model)
        with contextlib.suppress(*_UNWRITABLE), warnings.catch_warnings(action="ignore"):
            for _ in range(chance.choice((1, 1, 1, 2, 2, 3, 5))):
                number = chance.randrange(len(graphs))
                if (graph := graphs[number]).ops and graph.tensors:
                    chance.choice(_EDITS)(chance, graph)
                    graphs[number] = Graph(graph.ops, graph.inputs, graph.outputs)
            return build(*graphs, circle=model.dialect == "circle")


def _reshape(tensor, shape):
    """Constants and per-channel scales follow the new shape."""
    tensor.shape, tensor.shape_signature = tuple(shape), None
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > _MOST_VALUES:
        return
    if tensor.value is not None:
        tensor.value = np.resize(tensor.value, shape)
    if np.size(tensor.scale) > 1 and not tensor.block_size and tensor.axis < len(shape):
        _spread_scales(tensor)


def _spread_scales(tensor):
    channels = min(tensor.shape[tensor.axis], _MOST_VALUES)
    tensor.scale = np.resize(tensor.scale, channels)
    tensor.zero_point = np.resize(tensor.zero_point, channels)


def _changed_list(chance, items, new):
    """`new(old)` gives a replacement for an item."""
    items, at = list(items), chance.randint(0, max(len(items) - 1, 0))
    old = items[at] if items else 1
    changes = ([new(old)], [new(old)], [new(old)], [], [old, new(old)], [1, old])
    items[at : at + 1] = chance.choice(changes)
    return items


def _one_shape(chance, graph):
    tensor = chance.choice(graph.tensors)
    changed = _changed_list(chance, tensor.shape, lambda old: abs(values.integer(chance, old)))
    _reshape(tensor, () if chance.random() < 0.1 else changed)


def _one_extent_everywhere(chance, graph):
    """Operands still fit each other afterwards."""
    old = chance.choice(chance.choice(graph.tensors).shape or (1,))
    new = chance.choice((0, 1, abs(values.integer(chance, old)), abs(values.integer(chance, old))))
    for tensor in graph.tensors:
        _reshape(tensor, [new if extent == old else extent for extent in tensor.shape])


def _retype(chance, graph):
    chosen, new = chance.choice(graph.tensors), chance.choice(_TYPES)
    alike = [tensor for tensor in graph.tensors if tensor.type == chosen.type]
    for tensor in chance.choice(([chosen], alike, alike)):
        tensor.type = new
        if tensor.scale is not None or new in ("int8", "uint8", "int16"):
            tensor.scale, tensor.zero_point = 0.05 if tensor.scale is None else tensor.scale, 0


def _quantized(chance, graph):
    tensor = chance.choice([t for t in graph.tensors if t.scale is not None] or graph.tensors)
    tensor.scale = np.array(1 if tensor.scale is None else tensor.scale, np.float32, ndmin=1)
    return tensor


def _scale(chance, graph):
    tensor = _quantized(chance, graph)
    old = tensor.scale.copy()
    tensor.scale.flat[chance.choice((0, slice(None)))] = values.real(chance, float(old.max()))
    if chance.random() < 0.3:  # many ops want equal scales
        for other in graph.tensors:
            other.scale = tensor.scale if np.array_equal(other.scale, old) else other.scale


def _zero_point(chance, graph):
    _quantized(chance, graph).zero_point = values.integer(chance)


def _kind_of_quantization(chance, graph):
    tensor = _quantized(chance, graph)
    if chance.random() < 0.4 or not tensor.shape:
        tensor.scale, tensor.block_size = None, 0
    elif chance.random() < 0.8:
        tensor.axis, tensor.block_size = chance.randrange(len(tensor.shape)), 0
        _spread_scales(tensor)
    else:
        tensor.block_size, tensor.zero_point = chance.choice((1, 2, tensor.shape[-1])), 0
        blocks = math.prod(tensor.shape) // max(tensor.block_size, 1)
        tensor.scale = np.resize(tensor.scale, min(blocks, _MOST_VALUES))


def _block_shape(chance, graph):
    tensor = _quantized(chance, graph)
    steps = [chance.choice((1, 2, 3, extent, values.integer(chance, 2))) for extent in tensor.shape]
    blocks = math.prod(-(-n // max(step, 1)) for n, step in zip(tensor.shape, steps, strict=True))
    tensor.scale = np.resize(tensor.scale, min(max(blocks, 0), _MOST_VALUES))
    tensor.block_shape = chance.choice((steps, steps, steps, steps[1:]))
    tensor.zero_point = chance.choice((0, np.ones(tensor.scale.shape, int)))


def _palette(chance, graph):
    """Compress a constant, or else any tensor, in the way that the metadata names."""
    tensor = chance.choice([t for t in graph.tensors if t.value is not None] or graph.tensors)
    bits, entries = chance.choice((1, 2, 4, 7, 0, 8)), chance.choice((128, 128, 3, 0))
    old = np.ones(1) if tensor.value is None else tensor.value
    tensor.palette = bits, np.resize(old, entries * np.size(tensor.scale))
    tensor.value = np.arange(min(old.size, _MOST_VALUES)).reshape(old.shape) % 2**bits


def _newer_field(chance, graph):
    name = chance.choice(("int2_fp32_int4_e8m0_drq", "cint2_fp32_int4_e8m0_drq", "other", 3))
    spec = {"spec": name, "act_dilation": chance.choice((values.real(chance, 1.0), "1", None))}
    field = chance.choice(({"quant_spec": spec}, {f"slot_{chance.randrange(3, 40)}": 1}))
    if (op := chance.choice(graph.ops)).name in OPCODES and chance.random() < 0.7:
        op.options = (op.options if isinstance(op.options, dict) else {}) | field
    else:
        _quantized(chance, graph).extra = field


def _constant_value(chance, graph):
    constants = [t for t in graph.tensors if t.value is not None and t.value.size]
    if not constants:
        _make_constant(chance, graph)
        return
    tensor = min(chance.choices(constants, k=2), key=lambda each: each.value.size)
    tensor.value, at = tensor.value.copy(), chance.randrange(tensor.value.size)
    new = values.element(chance, tensor.value.dtype, tensor.value.item(at))
    tensor.value.flat[chance.choice((at, at, slice(None)))] = new


def _make_constant(chance, graph):
    """An op with only constant inputs runs while the model loads."""
    rng = np.random.RandomState(chance.getrandbits(32))
    for tensor in chance.choice((graph.inputs[:], graph.inputs[-1:])):
        if math.prod(tensor.shape) <= _MOST_VALUES:
            tensor.value = values.array(rng, tensor.type, tensor.shape)
            graph.inputs.remove(tensor)


def _change_role(chance, graph):
    """Between input, constant and variable."""
    tensor = chance.choice(graph.tensors)
    tensor.is_variable = not tensor.is_variable and chance.random() < 0.3
    was_given = tensor.value is not None or not tensor.is_variable
    written = [each for op in graph.ops for each in op.outputs] + graph.inputs
    tensor.value = None
    if was_given and tensor not in written:
        graph.inputs.append(tensor)


def _option_value(chance, name, old):
    if isinstance(old, bool):
        return not old
    if isinstance(old, float):
        return values.real(chance, old or 1.0)
    if isinstance(old, tuple | list):
        return _changed_list(chance, old, lambda item: _option_value(chance, name, item))
    if isinstance(old, dict):
        return {key: chance.choice((item, values.real(chance, 1.0))) for key, item in old.items()}
    if isinstance(old, str):
        return chance.choice(_TYPES) if old in TYPE_CODES else chance.randrange(6)
    if "subgraph" in name:
        return chance.randint(-1, 4)
    return values.integer(chance, old if isinstance(old, int) else 0)


def _option(chance, graph):
    op = chance.choice(graph.ops)
    if not (isinstance(op.options, dict) and op.options):
        _one_extent_everywhere(chance, graph)
        return
    name = chance.choice(list(op.options))
    op.options[name] = _option_value(chance, name, op.options[name])
    if op.name not in OPCODES and chance.random() < 0.1:  # these may be of any kind
        op.options[name] = chance.choice((None, "text", 1.5, -1, True, [1, 2], {"a": 1}, b"\1"))
    if chance.random() < 0.05:
        del op.options[name]


def _operand(chance, graph):
    op = chance.choice(graph.ops)
    if chance.random() < 0.7:
        others = (None, *graph.inputs, *op.inputs)
        op.inputs = _changed_list(chance, op.inputs, lambda _: chance.choice(others))
        op.inputs = [None if tensor == 1 else tensor for tensor in op.inputs]
        return
    role = chance.choice(("outputs", "outputs", "intermediates"))
    old = getattr(op, role)
    extra = copy.copy(old[-1]) if old else Tensor("int8", (), 0.5)
    setattr(op, role, chance.choice((old[:-1], [*old, extra], old[::-1], [])))
    graph.outputs = [tensor for tensor in graph.outputs if tensor not in old] + op.outputs


def _opcode(chance, graph):
    op = chance.choice(graph.ops)
    if chance.random() < 0.2:
        op.version = values.integer(chance, op.version)
        return
    others = [corpus.pick(chance)[1].main.operators[0] for _ in range(4)]
    other = min(others, key=lambda other: abs(len(other.inputs) - len(op.inputs)))
    op.name, op.options = other.name, corpus.options_of(other)


def _ends(chance, graph):
    """The subgraph's own inputs and outputs."""
    ends = chance.choice((graph.inputs, graph.outputs, graph.outputs))
    tensor = chance.choice(graph.tensors)
    ends[:] = chance.choice((ends[:-1], ends[::-1], [*ends, tensor], [*ends[:-1], tensor]))
    if chance.random() < 0.3:
        tensor.shape_signature = [chance.choice((-1, extent)) for extent in tensor.shape]


_EDITS = (
    *(_one_shape, _one_extent_everywhere, _scale, _constant_value) * 3,
    *(_option,) * 5,
    *(_retype, _retype, _zero_point, _kind_of_quantization),
    *(_block_shape, _palette, _newer_field),
    *(_make_constant, _change_role, _operand, _opcode, _ends),
)
