"""Runs .tflite models with exactly the integers of LiteRT or TensorFlow Lite Micro."""

from typing import TYPE_CHECKING

from motelite.interpreter import Interpreter, OpResolverType, load_delegate
from motelite.interpreter.network import Network, load
from motelite.kernels.kernel import Kernel, State
from motelite.kernels.node import Node
from motelite.schema.errors import (
    InputError,
    LimitError,
    MissingExtraError,
    ModelError,
    MoteliteError,
    OpError,
    UsageError,
)
from motelite.schema.limits import Limits
from motelite.schema.tensor import Quantization, TensorSpec

__all__ = [
    "InputError",
    "Interpreter",
    "Kernel",
    "LimitError",
    "Limits",
    "MissingExtraError",
    "ModelError",
    "MoteliteError",
    "Network",
    "Node",
    "OpError",
    "OpResolverType",
    "Quantization",
    "State",
    "TensorSpec",
    "UsageError",
    "load",
    "load_delegate",
]

if TYPE_CHECKING:
    __version__: str
else:

    def __getattr__(name: str) -> str:
        if name != "__version__":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib.metadata import version  # slow to import

        return version(__name__)
