"""An elementwise op that a runtime computes in one way for whole vectors, and then in another."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.kernels.common.params import Arrays, Primitive
from motelite.schema.tensor import TensorSpec


@dataclass(frozen=True, eq=False)
class VectorizedWithTail(Primitive):
    """With all operands flat, `vectors` gives the first `count` values and `rest` the others."""

    count: int
    vectors: Primitive
    rest: Primitive

    stage_fields = ("vectors", "rest")

    @property
    def parts(self) -> Sequence[tuple[Primitive, slice]]:
        return (self.vectors, slice(0, self.count)), (self.rest, slice(self.count, None))

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [*self.vectors.scratch, *self.rest.scratch]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, *scratch = outputs
        for params, span in self.parts:
            own = [scratch.pop(0) for _ in params.scratch]
            operands = [values.reshape(-1)[span] for values in inputs]
            params.execute(operands, [result.reshape(-1)[span], *own])
