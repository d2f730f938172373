"""Importing a module only when it is needed, since a short run spends most of its time on that."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from motelite._fork import delays_fork


@delays_fork()
def load_module(name: str) -> Any:
    return importlib.import_module(name)


def lazy_names(
    package: str, modules: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`, given the names of modules below it."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(load_module(f"{package}.{homes[name]}"), name)

    return find, lambda: list(homes), list(homes)
