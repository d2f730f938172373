"""Importing a module only when it is needed, since a short run spends most of its time on that."""

import importlib
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any


def load_module(name: str) -> Any:
    return importlib.import_module(name)


@cache
def modules_below(package: str) -> list[str]:
    """Full names. Only packages are imported to find them, and they may be in a zip."""
    from pkgutil import walk_packages

    found = walk_packages(load_module(package).__path__, f"{package}.")
    return [module.name for module in found if not module.ispkg]


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`, given the module below it that defines each name."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(load_module(f"{package}.{homes[name]}"), name)

    return find
