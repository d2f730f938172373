"""What a routine makes of a primitive: calls of C kernels, as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from motelite.kernels.common.params import Params
from motelite.schema.tensor import Array, TensorSpec


class CSlot(NamedTuple):
    """An address that is known only once the buffers are placed."""

    space: Literal["input", "output", "scratch"]
    position: int = 0
    offset: int = 0  # in bytes

    def __str__(self) -> str:
        name, const = f"{self.space}{self.position}", "const " * (self.space == "input")
        return f"({const}uint8_t *){name} + {self.offset}" if self.offset else name


INPUT, SECOND_INPUT, OUTPUT = CSlot("input"), CSlot("input", 1), CSlot("output")


class Struct:
    """A constant `struct mote_TAG`, with its members in the order that its header declares them."""

    def __init__(self, tag: str, /, **members: "Value") -> None:
        self.tag, self.members = tag, members


# A str is a name from the headers, a float is a C float, and None is a null pointer.
Value = int | float | str | Array | Struct | CSlot | list[Struct] | list[CSlot] | None


class CCall:
    """A call of `mote_FUNCTION`. The keywords only name its constants."""

    def __init__(self, function: str, /, **arguments: Value) -> None:
        self.function, self.arguments = function, arguments

    @property
    def operands(self) -> list[CSlot]:
        lists = (each if isinstance(each, list) else [each] for each in self.arguments.values())
        found = (value for values in lists for value in values if isinstance(value, CSlot))
        return [operand._replace(offset=0) for operand in found]

    def from_value(self, start: int, site: "CSite") -> "CCall":
        """The same call on the operands' values from that one on."""
        moved = {
            key: each._replace(offset=start * site.spec_of(each).dtype.itemsize)
            for key, each in self.arguments.items()
            if isinstance(each, CSlot)
        }
        return type(self)(self.function, **self.arguments | moved)


class CheckedCall(CCall):
    """A call whose status, unless it is 0, ends the run."""


@dataclass
class CSite:
    """What a routine is told about its task, and where it says how it uses memory."""

    inputs: Sequence[TensorSpec]
    outputs: Sequence[TensorSpec]
    scratch_bytes: list[int] = field(default_factory=list)
    # By input: output 0 may overlap it, if the output starts at least so many bytes lower.
    leads: dict[int, int] = field(default_factory=dict)

    def scratch(self, size: int) -> CSlot:
        self.scratch_bytes.append(size)
        return CSlot("scratch", len(self.scratch_bytes) - 1)

    def spec_of(self, operand: CSlot) -> TensorSpec:
        return (self.inputs if operand.space == "input" else self.outputs)[operand.position]

    def operands(self, inputs: int = 1) -> dict[str, Value]:
        """As arguments: so many inputs, then every output and state."""
        operands = [CSlot("input", position) for position in range(inputs)]
        operands += (CSlot("output", position) for position in range(len(self.outputs)))
        return {str(operand): operand for operand in operands}

    def work_in_place(self, *positions: int) -> None:
        """The kernel goes forward, and reads value n of these inputs before it writes value n."""
        output = self.outputs[0]
        for position in positions:
            if (source := self.inputs[position]).size == output.size:
                self.leads[position] = max(output.nbytes - source.nbytes, 0)


class CRoutine(NamedTuple):
    """A row of the table. `calls` declines a primitive by raising OpError with the cause."""

    params: type[Params]
    header: str  # sources/mote_HEADER.h
    calls: Callable[[Any, CSite], list[CCall]]
