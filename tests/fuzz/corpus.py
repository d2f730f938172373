"""The models that cases start from, and the way back from their bytes to editable Graphs."""

import contextlib
from collections import defaultdict
from functools import cache

from motelite import MoteliteError
from motelite.schema.model import OMITTED
from motelite.schema.reader import read_model
from tests.golden.case import load_cases, module_names
from tests.support.builder import Graph, Op, Tensor


@cache
def families():
    """Lists of (golden case, its Model), one for each set of ops."""
    by_ops = defaultdict(list)
    for module in module_names():
        for case in load_cases(module).values():
            with contextlib.suppress(MoteliteError):
                model = read_model(case.model)
                by_ops[frozenset(op.name for op in model.main.operators)].append((case, model))
    return list(by_ops.values())


@cache
def _golden():
    return [each for family in families() for each in family]


def pick(chance):
    """Half the time every op is as likely, and half the time those with many forms are likelier."""
    return chance.choice(chance.choice(families()) if chance.random() < 0.5 else _golden())


def graphs_of(model):
    return [_graph(subgraph) for subgraph in model.subgraphs]


def _graph(subgraph):
    tensors = [_tensor(spec) for spec in subgraph.tensors]

    def chosen(indices):
        return [None if index == OMITTED else tensors[index] for index in indices]

    ops = [
        Op(
            op.name,
            chosen(op.inputs),
            chosen(op.outputs),
            options_of(op),
            chosen(op.intermediates),
            op.version,
        )
        for op in subgraph.operators
    ]
    return Graph(ops, chosen(subgraph.inputs), chosen(subgraph.outputs))


def options_of(op):
    stored = {name: value for name, value in op.options.items() if name != "region"}
    return stored or op.custom_data or None


def _tensor(spec):
    tensor = Tensor(spec.type, spec.shape, value=spec.value, is_variable=spec.is_variable)
    tensor.shape_signature = spec.shape_signature
    if quantization := spec.quantization:
        tensor.scale, tensor.zero_point = quantization.scales, quantization.zero_points
        tensor.axis, tensor.block_size = quantization.axis, quantization.block_size
        if quantization.block_shape:  # as the reader has cut them
            tensor.block_shape = (*(1 for _ in spec.shape[1:]), quantization.block_size)
        if tensor.block_size and not quantization.zero_points.any():
            tensor.zero_point = 0
    return tensor
