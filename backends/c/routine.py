"""A routine turns an op's Params into calls of C kernels. These classes describe such calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args

from motelite.backends.c.headers import definition_of
from motelite.backends.slot import Slot
from motelite.schema.tensor import Array, TensorSpec

INPUT, OUTPUT = Slot("input"), Slot("output")


class Struct:
    """A constant `struct mote_TAG`, with its members in the order that its header declares them."""

    def __init__(self, tag: str, /, **members: "Value") -> None:
        self.tag, self.members = tag, members


# A str is a name from the headers, a float is a C float, and None is a null pointer.
Value = int | float | str | Array | Struct | Slot | list[Slot] | None


class Call:
    """A call of `mote_FUNCTION`. The arguments go in order, and their keywords name constants."""

    def __init__(self, function: str, /, **arguments: Value) -> None:
        self.function, self.arguments = function, arguments
        self.header, return_type = definition_of(function)
        self.condition = ""  # If there is one, the call is made only when it holds.
        self.is_checked = return_type == "int"  # A status other than MOTE_OK ends the run.

    @property
    def operands(self) -> list[Slot]:
        lists = (each if isinstance(each, list) else [each] for each in self.arguments.values())
        found = (value for values in lists for value in values if isinstance(value, Slot))
        return [operand._replace(offset=0) for operand in found]


@dataclass
class Site:
    """An op's operands. Its routine records here how the kernel uses memory."""

    inputs: Sequence[TensorSpec]
    outputs: Sequence[TensorSpec]
    is_aligned: bool = False  # Input 0 starts at a multiple of 4.
    # If this is set, a call computes one output row, and input 0 is a ring buffer unless it is 0.
    ring_rows: int | None = None
    scratch_bytes: list[int] = field(default_factory=list)
    # Output 0 may overlap an input listed here, if it starts at least this many bytes lower.
    min_gaps: dict[int, int] = field(default_factory=dict)

    def scratch(self, size: int) -> Slot:
        self.scratch_bytes.append(size)
        return Slot("scratch", len(self.scratch_bytes) - 1)

    @property
    def first_row(self) -> str | int:
        return 0 if self.ring_rows is None else "row"

    def spec_of(self, operand: Slot) -> TensorSpec:
        return (self.inputs if operand.space == "input" else self.outputs)[operand.position]

    def operands(self, inputs: int = 1) -> dict[str, Value]:
        """The first `inputs` inputs, then every output and state, as keyword arguments."""
        operands = [Slot("input", position) for position in range(inputs)]
        operands += (Slot("output", position) for position in range(len(self.outputs)))
        return {f"{each.space}{each.position}": each for each in operands}

    def work_in_place(self, *positions: int) -> None:
        """Declare that the kernel reads element n of these inputs before it writes element n."""
        output = self.outputs[0]
        for position in positions:
            if (source := self.inputs[position]).size == output.size:
                self.min_gaps[position] = max(output.nbytes - source.nbytes, 0)


Routine = Callable[[Any, Site], list[Call]]
_Routine = TypeVar("_Routine", bound=Routine)
ROUTINES: dict[type, list[Routine]] = {}


def routine(function: _Routine) -> _Routine:
    """List a routine for each type in its first parameter's annotation, after the earlier ones."""
    annotation = next(iter(function.__annotations__.values()))
    for params_type in get_args(annotation) or [annotation]:
        ROUTINES.setdefault(params_type, []).append(function)
    return function
