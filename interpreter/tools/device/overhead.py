"""Upper estimates of what TFLM keeps in the arena besides activations.

The sizes are those of its structures with 64-bit pointers. With 32-bit ones none is larger.
"""

import math
from collections.abc import Callable, Mapping

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.lifetimes import ALIGNMENT
from motelite.interpreter.tools.device.micro_model import MicroModel, arena_bytes
from motelite.interpreter.tools.device.scratch import POINTER_BYTES, count_option, scratch_sizes
from motelite.interpreter.tools.device.sites import DeclaredOp, resource_variables
from motelite.schema.tensor import TensorSpec

_ALLOCATORS = 480
_SUBGRAPH, _TENSOR, _NODE, _RESOURCE_VARIABLE = 32, 24, 64, 48
_FULL_TENSOR, _QUANTIZATION = 64, 40  # made for inputs and outputs, and while an op is prepared
_SCRATCH_REQUEST, _REQUESTS_RESERVED = 16, 12
_PLANNER_TENSOR, _PLANNER_BUFFER = 32, 40
_RING_BUFFER = 96  # its header, its alignment and two pointers to it

# An op's options and prepared values, rounded up to a few sizes.
_USUAL_OP_DATA = 64
_OPS_BY_DATA = {
    112: "ADD AVERAGE_POOL_2D CONCATENATION EMBEDDING_LOOKUP GATHER L2_POOL_2D MAX_POOL_2D MEAN "
    "PAD PADV2 REDUCE_ALL REDUCE_MAX REDUCE_MIN SOFTMAX SUB SUM SVDF SignalFilterBank "
    "SignalFilterBankSpectralSubtraction",
    144: "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED SQUARED_DIFFERENCE STRIDED_SLICE "
    "TRANSPOSE_CONV TFLite_Detection_PostProcess",
    288: "BATCH_MATMUL ELU",
    752: "UNIDIRECTIONAL_SEQUENCE_LSTM",
}
_OP_DATA = {name: size for size, names in _OPS_BY_DATA.items() for name in names.split()}


def persistent_bytes(micro: MicroModel) -> int:
    """What TFLM calls the tail."""
    main = micro.model.main
    ports = (main.tensors[tensor] for tensor in main.inputs + main.outputs)
    variables = [spec for tensors in micro.tensors for spec in tensors if spec.is_variable]
    resources = resource_variables(micro.sites).values()
    return (
        _ALLOCATORS
        + _SUBGRAPH * len(micro.tensors)
        + _TENSOR * micro.tensor_count
        + sum(POINTER_BYTES + _full_tensor(spec) for spec in ports)
        + sum(_block(arena_bytes(spec)) for spec in variables)
        + sum(_RESOURCE_VARIABLE + _block(arena_bytes(spec) if spec else 0) for spec in resources)
        + sum(map(_op_bytes, micro.sites))
    )


def loading_bytes(micro: MicroModel, buffer_count: int) -> int:
    """What AllocateTensors borrows of the space that the activations take afterwards."""
    requests = sum(len(scratch_sizes(site)) for site in micro.sites)
    planning = (
        POINTER_BYTES * len(micro.tensors)
        + _PLANNER_TENSOR * (micro.tensor_count + requests)
        + _PLANNER_BUFFER * buffer_count
    )
    # A kernel may look at each operand twice while it prepares.
    operands = (site.inputs + site.outputs for site in micro.sites)
    preparing = max((2 * sum(map(_full_tensor, specs)) for specs in operands), default=0)
    return _SCRATCH_REQUEST * (requests + _REQUESTS_RESERVED) + _block(max(planning, preparing))


def _block(size: int) -> int:
    return aligned(size, ALIGNMENT)


def _full_tensor(spec: TensorSpec) -> int:
    if spec.quantization is None:
        return 0 if spec.is_absent else _FULL_TENSOR
    return _FULL_TENSOR + _QUANTIZATION + 4 * spec.quantization.scales.size


def _op_bytes(site: DeclaredOp) -> int:
    tables = _TABLES.get(site.op.name)
    return (
        _NODE
        + _OP_DATA.get(site.op.name, _USUAL_OP_DATA)
        + POINTER_BYTES * len(scratch_sizes(site))
        + (_block(tables(site)) if tables else 0)
    )


def _channel_multipliers(site: DeclaredOp) -> int:
    """A multiplier and a shift for each channel. Convolutions make them even for floats."""
    return 2 * _block(4 * sum(site.output.shape[-1:]))


def _dense_multipliers(site: DeclaredOp) -> int:
    quantization = site.input(1).quantization
    return _channel_multipliers(site) if quantization and quantization.per_channel else 0


def _transposed_operands(site: DeclaredOp) -> int:
    transposed = (site.op.options.get("adj_x"), not site.op.options.get("adj_y"))
    pairs = zip(site.inputs, transposed, strict=False)
    return sum(_block(arena_bytes(spec)) for spec, is_copied in pairs if is_copied)


def _fft_tables(site: DeclaredOp) -> int:
    """Twiddles and a working buffer, of 1.25 complex values for each sample."""
    value_bytes = arena_bytes(site.input(0).with_shape(()))
    return 320 + 5 * count_option(site, "fft_length") * value_bytes // 2


def _ring_buffers(site: DeclaredOp, capacity: int) -> int:
    """One for each signal. It holds each int16 sample twice."""
    return math.prod(site.input(0).shape[:-1]) * (_RING_BUFFER + 4 * capacity)


def _delay_state(site: DeclaredOp) -> int:
    return _ring_buffers(site, sum(site.input(0).shape[-1:]) + count_option(site, "delay_length"))


def _framer_state(site: DeclaredOp) -> int:
    return _ring_buffers(site, count_option(site, "frame_size") + count_option(site, "frame_step"))


def _overlap_state(site: DeclaredOp) -> int:
    shape = site.input(0).shape
    frame = arena_bytes(site.input(0).with_shape(shape[-1:]))
    return math.prod(shape[:-2]) * (POINTER_BYTES + _block(frame))


_TABLES: Mapping[str, Callable[[DeclaredOp], int]] = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"), _channel_multipliers),
    "FULLY_CONNECTED": _dense_multipliers,
    "BATCH_MATMUL": _transposed_operands,
    "SOFTMAX": lambda site: 2 * _block(2 * 513) if site.input(0).type == "int16" else 0,
    **dict.fromkeys(("SignalRfft", "SignalIrfft"), _fft_tables),
    "SignalDelay": _delay_state,
    "SignalFramer": _framer_state,
    "SignalOverlapAdd": _overlap_state,
    "SignalStacker": lambda site: _ring_buffers(site, site.output.size),
    "SignalFilterBank": lambda site: 8 * (site.output.size + 1),
    "SignalFilterBankSpectralSubtraction": lambda site: 4 * site.output.size,
}
