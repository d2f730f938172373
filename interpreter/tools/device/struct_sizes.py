"""The sizes, in bytes, of the structures that TFLM keeps in the arena."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, eq=False)
class StructSizes:
    pointer: int
    allocators: int
    subgraph: int
    tensor: int  # This is a TfLiteEvalTensor.
    node: int
    resource_variable: int
    tflite_tensor: int  # Inputs and outputs have a TfLiteTensor, and so do operands in Prepare.
    quantization: int  # This is a TfLiteAffineQuantization, without its zero points.
    scratch_request: int
    planner_tensor: int
    usual_op: int  # This covers an op's builtin data and OpData.
    ops: dict[str, int]  # These ops differ from the usual size.


def _by_op(ops_by_size: dict[int, str]) -> dict[str, int]:
    return {name: size for size, names in ops_by_size.items() for name in names.split()}


# Ops are rounded up to a few sizes.
IN_64_BITS = StructSizes(
    pointer=8,
    allocators=480,
    subgraph=32,
    tensor=24,
    node=64,
    resource_variable=48,
    tflite_tensor=64,
    quantization=40,
    scratch_request=16,
    planner_tensor=32,
    usual_op=64,
    ops=_by_op(
        {
            112: "ADD AVERAGE_POOL_2D CONCATENATION EMBEDDING_LOOKUP GATHER L2_POOL_2D MAX_POOL_2D "
            "MEAN PAD PADV2 REDUCE_ALL REDUCE_MAX REDUCE_MIN SOFTMAX SUB SUM SVDF "
            "SignalFilterBank SignalFilterBankSpectralSubtraction",
            144: "BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED SQUARED_DIFFERENCE "
            "STRIDED_SLICE TRANSPOSE_CONV TFLite_Detection_PostProcess",
            288: "ELU",
            752: "UNIDIRECTIONAL_SEQUENCE_LSTM",
        }
    ),
)

# These were measured on a Cortex-M4, with TF_LITE_STATIC_MEMORY as in TFLM's own builds.
IN_32_BITS = StructSizes(
    pointer=4,
    allocators=176,
    subgraph=8,
    tensor=12,
    node=32,
    resource_variable=20,
    tflite_tensor=32,
    quantization=16,
    scratch_request=12,
    planner_tensor=24,
    usual_op=0,
    ops=_by_op(
        {
            4: "ARG_MAX ARG_MIN CAST RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SHAPE SPLIT SPLIT_V",
            8: "PACK UNPACK",
            16: "CIRCULAR_BUFFER LOGISTIC RELU6 SELECT_V2 SPACE_TO_BATCH_ND TANH SignalEnergy "
            "SignalFilterBankLog SignalPCAN SignalWindow",
            20: "CALL_ONCE L2_NORMALIZATION",
            24: "IF VAR_HANDLE WHILE",
            32: "ABS DEQUANTIZE EQUAL GATHER_ND GREATER GREATER_EQUAL HARD_SWISH LESS LESS_EQUAL "
            "LOG_SOFTMAX NOT_EQUAL PRELU QUANTIZE RELU RSQRT SignalFramer SignalOverlapAdd "
            "SignalStacker",
            36: "DEPTH_TO_SPACE DIV LEAKY_RELU MIRROR_PAD RESHAPE SPACE_TO_DEPTH SQUEEZE",
            40: "CONCATENATION GATHER",
            48: "ADD_N EMBEDDING_LOOKUP SignalDelay SignalFilterBank "
            "SignalFilterBankSpectralSubtraction",
            52: "BATCH_MATMUL CUMSUM MEAN MUL REDUCE_ALL REDUCE_MAX REDUCE_MIN SUM",
            56: "FULLY_CONNECTED",
            60: "SVDF",
            64: "PAD PADV2",
            68: "ADD SOFTMAX SUB",
            72: "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D",
            92: "CONV_2D DEPTHWISE_CONV_2D",
            96: "TRANSPOSE_CONV",
            112: "SQUARED_DIFFERENCE TFLite_Detection_PostProcess",
            120: "STRIDED_SLICE",
            256: "ELU",
            720: "UNIDIRECTIONAL_SEQUENCE_LSTM",
        }
    ),
)
_LARGER_WITH_CMSIS_NN = {
    84: "BATCH_MATMUL",
    88: "AVERAGE_POOL_2D FULLY_CONNECTED MAX_POOL_2D",
    944: "UNIDIRECTIONAL_SEQUENCE_LSTM",
}
WITH_CMSIS_NN = replace(IN_32_BITS, ops={**IN_32_BITS.ops, **_by_op(_LARGER_WITH_CMSIS_NN)})


def without_static_memory(sizes: StructSizes) -> StructSizes:
    """Without TF_LITE_STATIC_MEMORY, TfLiteTensor and TfLiteNode have all of LiteRT's members."""
    return replace(sizes, tflite_tensor=16 * sizes.pointer, node=sizes.node + 3 * sizes.pointer)
