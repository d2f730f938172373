"""How a backend's routine names a buffer whose address is not yet known."""

from typing import Literal, NamedTuple

import numpy as np


class Slot(NamedTuple):
    """An operand of an op, or its scratch memory. The memory planner gives it an address later."""

    space: Literal["input", "output", "scratch", "status"]
    position: int = 0
    offset: int = 0  # It counts bytes.

    def at(self, elements: int, kind: str) -> "Slot":
        return self._replace(offset=self.offset + elements * np.dtype(kind).itemsize)
