"""What a Model promises to the code that runs it, checked once when it is read.

Whatever depends on an op's meaning, such as its operand count, is left to its Kernel.
"""

import math
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from motelite.schema.errors import ModelError, each, located
from motelite.schema.limits import Limits
from motelite.schema.model import OMITTED, Operator, Subgraph
from motelite.schema.tensor import DTYPES, Quantization, TensorSpec

_TAKE_SCRATCH = ("ethos-u", "Neutron")  # NPU code may list unwritten memory among its inputs.
_INTEGER_RANGES = {
    **{f"int{bits}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (2, 4, 8, 16, 32, 64)},
    **{f"uint{bits}": range(2**bits) for bits in (4, 8, 16, 32, 64)},
}


def check_index(index: int, count: int, what: str) -> None:
    if not 0 <= index < count:
        raise ModelError(f"{what} {index} does not exist: there are {count}")


def check_subgraphs(graphs: Sequence[Subgraph], limits: Limits) -> None:
    """Check each subgraph, and then their calls of each other."""
    if not graphs:
        raise ModelError("the model has no subgraphs")
    each("subgraph", graphs, lambda graph: _check_subgraph(graph, len(graphs)))
    callees = {
        index: [callee for operator in graph.operators for callee in operator.subgraphs]
        for index, graph in enumerate(graphs)
    }
    try:
        callees_first = list(TopologicalSorter(callees).static_order())
    except CycleError as error:
        raise ModelError(f"subgraph {error.args[1][0]} is recursive: it calls itself") from None
    depth: dict[int, int] = {}
    size: dict[int, int] = {}  # A few subgraphs that each call the next twice hide a huge graph.
    for index in callees_first:
        depth[index] = max((depth[callee] + 1 for callee in callees[index]), default=0)
        size[index] = len(graphs[index].operators) + sum(size[callee] for callee in callees[index])
        limits.check("subgraph_depth", depth[index], f"the nesting below subgraph {index}")
        limits.check("operators", size[index], f"the number of ops that subgraph {index} reaches")


def _check_subgraph(graph: Subgraph, subgraph_count: int) -> None:
    """Follow the ops in execution order: each tensor is written once, before it is read."""
    written, operands, intermediates = set[int](), set[int](), set[int]()

    def operand(index: int) -> TensorSpec:
        check_index(index, len(graph.tensors), "tensor")
        operands.add(index)
        return graph.tensors[index]

    def refuse(index: int, cause: str) -> None:
        raise ModelError(f"tensor {index}, {graph.tensors[index]}, {cause}")

    def read(index: int) -> None:
        tensor = operand(index)
        # A constant of a type that we cannot hold has no value either. Its reader is refused later.
        has_value = tensor.value is not None or tensor.is_variable or tensor.type not in DTYPES
        if not has_value and index not in written:
            refuse(index, "is read before it is written")

    def write(index: int) -> None:
        if operand(index).value is not None:
            refuse(index, "is a constant, so it cannot be written")
        if index in written:
            refuse(index, "is written twice")
        written.add(index)

    def run(operator: Operator) -> None:
        use = operand if operator.name.startswith(_TAKE_SCRATCH) else read
        inputs = dict.fromkeys(index for index in operator.inputs if index != OMITTED)
        for index in inputs:
            use(index)
        for index in operator.intermediates:
            check_index(index, len(graph.tensors), "tensor")
            intermediates.add(index)
        for index in operator.outputs:
            # A custom op, such as CIRCULAR_BUFFER, may keep its memory in an output.
            may_keep = operator.is_custom and index not in inputs
            if operand(index).is_variable and not may_keep:
                refuse(index, "is a variable, so it cannot be this op's output")
            write(index)
        for callee in operator.subgraphs:
            check_index(callee, subgraph_count, "subgraph")

    each("input", graph.inputs, write)
    each("op", graph.operators, run)
    each("output", graph.outputs, read)
    for index, tensor in enumerate(graph.tensors):
        if (quantization := tensor.quantization) is None:
            continue
        with located(f"tensor {index}, {tensor}"):
            axis, count = quantization.axis, quantization.scales.size
            matches = 0 <= axis < tensor.rank and tensor.shape[axis] == count
            if quantization.per_channel and not (quantization.block_size or matches):
                raise ModelError(f"its {count} scales do not match its axis {axis}")
            # Converters leave any numbers on tensors that nothing uses.
            if index in operands or index in intermediates:
                _check_ranges(quantization, tensor, index in operands)


def _check_ranges(quantization: Quantization, tensor: TensorSpec, is_operand: bool) -> None:
    # Only a scale that nothing divides by may be zero: a dead channel of weights, or an LSTM's
    # spare intermediate. Some block formats keep a sign in the scale.
    may_be_zero = not is_operand or (tensor.value is not None and quantization.per_channel)
    for scale in quantization.extremes[:2] if quantization.scales.size else ():
        in_range = scale > 0 or (scale == 0 and may_be_zero) or quantization.block_size
        if not (in_range and math.isfinite(scale)):
            raise ModelError(f"its scale {np.float32(scale)!s} is not a positive, finite number")
    allowed = _INTEGER_RANGES.get(tensor.type)
    for zero_point in quantization.extremes[2:]:
        if allowed is not None and zero_point not in allowed:
            raise ModelError(f"its zero point {zero_point} is outside the range of {tensor.type}")
