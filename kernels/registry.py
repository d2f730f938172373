"""The op resolver: which file holds the kernel of which op."""

from functools import lru_cache

from motelite._lazy import load_module
from motelite.kernels.kernel import Kernel
from motelite.schema.model import Operator

# The ops in each module's `KERNELS`. A model imports only the modules of the ops that it has.
_OPS_BY_MODULE = {
    "add": "ADD SUB",
    "arg_min_max": "ARG_MAX ARG_MIN",
    "batch_matmul": "BATCH_MATMUL",
    "cast": "CAST",
    "comparisons": "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL",
    "concatenation": "CONCATENATION",
    "control_flow": "CALL_ONCE IF STABLEHLO_CASE STABLEHLO_COMPOSITE WHILE",
    "conv": "CONV_2D",
    "depthwise_conv": "DEPTHWISE_CONV_2D",
    "dequantize": "DEQUANTIZE",
    "div": "DIV",
    "elementwise": "POW FLOOR_DIV FLOOR_MOD ATAN2 BITWISE_XOR RIGHT_SHIFT LOGICAL_AND "
    "LOGICAL_OR LOGICAL_NOT SIGN CEIL FLOOR ROUND SIN COS ABS NEG SQUARE EXP LOG "
    "ELU SQRT RSQRT STABLEHLO_AND STABLEHLO_SHIFT_LEFT STABLEHLO_ADD "
    "STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM",
    "fill": "FILL RANGE ZEROS_LIKE",
    "fully_connected": "FULLY_CONNECTED",
    "gather": "EMBEDDING_LOOKUP GATHER GATHER_ND",
    "gelu": "GELU",
    "hard_swish": "HARD_SWISH",
    "l2_normalization": "L2_NORMALIZATION",
    "leaky_relu": "LEAKY_RELU",
    "log_softmax": "LOG_SOFTMAX",
    "logistic_tanh": "LOGISTIC TANH",
    "maximum_minimum": "MAXIMUM MINIMUM",
    "mul": "MUL",
    "one_hot": "ONE_HOT",
    "pack": "PACK UNPACK",
    "pad": "MIRROR_PAD PAD PADV2",
    "pool": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "prelu": "PRELU",
    "quantization_symmetric": "QuantizationSymmetric",
    "quantize": "QUANTIZE",
    "reduce": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "relu": "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1",
    "reshape": "EXPAND_DIMS RESHAPE SQUEEZE",
    "resize": "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
    "reverse": "REVERSE_SEQUENCE REVERSE_V2",
    "select": "SELECT SELECT_V2",
    "shape": "BROADCAST_ARGS RANK SHAPE",
    "slice": "SLICE STRIDED_SLICE",
    "softmax": "SOFTMAX",
    "space_to_batch": "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND",
    "space_to_depth": "DEPTH_TO_SPACE SPACE_TO_DEPTH",
    "split": "SPLIT SPLIT_V",
    "squared_difference": "SQUARED_DIFFERENCE",
    "tile": "BROADCAST_TO TILE",
    "transpose": "TRANSPOSE",
    "transpose_conv": "TRANSPOSE_CONV",
    "variables": "ASSIGN_VARIABLE READ_VARIABLE VAR_HANDLE",
    "rare.add_n": "ADD_N",
    "rare.bitcast": "BITCAST",
    "rare.bucketize": "BUCKETIZE",
    "rare.conv3d": "CONV_3D CONV_3D_TRANSPOSE",
    "rare.cumsum": "CUMSUM",
    "rare.decode": "TFLM_DECODE DENSIFY",
    "rare.detection_postprocess": "TFLite_Detection_PostProcess",
    "rare.dynamic_update_slice": "DYNAMIC_UPDATE_SLICE",
    "rare.fake_quant": "FAKE_QUANT",
    "rare.lookups": "EMBEDDING_LOOKUP_SPARSE HASHTABLE_LOOKUP",
    "rare.lsh_projection": "LSH_PROJECTION",
    "rare.matrix_diag": "MATRIX_DIAG MATRIX_SET_DIAG",
    "rare.non_max_suppression": "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5",
    "rare.normalization": "LOCAL_RESPONSE_NORMALIZATION INSTANCE_NORM RMS_NORM",
    "rare.random": "MULTINOMIAL RANDOM_STANDARD_NORMAL RANDOM_UNIFORM STABLEHLO_RNG_BIT_GENERATOR",
    "rare.scatter": "SCATTER_ND SPARSE_TO_DENSE SEGMENT_SUM UNSORTED_SEGMENT_SUM "
    "UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN",
    "rare.stablehlo": "DILATE STABLEHLO_PAD REDUCE_WINDOW STABLEHLO_GATHER "
    "STABLEHLO_REDUCE_WINDOW STABLEHLO_SCATTER",
    "rare.top_k": "TOPK_V2 UNIQUE WHERE",
    "recurrent.lstm": "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM",
    "recurrent.rnn": "RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN",
    "recurrent.svdf": "SVDF",
    "signal.circular_buffer": "CIRCULAR_BUFFER",
    "signal.fft": "RFFT2D SignalIrfft SignalRfft COMPLEX_ABS IMAG REAL",
    "signal.fft_scale": "FFTScale",
    "signal.filter_bank": "SignalFilterBank SignalFilterBankLog SignalFilterBankSquareRoot",
    "signal.noise": "SignalFilterBankSpectralSubtraction SignalPCAN",
    "signal.spectrogram": "AudioSpectrogram Mfcc",
    "signal.spectrum": "SignalEnergy SignalFftAutoScale SignalWindow",
    "signal.streams": "SignalFramer SignalOverlapAdd SignalDelay SignalStacker",
}
_MODULE_OF = {op: module for module, ops in _OPS_BY_MODULE.items() for op in ops.split()}

_REMEDIES = {
    "Flex": "needs the full TensorFlow runtime; convert the model without SELECT_TF_OPS",
    "edgetpu": "is compiled for an Edge TPU; use the model from before edgetpu_compiler",
    "ethos-u": "is compiled for an Arm Ethos-U; use the model from before Vela",
    "Neutron": "is compiled for NXP's Neutron NPU; use the model from before neutron-converter",
    "HASHTABLE": "needs hash tables; do the lookup before the model, and feed it numbers",
    "SKIP_GRAM": "works on text; turn text into numbers before the model",
    "BCQ_": "is a Circle extension; export the model without binary-coded quantization",
}


@lru_cache(maxsize=512)
def find_kernel(name: str) -> Kernel | None:
    """The unconfigured kernel for an op. Use it through `with_options`, which copies it."""
    module = _MODULE_OF.get(name)
    return load_module(f"motelite.kernels.{module}").KERNELS[name] if module else None


def why_unsupported(op: Operator) -> str:
    """What an op with no kernel needs, and how to get a model that runs."""
    for prefix, remedy in _REMEDIES.items():
        if op.name.startswith(prefix):
            return remedy
    if op.name in ("ATTENTION", "GRU", "ROPE", "RUN_MODEL") and not op.is_custom:
        return "is a Circle extension; export the model with builtin ops in its place"
    kind = "is a custom op" if op.is_custom else "is not implemented"
    return f"{kind}; supply a Kernel for it with load(..., kernels={{{op.name!r}: ...}})"
