"""What stands at the two ends of a model, past the ops that only move or convert values."""

from typing import NamedTuple

from motelite.interpreter.network import Network
from motelite.interpreter.values import is_quantized
from motelite.schema.model import Operator
from motelite.schema.tensor import TensorSpec

RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
MOVES = (*RESHAPES, "TRANSPOSE")
CONVERSIONS = ("QUANTIZE", "DEQUANTIZE")
_CHANNELS = (1, 3, 4)


class ImageSize(NamedTuple):
    height: int
    width: int
    channels_first: bool


def image_size(network: Network) -> ImageSize | None:
    """That of the first input that is clearly an image."""
    for shape in (spec.shape for spec in network.inputs if spec.rank == 4):
        if shape[3] in _CHANNELS and min(shape[1:3]) > 1:
            return ImageSize(shape[1], shape[2], channels_first=False)
        if shape[1] in _CHANNELS and min(shape[2:]) > 1:
            return ImageSize(shape[2], shape[3], channels_first=True)
    return None


def is_streaming(network: Network) -> bool:
    """Whether state is meant to last. A sequence LSTM's is not: it is given a whole sequence."""
    names = {op.name for graph in network.model.subgraphs for op in graph.operators}
    takes_sequences = "VAR_HANDLE" not in names and any("_SEQUENCE_" in name for name in names)
    return network.has_state and not takes_sequences


def first_quantized(network: Network, position: int) -> TensorSpec | None:
    """The tensor that QUANTIZE makes of a float input, if nothing else uses the input's values."""
    graph = network.subgraph
    copies, quantized = {network.entry.input_tensors[position]}, []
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
    graph = network.subgraph
    tensor = graph.outputs[position]
    for op in reversed(graph.operators):
        if tensor in op.outputs:
            if op.name not in (*MOVES, *CONVERSIONS, "CAST"):
                return op
            tensor = op.inputs[0]
    return None
