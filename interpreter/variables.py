"""A model's resource variables, numbered and typed as they are first met."""

import itertools

from motelite.kernels.common.checks import require
from motelite.schema.tensor import TensorSpec


class Variables:
    def __init__(self) -> None:
        self._unused = itertools.count()
        self._handles: dict[str, int] = {}
        self._names: dict[int, str] = {}
        self._specs: dict[int, TensorSpec] = {}

    def handle(self, name: str) -> int:
        handle = self._handles.setdefault(name, next(self._unused))
        self._names[handle] = name
        return handle

    def spec(self, handle: int, use: TensorSpec) -> TensorSpec:
        require(handle in self._names, f"{handle} is not the handle of a variable")
        spec = TensorSpec(use.type, use.shape, use.quantization, name=self._names[handle])
        return self._specs.setdefault(handle, spec)
