"""The Interpreter of `motelite.litert`, whose arguments choose the kernels as LiteRT's do."""

from dataclasses import replace

from motelite.interpreter.litert import interpreter
from motelite.kernels.runtimes import LITERT, Arithmetic
from motelite.kernels.runtimes.optimized import OPTIMIZED
from motelite.kernels.runtimes.xnnpack import XNNPACK

_WITHOUT_DELEGATE = {"BUILTIN_REF": LITERT, "BUILTIN_WITHOUT_DEFAULT_DELEGATES": OPTIMIZED}


class Interpreter(interpreter.Interpreter):
    """Gives XNNPACK's integers, unless the op resolver leaves it out or `arithmetic` is named."""

    @staticmethod
    def _usual_arithmetic(resolver: str, latest_features: bool) -> Arithmetic:
        if resolver not in _WITHOUT_DELEGATE:
            return XNNPACK
        # Asking for the delegate's latest features brings it back, whatever the resolver.
        kernels = _WITHOUT_DELEGATE[resolver]
        return replace(XNNPACK, fallback=kernels) if latest_features else kernels


class InterpreterWithCustomOps(Interpreter, interpreter.InterpreterWithCustomOps):
    """As that of `motelite.interpreter`, with the same choice of integers as `Interpreter`."""
