"""A stand-in for LiteRT's `interpreter` module, for programs that change only their import line."""

from motelite.interpreter.litert.delegates import Delegate, load_delegate
from motelite.interpreter.litert.interpreter import (
    Interpreter,
    InterpreterWithCustomOps,
    OpResolverType,
    SignatureRunner,
)

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]
