"""Where each buffer is, as a C expression. The arena holds the state, and then the frames."""

from collections.abc import Iterator

import numpy as np

from motelite.interpreter.planner import aligned
from motelite.interpreter.task import Buffer
from motelite.interpreter.tools.device.compiled.constants import Constants
from motelite.interpreter.tools.device.compiled.overlapping import ALIGNMENT
from motelite.interpreter.tools.device.compiled.program import Procedure
from motelite.interpreter.tools.writing import c_text
from motelite.kernels.kernel import starting_value


class Memory:
    def __init__(self, name: str) -> None:
        self.name, self.constants = name, Constants()
        self.state_bytes = 0  # It grows, as each state gets its offset when first addressed.
        self._state: dict[object, tuple[int, Buffer]] = {}

    def address(self, procedure: Procedure, buffer: Buffer, owner: str = "", frame: int = 0) -> str:
        """In terms of `state` and `frame`. A callee's frame starts at `frame` of its caller's."""
        spec = buffer.spec
        if buffer.state:
            key = (buffer.state, spec.type, spec.shape)
            if key not in self._state:
                self._state[key] = self.state_bytes, buffer
                self.state_bytes += aligned(spec.nbytes, ALIGNMENT)
            return f"state + {self._state[key][0]}"
        if spec.value is not None:
            return self.constants.array(f"{owner or self.name}_constant", spec.value)
        return f"frame + {frame + procedure.offsets[buffer]}"

    def resets(self) -> Iterator[str]:
        """The statements that give the state its initial values."""
        for offset, buffer in self._state.values():
            start, note = starting_value(buffer.spec), f"/* {c_text.quoted(buffer.state)} */"
            if len(distinct := np.unique(np.frombuffer(start.tobytes(), np.uint8))) == 1:
                yield f"memset(state + {offset}, {distinct[0]}, {start.nbytes}); {note}"
            elif start.size:
                values = self.constants.array(f"{self.name}_start", start)
                yield f"memcpy(state + {offset}, {values}, {start.nbytes}); {note}"
