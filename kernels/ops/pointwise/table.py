"""The pointwise ops by name. Most are one row here, and need no class of their own."""

from motelite.kernels.checks import QUANTIZED_TYPES
from motelite.kernels.kernel import Kernel
from motelite.kernels.ops.pointwise import binary, conversion, unary
from motelite.kernels.ops.pointwise import quantized_unary as rules
from motelite.kernels.ops.pointwise.base import FLOATS, Direct
from motelite.kernels.ops.pointwise.comparison import Comparison
from motelite.kernels.ops.pointwise.prelu import PRelu
from motelite.kernels.ops.pointwise.unary import ACTIVATION_TYPES, Root, Unary

_BIT_PATTERNS = (*QUANTIZED_TYPES, "uint16", "int32", "uint32")
_SIGNED = ("float32", "int8", "int16")
_SIGNED_32 = (*_SIGNED, "int32")
_BYTES = ("float32", "int8", "uint8")
_REAL_NUMBERS = (*FLOATS, "float64", *_BIT_PATTERNS, "int64", "uint64", "bool")

KERNELS: dict[str, Kernel] = {
    "ADD": binary.Add(),
    "SUB": binary.Sub(),
    "MUL": binary.Mul(),
    "DIV": binary.Div(),
    "ADD_N": binary.AddN(),
    "MAXIMUM": binary.Maximum(),
    "MINIMUM": binary.Minimum(),
    "SQUARED_DIFFERENCE": binary.SquaredDifference(),
    "POW": Direct("power", ("float32", "int32"), arity=2),
    "FLOOR_DIV": Direct("floor_divide", _SIGNED_32, arity=2),
    "FLOOR_MOD": Direct("floor_modulo", (*_SIGNED_32, "int64"), arity=2),
    "ATAN2": Direct("arctan2", (*FLOATS, "float64"), arity=2),
    "BITWISE_XOR": Direct("bitwise_xor", _BIT_PATTERNS, arity=2),
    "RIGHT_SHIFT": Direct("right_shift", _BIT_PATTERNS, arity=2),
    "EQUAL": Comparison("equal", ordering=False),
    "NOT_EQUAL": Comparison("not_equal", ordering=False),
    "LESS": Comparison("less"),
    "LESS_EQUAL": Comparison("less_equal"),
    "GREATER": Comparison("greater"),
    "GREATER_EQUAL": Comparison("greater_equal"),
    "LOGICAL_AND": Direct("logical_and", ("bool",), arity=2),
    "LOGICAL_OR": Direct("logical_or", ("bool",), arity=2),
    "LOGICAL_NOT": Direct("logical_not", ("bool",)),
    "SIGN": Direct("sign", ("float32", "float64", "int32")),
    "CEIL": Direct("ceil", ("float32",)),
    "FLOOR": Direct("floor", FLOATS),
    "ROUND": Direct("rint", FLOATS),
    "SIN": Direct("sin", FLOATS),
    "COS": Direct("cos", FLOATS),
    "ABS": Unary("abs", rules.absolute, _SIGNED_32),
    "NEG": Unary("negative", None, (*_SIGNED_32, "int64", "float16")),
    "SQUARE": Unary("square", None, ("float32",)),
    "EXP": Unary("exp", rules.exp, _SIGNED),
    "LOG": Unary("log", rules.log, _SIGNED),
    "SQRT": Root("sqrt", rules.sqrt, _SIGNED),
    "RSQRT": Root("rsqrt", rules.rsqrt, _SIGNED),
    "RELU": unary.relu("RELU", (*_BYTES, "int16")),
    "RELU6": unary.relu("RELU6", (*_BYTES, "int16"), rules.relu6),
    "RELU_N1_TO_1": unary.relu("RELU_N1_TO_1", _BYTES),
    "RELU_0_TO_1": unary.relu("RELU_0_TO_1", _BYTES),
    "LEAKY_RELU": unary.LeakyRelu(),
    "PRELU": PRelu(),
    "ELU": Unary("elu", rules.elu, ("float32", "int8")),
    "GELU": unary.Gelu(),
    "HARD_SWISH": Unary("hard_swish", rules.hard_swish, _BYTES),
    "LOGISTIC": Unary("logistic", rules.logistic, ACTIVATION_TYPES),
    "TANH": Unary("tanh", rules.tanh, ACTIVATION_TYPES),
    "QUANTIZE": conversion.QuantizeOp(),
    "DEQUANTIZE": conversion.DequantizeOp(),
    "FAKE_QUANT": conversion.FakeQuant(),
    "CAST": conversion.Cast(),
    "BUCKETIZE": conversion.Bucketize(),
    "STABLEHLO_AND": Direct("bitwise_and", (*_BIT_PATTERNS, "int64", "uint64", "bool"), arity=2),
    "STABLEHLO_SHIFT_LEFT": Direct("left_shift", ("int8", "int16", "int32"), arity=2),
    "STABLEHLO_ADD": Direct("add", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MULTIPLY": Direct("multiply", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MAXIMUM": Direct("maximum", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MINIMUM": Direct("minimum", _REAL_NUMBERS, arity=2),
}
