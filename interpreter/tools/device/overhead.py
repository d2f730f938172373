"""Upper estimates of what TFLM keeps in the arena besides activations."""

from collections.abc import Sequence

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.devices import Device
from motelite.interpreter.tools.device.micro_model import ALIGNMENT, MicroModel, arena_bytes
from motelite.interpreter.tools.device.records import RecordSizes
from motelite.interpreter.tools.device.sites import OpSite, resource_variables
from motelite.schema.tensor import TensorSpec

_REQUESTS_RESERVED = 12  # room for the next op's scratch requests
# Other kernels may make two full tensors of each operand while they prepare.
_LOOK_ONCE = ("FULLY_CONNECTED", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM")


def persistent_bytes(micro: MicroModel, device: Device) -> int:
    """What TFLM calls the tail."""
    sizes, main = device.records, micro.model.main
    ports = (main.tensors[tensor] for tensor in main.inputs + main.outputs)
    records = sum(sizes.pointer + _full_tensor(spec, sizes) for spec in ports)
    return _tail_before_planning(micro, device) + records + 2 * ALIGNMENT


def loading_bytes(micro: MicroModel, device: Device, buffer_count: int) -> int:
    """The most that AllocateTensors holds at once. It borrows the room of the activations."""
    sizes = device.records
    requests = sum(len(device.scratch_sizes(site)) for site in micro.sites)
    planning = (
        sizes.pointer * len(micro.tensors)
        + sizes.planner_tensor * (micro.tensor_count + requests)
        + sizes.planner_buffer * buffer_count
    )
    # While an op is prepared, the later ones have yet to make their tables.
    preparing = to_come = 0
    for site in reversed(micro.sites):
        operands = sum(_full_tensor(spec, sizes) for spec in site.inputs + site.outputs)
        preparing = max(preparing, operands * (1 if site.op.name in _LOOK_ONCE else 2) - to_come)
        to_come += sum(device.table_sizes(site))
    borrowed = sizes.scratch_request * (requests + _REQUESTS_RESERVED) + max(planning, preparing)
    return _block(borrowed) + _tail_before_planning(micro, device)


def _tail_before_planning(micro: MicroModel, device: Device) -> int:
    sizes = device.records
    variables = [spec for tensors in micro.tensors for spec in tensors if spec.is_variable]
    resources = resource_variables(micro.sites).values()
    return (
        sizes.allocators
        + sizes.subgraph * len(micro.tensors)
        + sizes.tensor * micro.tensor_count
        + sizes.resource_variable * len(resources)
        + sum(_block(arena_bytes(spec)) for spec in (*variables, *resources) if spec)
        + sum(_op_bytes(site, device) for site in micro.sites)
        + sum(_palette_records(tensors, sizes) for tensors in micro.tensors)
    )


def _palette_records(tensors: Sequence[TensorSpec], sizes: RecordSizes) -> int:
    """If a subgraph has compressed constants: a pointer for each tensor, and their records."""
    count = sum(spec.palette_bits > 0 for spec in tensors)
    return count and sizes.pointer * (1 + len(tensors) + 4 * count)


def _block(size: int) -> int:
    return aligned(size, ALIGNMENT)


def _full_tensor(spec: TensorSpec, sizes: RecordSizes) -> int:
    if spec.quantization is None:
        return 0 if spec.is_absent else sizes.full_tensor
    return sizes.full_tensor + sizes.quantization + 4 * spec.quantization.scales.size


def _op_bytes(site: OpSite, device: Device) -> int:
    sizes = device.records
    return (
        sizes.node
        + sizes.ops.get(site.op.name, sizes.usual_op)
        + sizes.pointer * len(device.scratch_sizes(site))
        + sum(map(_block, device.table_sizes(site)))
    )
