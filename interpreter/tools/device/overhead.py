"""Upper estimates of what TFLM keeps in the arena besides activations."""

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.devices import Device
from motelite.interpreter.tools.device.micro_model import (
    ALIGNMENT,
    MicroModel,
    arena_bytes,
    resource_variables,
)
from motelite.interpreter.tools.device.struct_sizes import StructSizes
from motelite.schema.tensor import TensorSpec

_REQUESTS_RESERVED = 12  # TFLM keeps room for this many scratch requests of the next op.
_PLANNER_BUFFER_BYTES = 40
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
        + sizes.planner_tensor * (sum(map(len, micro.tensors)) + requests)
        + _PLANNER_BUFFER_BYTES * buffer_count
    )
    # While an op is prepared, the later ones have yet to allocate their persistent buffers.
    preparing = to_come = 0
    for op in reversed(micro.ops):
        operands = sum(_tflite_tensor(spec, sizes) for spec in op.inputs + op.outputs)
        preparing = max(preparing, operands * (1 if op.name in _ONE_TEMP_TENSOR else 2) - to_come)
        to_come += sum(device.persistent_sizes(op))
    borrowed = sizes.scratch_request * (requests + _REQUESTS_RESERVED) + max(planning, preparing)
    return aligned(borrowed, ALIGNMENT) + _tail_before_planning(micro, device)


def _tail_before_planning(micro: MicroModel, device: Device) -> int:
    sizes = device.structs
    resources = resource_variables(micro.ops).values()
    buffers = [arena_bytes(spec) for spec in resources if spec]
    total = sizes.allocators + sizes.resource_variable * len(resources)
    for tensors in micro.tensors:
        buffers += (arena_bytes(spec) for spec in tensors if spec.is_variable)
        total += sizes.subgraph + sizes.tensor * len(tensors)
        if compressed := sum(spec.palette_bits > 0 for spec in tensors):
            # Every tensor then has a pointer, and each compressed one a struct.
            total += sizes.pointer * (1 + len(tensors) + 4 * compressed)
    for op in micro.ops:
        buffers += device.persistent_sizes(op)
        total += sizes.node + sizes.ops.get(op.name, sizes.usual_op)
        total += sizes.pointer * len(device.scratch_sizes(op))
    return total + sum(aligned(size, ALIGNMENT) for size in buffers)


def _tflite_tensor(spec: TensorSpec, sizes: StructSizes) -> int:
    if spec.quantization is None:
        return sizes.tflite_tensor
    return sizes.tflite_tensor + sizes.quantization + 4 * spec.quantization.scales.size
