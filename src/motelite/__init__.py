"""Runs .tflite models, bit-exact with LiteRT or TensorFlow Lite Micro.

Each name is imported when it is first used, so that the command can start before NumPy loads.
"""

from typing import TYPE_CHECKING

from motelite._lazy import lazy_names, load_module

if TYPE_CHECKING:
    from motelite.interpreter.litert import Interpreter, OpResolverType, load_delegate
    from motelite.interpreter.network import Network, load
    from motelite.kernels.kernel import Kernel, Node, State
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

    __version__: str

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

_NAMES = {
    "interpreter": "Interpreter OpResolverType load_delegate",
    "interpreter.network": "Network load",
    "kernels.kernel": "Kernel Node State",
    "schema.errors": " ".join(name for name in __all__ if name.endswith("Error")),
    "schema.limits": "Limits",
    "schema.tensor": "Quantization TensorSpec",
}
_find, __dir__, _ = lazy_names(__name__, _NAMES)

if not TYPE_CHECKING:  # A type checker would accept any name.

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return load_module("importlib.metadata").version(__name__)
        if name in ("interpreter", "kernels", "litert", "models", "tflm"):
            return load_module(f"{__name__}.{name}")
        return _find(name)
