"""The constants of a compiled model, each defined once, ahead of its first use."""

import re
from collections import Counter

import numpy as np

from motelite.backends.c.routine import Struct, Value
from motelite.backends.slot import Slot
from motelite.interpreter.tools.writing import c_text
from motelite.schema.tensor import Array

_LINE_LENGTH = 100


def slot_name(slot: Slot) -> str:
    return f"{slot.space}{slot.position}"


class Constants:
    def __init__(self, name: str) -> None:
        self.array_bytes, self._placement = 0, f" {name.upper()}_PLACEMENT"
        self._definitions: list[str] = []
        self._arrays: dict[tuple[str, bytes], str] = {}
        self._taken = Counter[str]()

    def new_definitions(self) -> list[str]:
        """The definitions that were added since the last call."""
        definitions, self._definitions = self._definitions, []
        return definitions

    def unique(self, name: str) -> str:
        """The name as a C identifier, numbered if it has been given out before."""
        name = re.sub(r"[^A-Za-z0-9_]+", "_", name)
        self._taken[name] += 1
        return name if self._taken[name] == 1 else self.unique(f"{name}_{self._taken[name]}")

    def array(self, name: str, array: Array) -> str:
        if array.dtype.kind == "c" or array.dtype == np.float16:  # Kernels only copy these.
            array = np.frombuffer(array.tobytes(), f"u{array.dtype.itemsize}")
        placement = self._placement if name.endswith("weights") else ""
        key = (array.dtype.name + placement, array.tobytes())
        if key not in self._arrays:
            self._arrays[key] = self.unique(name)
            self._definitions.append(c_text.constant_array(self._arrays[key], array, placement))
            self.array_bytes += array.nbytes
        return self._arrays[key]

    def argument(self, owner: str, key: str, value: Value) -> str:
        """An expression for the value. A struct is defined, and passed by its address."""
        if isinstance(value, Slot):
            pointer = "const uint8_t *" if value.space == "input" else "uint8_t *"
            name = slot_name(value)
            return f"({pointer}){name} + {value.offset}" if value.offset else name
        if not isinstance(value, Struct):
            return self._literal(owner, key, value, "")
        name, body = self.unique(f"{owner}_{key}"), self._initializer(owner, value, "")
        self._definitions.append(f"static const struct mote_{value.tag} {name} = {body};")
        return f"&{name}"

    def _literal(self, owner: str, key: str, value: Value, indent: str) -> str:
        if isinstance(value, np.ndarray):
            return self.array(f"{owner}_{key}", value)
        if isinstance(value, Struct):
            return self._initializer(owner, value, indent)
        if isinstance(value, str) or value is None:
            return value or "NULL"
        assert not isinstance(value, Slot | list)
        if isinstance(value, float | np.floating):
            return c_text.number(float(np.float32(value)), "f")
        return c_text.number(int(value))

    def _initializer(self, owner: str, struct: Struct, indent: str) -> str:
        """Members are named in comments, as C++ had no designated initializers before 2020."""
        inner, lines = f"{indent}    ", [""]
        for key, value in struct.members.items():
            member = f" /* {key} */ {self._literal(owner, key, value, inner)},"
            joined = inner + lines[-1] + member
            if lines[-1] and ("\n" in joined or len(joined) > _LINE_LENGTH):
                lines.append("")
            lines[-1] += member
        return "{\n" + "".join(f"{inner}{line[1:]}\n" for line in lines) + f"{indent}}}"
