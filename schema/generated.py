"""The classes of the `tflite` package, each read only when it is needed.

Importing the package reads all 190 of its modules, which takes half as long as importing NumPy.
"""

import importlib.util
import sys
from collections.abc import Mapping
from functools import cache
from importlib.machinery import PathFinder
from types import ModuleType, SimpleNamespace


@cache
def _package() -> list[str]:
    """Its folder. A user's script or folder named tflite may come before it on the path."""
    for entry in sys.path:
        spec = PathFinder.find_spec("tflite", [entry])
        folders = list(spec.submodule_search_locations or ()) if spec and spec.origin else []
        if folders and PathFinder.find_spec("BuiltinOptions2", folders):
            return folders
    raise ModuleNotFoundError("No module named 'tflite'")


@cache
def _module(name: str) -> ModuleType:
    spec = PathFinder.find_spec(name, _package())
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named 'tflite.{name}'")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def generated_class(name: str) -> type:
    found: type = getattr(_module(name), name)
    return found


@cache
def slot_count(table: str) -> int:
    """Deprecated fields included. The generated code tells it only to a builder."""
    counts: list[int] = []
    _module(table).Start(SimpleNamespace(StartObject=counts.append))
    return counts[0]


@cache
def enum_names(enum: str) -> Mapping[int, str]:
    """The members of one of the schema's enums, by value."""
    members = vars(generated_class(enum)).items()
    return {value: name for name, value in members if not name.startswith("_")}
