"""All that a model carries from one run to the next."""

import threading
import zlib
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from motelite.kernels.kernel import starting_value
from motelite.schema.errors import InputError, UsageError
from motelite.schema.model import Model
from motelite.schema.tensor import Array, TensorSpec

FORMAT_VERSION = 1
_HEADER = "motelite_state"  # This key holds the format version and the model's CRC-32.


def private_name(subgraph: int, owner: str = "") -> str:
    """The name of state that one subgraph has to itself. All such names start alike."""
    return f"subgraph {subgraph} {owner}"


class StateStore:
    """Arrays by name. They are only ever changed in place, as native code holds their addresses."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._arrays: dict[str, Array] = {}
        self._specs: dict[str, TensorSpec] = {}
        self._lock = threading.RLock()

    def array(self, name: str, spec: TensorSpec) -> Array:
        key = name + _layout(spec.dtype, spec.shape)
        self._specs.setdefault(key, spec)
        if key not in self._arrays:
            self._arrays.setdefault(key, starting_value(spec))  # Another thread may be first.
        return self._arrays[key]

    def acquire(self) -> None:
        """Lock the state. This never waits, so it also refuses state that a fork caught mid-run."""
        if not self._lock.acquire(blocking=False):
            raise UsageError(
                f"{self._model.source}: another thread is running this model, which has state; "
                "load one copy for each thread"
            )

    def release(self, *_: object) -> None:
        self._lock.release()

    __enter__, __exit__ = acquire, release

    def reset(self, prefix: str = "") -> None:
        """Put back the starting value of each array whose name has this prefix."""
        if keys := [key for key in list(self._arrays) if key.startswith(prefix)]:
            with self:
                for key in keys:
                    if key in self._specs:
                        self._arrays[key][...] = starting_value(self._specs[key])
                    else:  # It was restored, but no op has asked for it yet.
                        self._arrays.pop(key, None)

    def save(self) -> dict[str, Array]:
        saved = {_HEADER: np.array([FORMAT_VERSION, self._checksum], np.int64)}
        if self._arrays:
            with self:
                saved |= {key: array.copy() for key, array in list(self._arrays.items())}
        return saved

    def restore(self, saved: Mapping[str, Array]) -> None:
        arrays = {key: np.array(value, order="C") for key, value in saved.items()}
        if problem := self._why_incompatible(np.ravel(arrays.pop(_HEADER, ())).tolist(), arrays):
            raise InputError(f"{self._model.source}: cannot restore this state: {problem}")
        with self:
            self.reset()
            for key, array in arrays.items():
                self._arrays.setdefault(key, array)[...] = array

    def _why_incompatible(self, header: list[int], arrays: Mapping[str, Array]) -> str | None:
        if not header:
            return "it does not come from save_state()"
        if header[0] != FORMAT_VERSION:
            return f"its format version is {header[0]}, and this release reads {FORMAT_VERSION}"
        # Between two models with no state there is nothing to get wrong.
        if header[1:] != [self._checksum] and (arrays or self._arrays):
            return "it was saved from another model"
        for key, array in arrays.items():
            if not key.endswith(layout := _layout(array.dtype, array.shape)):
                return f"{key!r} holds{layout} instead"
        return None

    @cached_property
    def _checksum(self) -> int:
        return zlib.crc32(self._model.content)


def _layout(dtype: np.dtype[np.generic], shape: tuple[int, ...]) -> str:
    return f" {dtype}{list(shape)}"
