"""The contract between an op and the interpreter: configure once, then execute."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from motelite.kernels import handling
from motelite.kernels.node import Node
from motelite.kernels.primitives import Arrays, Primitive
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec


@dataclass(frozen=True, eq=False)
class State:
    """Memory that an op keeps from one run to the next. It starts as `spec.value`, or as zeros."""

    spec: TensorSpec
    shared_as: str = ""  # ops that give the same name share the memory


class Kernel(handling.Handling, ABC):
    """One op of one graph, for one set of shapes.

    A subclass's annotated attributes are its options: each is set from the op's option of the
    same name before `configure`, and keeps its default if the file has none.
    """

    # `configure` may set these.
    primitive: Primitive | None = None
    state: Sequence[State] = ()
    scratch: Sequence[TensorSpec] = ()
    work = 0  # the most that `execute` does beyond reading and writing; see work.py

    @abstractmethod
    def configure(self, node: Node) -> Sequence[TensorSpec]:
        """Check the operands, do all that does not depend on data, and return the output specs.

        Raises OpError, with the cause, for whatever `execute` could not do. If every returned
        spec has a value, the op is folded away and never executed.
        """

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        """Fill `outputs`: the op's own, then an array for each `state`, then each `scratch`.

        All arrays are C-contiguous. Only state and variable inputs keep their contents between
        runs. A kernel that sets `primitive` leaves this method alone, and may then run natively.
        """
        if self.primitive is None:
            raise OpError(f"{type(self).__name__} has no execute() and set no primitive")
        self.primitive.execute(inputs, outputs)
