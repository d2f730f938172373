"""LiteRT's SignatureRunner."""

from collections.abc import Mapping
from typing import Protocol

from numpy.typing import ArrayLike

from motelite.interpreter import values
from motelite.interpreter.entry import find_signature
from motelite.interpreter.litert.details import Details
from motelite.interpreter.litert.tensors import SubgraphTensors
from motelite.schema.errors import InputError
from motelite.schema.model import Model
from motelite.schema.tensor import Array


class RunnerOwner(Protocol):
    """What a runner needs of its Interpreter."""

    _model: Model

    def _subgraph(self, number: int) -> SubgraphTensors: ...
    def _lend(self, borrower: object) -> object: ...
    def _get_tensor_details(self, tensor_index: int, subgraph_index: int) -> Details: ...


class SignatureRunner:
    """Runs one signature on named arrays. Get one from `Interpreter.get_signature_runner`."""

    def __init__(
        self, interpreter: RunnerOwner | None = None, signature_key: str | None = None
    ) -> None:
        if interpreter is None or signature_key is None:
            raise InputError("a SignatureRunner needs an Interpreter and a signature key")
        self._interpreter = interpreter
        self._signature = find_signature(interpreter._model, signature_key)
        self._tensors = interpreter._subgraph(self._signature.subgraph)
        interpreter._lend(self)
        # Programs read these private members of LiteRT's, as ai-edge-quantizer does.
        self._signature_key, self._subgraph_index = signature_key, self._signature.subgraph
        self._inputs = dict(sorted(self._signature.inputs.items()))
        self._outputs = dict(sorted(self._signature.outputs.items())).items()

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, Array]:
        """Resize to fit `inputs`, allocate, run, and return the outputs by name."""
        signature, tensors = self._signature, self._tensors
        if inputs.keys() != signature.inputs.keys():
            wanted = list(signature.inputs)
            raise InputError(f"signature {signature.key!r} takes {wanted}, but got {list(inputs)}")
        arrays = {
            tensor: values.as_numbers(tensors.declared.tensors[tensor], inputs[name])
            for name, tensor in signature.inputs.items()
        }
        with tensors.lock:
            for tensor, array in arrays.items():
                if array.shape != tensors.spec(tensor).shape:
                    tensors.resize(tensor, array.shape, strict=False)
            tensors.allocate()
            for tensor, array in arrays.items():
                tensors.write(tensor, array)
            tensors.invoke()
            outputs = sorted(signature.outputs.items())
            return {name: tensors.read(tensor) for name, tensor in outputs}

    def get_input_details(self) -> dict[str, Details]:
        return self._details(self._signature.inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details(self._signature.outputs)

    def _details(self, tensors: Mapping[str, int]) -> dict[str, Details]:
        return {
            name: self._interpreter._get_tensor_details(tensor, self._signature.subgraph)
            for name, tensor in sorted(tensors.items())
        }
