"""A stand-in for tflite_micro's `runtime` module, for programs that change only their import."""

import enum
import os
import sys
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from motelite.interpreter import litert
from motelite.interpreter.network import load
from motelite.interpreter.tools.device.arena import measure_arena
from motelite.interpreter.tools.device.preflight import require_device_runs
from motelite.schema.errors import InputError, OpError, UsageError
from motelite.schema.tensor import Array

__all__ = ["Interpreter", "InterpreterConfig"]


class InterpreterConfig(enum.Enum):
    kAllocationRecording = 0
    kPreserveAllTensors = 1


class Interpreter:
    """The methods of TFLM's Python interpreter, with its integers and its error types."""

    def __init__(
        self,
        model_data: bytes,
        custom_op_registerers: Sequence[str] | None = None,
        arena_size: int | None = None,
        intrepreter_config: InterpreterConfig = InterpreterConfig.kAllocationRecording,  # So spelt.
        alt_decompression_memory_size: int = 0,
    ) -> None:
        if model_data is None or custom_op_registerers:
            raise InputError("give a model's bytes, and no op registerers, which are native code")
        content = bytes(model_data)
        require_device_runs(network := load(content, "tflm", backend="numpy"), "tflm")
        self._arena = arena = measure_arena(network)
        self._keeps_layers = intrepreter_config.name == "kPreserveAllTensors"
        needed = arena.sufficient_bytes or 0
        if self._keeps_layers:
            needed += sum(each.size for each in arena.buffers) - arena.activation_bytes
        if arena_size is not None and arena_size < needed:
            raise OpError(f"an arena of {arena_size:,} bytes is too small; {needed:,} is enough")
        self._interpreter = litert.Interpreter(
            model_content=content,
            experimental_preserve_all_tensors=self._keeps_layers,
            arithmetic="tflm",
        )
        self._interpreter.allocate_tensors()
        self._inputs = self._interpreter.get_input_details()
        self._outputs = self._interpreter.get_output_details()

    @classmethod
    def from_file(cls, model_path: str, *arguments: Any, **named: Any) -> "Interpreter":
        if model_path is None or not os.path.isfile(model_path):
            raise InputError(f"{model_path}: there is no such model file")
        with open(model_path, "rb") as file:
            return cls(file.read(), *arguments, **named)

    @classmethod
    def from_bytes(cls, model_data: bytes, *arguments: Any, **named: Any) -> "Interpreter":
        return cls(model_data, *arguments, **named)

    def set_input(self, input_data: ArrayLike, index: int) -> None:
        self._interpreter.set_tensor(_at(self._inputs, index)["index"], input_data)

    def invoke(self) -> int:
        self._interpreter.invoke()
        return 0

    def get_output(self, index: int) -> Array:
        return self._interpreter.get_tensor(_at(self._outputs, index)["index"])

    def reset(self) -> int:
        """Resource variables become 0 too, and CALL_ONCE does not run again."""
        self._interpreter.reset_all_variables()
        self._interpreter._main._context.state.reset("variable ")
        return 0

    def get_input_details(self, index: int) -> dict[str, Any]:
        return _details(_at(self._inputs, index))

    def get_output_details(self, index: int) -> dict[str, Any]:
        return _details(_at(self._outputs, index))

    def GetTensor(self, tensor_index: int, subgraph_index: int) -> dict[str, Any]:
        if not self._keeps_layers:
            raise UsageError("GetTensor needs InterpreterConfig.kPreserveAllTensors")
        details = self._interpreter._get_tensor_details(tensor_index, subgraph_index)
        data = self._interpreter.get_tensor(tensor_index, subgraph_index)
        return {"dtype": details["dtype"], "shape": details["shape"], "tensor_data": data}

    def print_allocations(self) -> None:
        """The head is exact. The tail is an upper estimate."""
        if self._keeps_layers:
            raise InputError("print_allocations needs InterpreterConfig.kAllocationRecording")
        head, tail = self._arena.activation_bytes, self._arena.persistent_estimate
        for part, size in ("total", head + tail), ("head", head), ("tail", tail):
            print(
                f"[RecordingMicroAllocator] Arena allocation {part} {size} bytes", file=sys.stderr
            )


def _at(tensors: Sequence[dict[str, Any]], index: int) -> dict[str, Any]:
    if index is None or index < 0:
        raise InputError(f"an index must be 0 or more, not {index}")
    return tensors[index]


def _details(details: dict[str, Any]) -> dict[str, Any]:
    quantization = dict(details["quantization_parameters"])
    del quantization["block_size"]
    shape = details["shape"].copy()
    return {"dtype": details["dtype"], "shape": shape, "quantization_parameters": quantization}
