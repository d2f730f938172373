"""Loads, plans and runs models. Start with loader.py, graph.py and executor.py.

It also has the names of `motelite.litert`, which are imported when first used.
"""

from typing import TYPE_CHECKING

from motelite._lazy import lazy_names

if TYPE_CHECKING:
    from motelite.interpreter.litert import *  # noqa: F403
else:
    _CLASSES = "Delegate Interpreter InterpreterWithCustomOps OpResolverType SignatureRunner"
    __all__ = [*_CLASSES.split(), "load_delegate"]  # noqa: F405
    __getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "litert"))

    def __dir__() -> list[str]:
        return list(__all__)
