"""What stands at the two ends of a model, past the ops that only move or convert values."""

from typing import NamedTuple

from motelite.interpreter.network import Network, entry_of, model_of
from motelite.interpreter.values import is_quantized
from motelite.schema.model import Operator
from motelite.schema.tensor import TensorSpec

RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
MOVES = (*RESHAPES, "TRANSPOSE")
CONVERSIONS = ("QUANTIZE", "DEQUANTIZE")
_CHANNELS = (1, 3, 4)


class PictureSize(NamedTuple):
    height: int
    width: int
    channels_first: bool


def picture_size(network: Network) -> PictureSize | None:
    """That of the first input that is plainly a picture."""
    for shape in (spec.shape for spec in network.inputs if spec.rank == 4):
        if shape[3] in _CHANNELS and min(shape[1:3]) > 1:
            return PictureSize(shape[1], shape[2], channels_first=False)
        if shape[1] in _CHANNELS and min(shape[2:]) > 1:
            return PictureSize(shape[2], shape[3], channels_first=True)
    return None


def first_quantized(network: Network, position: int) -> TensorSpec | None:
    """The tensor that QUANTIZE makes of a float input, if nothing else uses the input's values."""
    entry = entry_of(network)
    graph = model_of(network).subgraphs[entry.subgraph]
    copies, quantized = {entry.input_tensors[position]}, []
    for op in graph.operators:
        if copies.isdisjoint(op.inputs) or op.name == "SHAPE":
            continue
        if op.name in MOVES:
            copies.update(op.outputs)
        elif op.name == "QUANTIZE":
            quantized += [graph.tensors[tensor] for tensor in op.outputs]
        else:
            return None
    scales = quantized[0].quantization if quantized else None
    if scales is None or scales.per_channel or not is_quantized(quantized[0]):
        return None
    return quantized[0] if all(scales.same_as(each.quantization) for each in quantized) else None


def last_computation(network: Network, position: int) -> Operator | None:
    """The op that works out an output's values, or None if they are an input's or a constant's."""
    graph = model_of(network).subgraphs[entry_of(network).subgraph]
    tensor = graph.outputs[position]
    for op in reversed(graph.operators):
        if tensor in op.outputs:
            if op.name not in (*MOVES, *CONVERSIONS, "CAST"):
                return op
            tensor = op.inputs[0]
    return None
