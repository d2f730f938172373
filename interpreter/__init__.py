"""Loads, plans and runs models. Start with loader.py, graph.py and executor.py.

It also has the names of `motelite.litert`, which are imported when first used.
"""

from typing import TYPE_CHECKING

from motelite._lazy import lazy_names

if TYPE_CHECKING:
    from motelite.interpreter.litert import *  # noqa: F403
else:
    _CLASSES = "Delegate Interpreter InterpreterWithCustomOps OpResolverType SignatureRunner"
    __getattr__, __dir__, __all__ = lazy_names(__name__, {"litert": f"{_CLASSES} load_delegate"})
