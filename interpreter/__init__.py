"""Loads, plans and runs models. The names here are those of LiteRT's `interpreter` module."""

from typing import TYPE_CHECKING

from motelite._lazy import lazy_names

if TYPE_CHECKING:
    from motelite.interpreter.litert.delegates import Delegate, load_delegate
    from motelite.interpreter.litert.interpreter import (
        Interpreter,
        InterpreterWithCustomOps,
        OpResolverType,
    )
    from motelite.interpreter.litert.runner import SignatureRunner

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]

# Imported when first used, as the command line is below this package and must start at once.
_MODULES = {
    "Delegate": "litert.delegates",
    "Interpreter": "litert.interpreter",
    "InterpreterWithCustomOps": "litert.interpreter",
    "OpResolverType": "litert.interpreter",
    "SignatureRunner": "litert.runner",
    "load_delegate": "litert.delegates",
}
if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return list(__all__)
