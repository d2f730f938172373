"""Upper estimates of what TFLM keeps in the arena besides activations."""

from collections.abc import Sequence

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.devices import Device
from motelite.interpreter.tools.device.micro_model import (
    ALIGNMENT,
    MicroModel,
    MicroOp,
    arena_bytes,
    resource_variables,
)
from motelite.interpreter.tools.device.struct_sizes import StructSizes
from motelite.schema.tensor import TensorSpec

_REQUESTS_RESERVED = 12  # TFLM keeps room for this many scratch requests of the next op.
# Other kernels may allocate two temporary TfLiteTensors for each operand in Prepare.
_ONE_TEMP_TENSOR = ("FULLY_CONNECTED", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM")


def persistent_bytes(micro: MicroModel, device: Device) -> int:
    """The arena's tail section."""
    sizes, main = device.structs, micro.model.main
    inputs_and_outputs = (main.tensors[tensor] for tensor in main.inputs + main.outputs)
    tensors = sum(sizes.pointer + _tflite_tensor(spec, sizes) for spec in inputs_and_outputs)
    return _tail_before_planning(micro, device) + tensors + 2 * ALIGNMENT


def loading_bytes(micro: MicroModel, device: Device, buffer_count: int) -> int:
    """The most that AllocateTensors holds at once. It borrows the head section."""
    sizes = device.structs
    requests = sum(len(device.scratch_sizes(op)) for op in micro.ops)
    planning = (
        sizes.pointer * len(micro.tensors)
        + sizes.planner_tensor * (micro.tensor_count + requests)
        + sizes.planner_buffer * buffer_count
    )
    # While an op is prepared, the later ones have yet to allocate their persistent buffers.
    preparing = to_come = 0
    for op in reversed(micro.ops):
        operands = sum(_tflite_tensor(spec, sizes) for spec in op.inputs + op.outputs)
        preparing = max(preparing, operands * (1 if op.name in _ONE_TEMP_TENSOR else 2) - to_come)
        to_come += sum(device.persistent_sizes(op))
    borrowed = sizes.scratch_request * (requests + _REQUESTS_RESERVED) + max(planning, preparing)
    return _aligned(borrowed) + _tail_before_planning(micro, device)


def _tail_before_planning(micro: MicroModel, device: Device) -> int:
    sizes = device.structs
    variables = [spec for tensors in micro.tensors for spec in tensors if spec.is_variable]
    resources = resource_variables(micro.ops).values()
    return (
        sizes.allocators
        + sizes.subgraph * len(micro.tensors)
        + sizes.tensor * micro.tensor_count
        + sizes.resource_variable * len(resources)
        + sum(_aligned(arena_bytes(spec)) for spec in (*variables, *resources) if spec)
        + sum(_op_bytes(op, device) for op in micro.ops)
        + sum(_compression_bytes(tensors, sizes) for tensors in micro.tensors)
    )


def _compression_bytes(tensors: Sequence[TensorSpec], sizes: StructSizes) -> int:
    """If a subgraph has compressed constants: a pointer for each tensor, and their structs."""
    count = sum(spec.palette_bits > 0 for spec in tensors)
    return sizes.pointer * (1 + len(tensors) + 4 * count) if count else 0


def _aligned(size: int) -> int:
    return aligned(size, ALIGNMENT)


def _tflite_tensor(spec: TensorSpec, sizes: StructSizes) -> int:
    if spec.quantization is None:
        return sizes.tflite_tensor
    return sizes.tflite_tensor + sizes.quantization + 4 * spec.quantization.scales.size


def _op_bytes(op: MicroOp, device: Device) -> int:
    sizes = device.structs
    return (
        sizes.node
        + sizes.ops.get(op.name, sizes.usual_op)
        + sizes.pointer * len(device.scratch_sizes(op))
        + sum(map(_aligned, device.persistent_sizes(op)))
    )
