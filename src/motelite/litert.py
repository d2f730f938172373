"""LiteRT's `interpreter` module, with LiteRT's integers for the same arguments."""

from motelite.interpreter.litert.delegates import Delegate, load_delegate
from motelite.interpreter.litert.interpreter import OpResolverType
from motelite.interpreter.litert.resolving import Interpreter, InterpreterWithCustomOps
from motelite.interpreter.litert.runner import SignatureRunner

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]
