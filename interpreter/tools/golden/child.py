"""The child process that runs a real runtime. It is the only code of ours that imports one.

It is a script, and imports nothing of motelite. It reads pickles from stdin: the arguments of
`open_runtime` and the tensors to show, and then the samples. It answers each sample on stdout.
"""

import importlib
import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

_TFLM_ARENA_BYTES = 256 << 20
_RESOLVERS = {
    "litert": "BUILTIN_REF",
    "xnnpack": "AUTO",
    "optimized": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
}


class LiteRt:
    """`signature` has the key, input names and output names of a subgraph that is not the main."""

    def __init__(
        self, module: Any, arithmetic: str, model: bytes, keep_layers: bool, signature: Any
    ) -> None:
        self._interpreter = module.Interpreter(
            model_content=model,
            experimental_op_resolver_type=module.OpResolverType[_RESOLVERS[arithmetic]],
            experimental_preserve_all_tensors=keep_layers,
        )
        self._interpreter.allocate_tensors()
        self._signature, self.tensor = signature, self._interpreter.get_tensor

    def run(self, arrays: Sequence[Any]) -> list[Any]:
        interpreter = self._interpreter
        if self._signature:
            key, input_names, output_names = self._signature
            named = dict(zip(input_names, arrays, strict=True))
            return list(map(interpreter.get_signature_runner(key)(**named).get, output_names))
        inputs = list(zip(interpreter.get_input_details(), arrays, strict=True))
        if any(tuple(details["shape"]) != array.shape for details, array in inputs):
            for details, array in inputs:
                interpreter.resize_tensor_input(details["index"], array.shape)
            interpreter.allocate_tensors()
        for details, array in inputs:
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        return [self.tensor(details["index"]) for details in interpreter.get_output_details()]


class Tflm:
    def __init__(self, module: Any, model: bytes, keep_layers: bool, outputs: int) -> None:
        config = "kPreserveAllTensors" if keep_layers else "kAllocationRecording"
        self._interpreter = module.Interpreter.from_bytes(
            model, arena_size=_TFLM_ARENA_BYTES, intrepreter_config=module.InterpreterConfig[config]
        )
        self._outputs = outputs

    def run(self, arrays: Sequence[Any]) -> list[Any]:
        for position, array in enumerate(arrays):
            self._interpreter.set_input(array, position)
        self._interpreter.invoke()
        return [np.array(self._interpreter.get_output(n)) for n in range(self._outputs)]

    def tensor(self, index: int) -> Any:
        return np.array(self._interpreter.GetTensor(index, 0)["tensor_data"])


def open_runtime(
    keep_layers: bool, module: str, arithmetic: str, model: bytes, outputs: int, signature: Any
) -> LiteRt | Tflm:
    if arithmetic == "tflm":
        return Tflm(importlib.import_module(module), model, keep_layers, outputs)
    return LiteRt(importlib.import_module(module), arithmetic, model, keep_layers, signature)


def main() -> None:
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a runtime prints goes to the log.
    arguments, tensors = pickle.load(requests)
    while True:  # The parent ends this process.
        inputs, resets = pickle.load(requests)
        if resets:  # Only a new interpreter forgets its resource variables.
            # Keeping the layers can change what a delegate fuses, so another gives the outputs.
            plain, traced = open_runtime(False, *arguments), None
            with suppress(RuntimeError, ValueError):
                traced = open_runtime(True, *arguments) if tensors else None
        outputs, layers = plain.run(inputs), {}
        if traced:
            traced.run(inputs)
            for tensor in tensors:
                with suppress(ValueError):  # A delegate may not show it.
                    layers[tensor] = traced.tensor(tensor)
        pickle.dump((outputs, layers), answers)
        answers.flush()


if __name__ == "__main__":
    main()
