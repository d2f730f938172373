"""LiteRT's Interpreter and SignatureRunner."""

import enum
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import index
from threading import RLock, get_ident
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from motelite._fork import RELEASED_IN_CHILD, delays_fork
from motelite.interpreter import values
from motelite.interpreter.context import ExecutionContext
from motelite.interpreter.entry import find_signature
from motelite.interpreter.litert.delegates import load_delegate
from motelite.interpreter.litert.details import Details, op_details, tensor_details
from motelite.interpreter.litert.tensors import SubgraphTensors
from motelite.interpreter.network import find_model
from motelite.interpreter.plan_cache import PlanCache, require_backend
from motelite.interpreter.settings import Settings, UserKernels
from motelite.kernels.runtimes import LITERT, Arithmetic
from motelite.kernels.runtimes.optimized import OPTIMIZED
from motelite.kernels.runtimes.xnnpack import XNNPACK
from motelite.schema.errors import InputError, UsageError
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.tensor import Array

_NEVER_WRITTEN: tuple[Any, object] = (None, None)


class OpResolverType(enum.Enum):
    """Chooses which of LiteRT's kernels to be bit-exact with, unless `arithmetic` is named."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Interpreter:
    """The methods of `ai_edge_litert.interpreter.Interpreter`, with its results and error types.

    The keyword-only arguments are those of `motelite.load`.
    """

    @delays_fork()
    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        arithmetic: str | None = None,
        backend: str = "auto",
        kernels: UserKernels | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        source = os.fsdecode(model_path) if model_path else model_content
        if not source or (model_path and model_content):
            raise InputError("give exactly one of model_path and model_content, and not empty")
        if model_content and not isinstance(model_content, bytes):
            raise TypeError(f"model_content must be bytes, not {type(model_content).__name__}")
        if getattr(experimental_op_resolver_type, "name", None) not in OpResolverType.__members__:
            raise InputError(f"unknown op resolver type {experimental_op_resolver_type!r}")
        for delegate in experimental_delegates or ():
            load_delegate(delegate)
        usual = _arithmetic_of(
            experimental_op_resolver_type.name, experimental_default_delegate_latest_features
        )
        settings = Settings(
            usual if arithmetic is None else arithmetic,
            backend,
            threads=1 if num_threads is None else num_threads,
            kernels=dict(kernels or {}),
            limits=limits,
            preserve_all_tensors=experimental_preserve_all_tensors,
        )
        require_backend(settings)
        self._model = find_model(source, limits)
        context = ExecutionContext(PlanCache(self._model, settings), threads=settings.threads)
        RELEASED_IN_CHILD.add(lock := RLock())
        self._subgraphs = [
            SubgraphTensors(context, number, lock) for number in range(len(self._model.subgraphs))
        ]
        self._main = self._subgraphs[0]
        self._borrowers: set[weakref.ref[Any]] = set()
        self._compress_zero_points = experimental_compress_quantization_zero_points

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return self._compress_zero_points

    def allocate_tensors(self) -> None:
        self._require_unborrowed()
        self._main.allocate()

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        self._require_unborrowed()
        self._main.resize(input_index, tensor_size, strict)

    # These three are half of a small model's time, so each does the usual case itself.

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        main = self._main
        main.lock.acquire()  # This is faster than `with`.
        try:
            target, form = main.written.get(index(tensor_index), _NEVER_WRITTEN)
            if type(value) is ndarray and (value.dtype, value.shape, get_ident()) == form:
                if type(target) is memoryview:
                    target[:] = value.tobytes()
                else:
                    target[...] = value
                return
        finally:
            main.lock.release()
        main.write(tensor_index, value)

    def invoke(self) -> None:
        main = self._main
        main.lock.acquire()
        try:
            if main.run is None or main.overwritten or self._borrowers:
                self._require_unborrowed()
                main.invoke()
            else:
                main.run()
        finally:
            main.lock.release()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        main = self._main
        array = main.io_arrays.get(index(tensor_index))
        if array is not None and not subgraph_index:
            copy = array.copy()
            if not main.overwritten:
                return copy
        return self._subgraph(subgraph_index).read(tensor_index)

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that returns a writable view. Drop the view before the next invoke."""
        return lambda: np.asarray(self._lend(_Loan(self._main.view(tensor_index))))

    def reset_all_variables(self) -> None:
        """Reset the ops' own state, such as an LSTM's. Resource variables keep their values."""
        self._main.reset_variables()

    def num_subgraphs(self) -> int:
        return len(self._subgraphs)

    def get_input_details(self) -> list[Details]:
        return [self._get_tensor_details(tensor, 0) for tensor in self._model.main.inputs]

    def get_output_details(self) -> list[Details]:
        return [self._get_tensor_details(tensor, 0) for tensor in self._model.main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        tensors = range(len(self._subgraph(subgraph_index).declared.tensors))
        return [self._get_tensor_details(tensor, subgraph_index) for tensor in tensors]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {side: list(names) for side, names in sides.items()}
            for key, sides in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        signatures = self._model.signatures
        if signature_key is None and len(signatures) != 1:
            raise InputError(f"give a signature key, one of {list(self.get_signature_list())}")
        return SignatureRunner(self, signatures[0].key if signature_key is None else signature_key)

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            signature.key: {
                "inputs": dict(sorted(signature.inputs.items())),
                "outputs": dict(sorted(signature.outputs.items())),
            }
            for signature in sorted(self._model.signatures, key=lambda signature: signature.key)
        }

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int) -> Details:
        tensor = int(tensor_index)
        spec = self._subgraph(subgraph_index).spec(tensor)
        return tensor_details(tensor, spec, self._compress_zero_points)

    def _get_op_details(self, op_index: int) -> Details:
        if not 0 <= op_index < len(self._model.main.operators):
            raise InputError(f"{self._model.source} has no op {op_index}")
        return op_details(self._model.main, int(op_index))

    def _get_ops_details(self) -> list[Details]:
        return list(map(self._get_op_details, range(len(self._model.main.operators))))

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "an Interpreter cannot be pickled or copied; motelite.load() gives what can"
        )

    def _subgraph(self, number: int) -> SubgraphTensors:
        if not 0 <= number < len(self._subgraphs):
            raise InputError(f"{self._model.source} has no subgraph {number}")
        return self._subgraphs[number]

    def _lend(self, borrower: object) -> object:
        self._borrowers.add(weakref.ref(borrower, self._borrowers.discard))
        return borrower

    def _require_unborrowed(self) -> None:
        if self._borrowers:
            raise UsageError(
                "a view from tensor() or a signature runner is still held, and this call would "
                "change its data; delete it first, or keep only the function that tensor() returns"
            )


class InterpreterWithCustomOps(Interpreter):
    """LiteRT's registerers are native code for its own kernels, so only `kernels` can add ops."""

    def __init__(
        self, custom_op_registerers: Sequence[object] | None = None, **arguments: Any
    ) -> None:
        if custom_op_registerers:
            raise InputError("motelite cannot use op registerers; pass kernels={name: Kernel}")
        super().__init__(**arguments)


class SignatureRunner:
    """Runs one signature on named arrays. Get one from `Interpreter.get_signature_runner`."""

    def __init__(
        self, interpreter: Interpreter | None = None, signature_key: str | None = None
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
            return {name: tensors.read(tensor) for name, tensor in self._outputs}

    def get_input_details(self) -> dict[str, Details]:
        return self._details(self._signature.inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details(self._signature.outputs)

    def _details(self, tensors: Mapping[str, int]) -> dict[str, Details]:
        return {
            name: self._interpreter._get_tensor_details(tensor, self._signature.subgraph)
            for name, tensor in sorted(tensors.items())
        }


def _arithmetic_of(resolver: str, latest_features: bool) -> Arithmetic:
    if resolver in ("AUTO", "BUILTIN"):
        return XNNPACK
    kernels = LITERT if resolver == "BUILTIN_REF" else OPTIMIZED
    # Asking for the delegate's latest features brings it back, whatever the resolver.
    return replace(XNNPACK, fallback=kernels) if latest_features else kernels


class _Loan:
    """The owner of a lent view. It lives for as long as that view, or any slice of it."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self.__array_interface__ = array.__array_interface__
