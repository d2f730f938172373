"""The C++ that registers a model's ops with TFLM."""

import json
from collections.abc import Iterable

from motelite.interpreter.tools.device.kernel_types import KERNEL_TYPES

# The methods that are not simply the op's name in camel case.
_METHODS = {
    "BATCH_MATMUL": "AddBatchMatMul",
    "CUMSUM": "AddCumSum",
    "PADV2": "AddPadV2",
    "TFLM_DECODE": "AddDecode",
    "TFLite_Detection_PostProcess": "AddDetectionPostprocess",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "AddUnidirectionalSequenceLSTM",
    "ethos-u": "AddEthosU",
}


def resolver_method(op_name: str) -> str | None:
    """The method of MicroMutableOpResolver that adds the op, if it has one."""
    if op_name in _METHODS or op_name not in KERNEL_TYPES:
        return _METHODS.get(op_name)
    if op_name.startswith("Signal"):
        return op_name.replace("Signal", "Add")
    return "Add" + op_name.title().replace("_", "")


def resolver_code(op_names: Iterable[str], variables: int) -> list[str]:
    """The C++ lines. An op that TFLM lacks gets a comment, and a spare slot in the resolver."""
    names = sorted(set(op_names))
    lines = [f"static tflite::MicroMutableOpResolver<{max(len(names), 1)}> resolver;"]
    for name in names:
        method = resolver_method(name)
        # Quoted and escaped, a name from the file can neither end the comment nor extend it.
        lines.append(f"resolver.{method}();" if method else f"// No kernel for {json.dumps(name)}")
    if variables:
        lines += [
            "auto* allocator = tflite::MicroAllocator::Create(arena, sizeof(arena));",
            f"auto* variables = tflite::MicroResourceVariables::Create(allocator, {variables});",
            "static tflite::MicroInterpreter interpreter(model, resolver, allocator, variables);",
        ]
    return lines
