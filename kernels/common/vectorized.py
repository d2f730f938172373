"""For an elementwise op whose vector loop rounds unlike the scalar loop over its tail."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node


class VectorizedWithTail(Primitive):
    """With all operands flat, `vectors` gives the first `count` values and `rest` the others."""

    count: int
    vectors: Primitive
    rest: Primitive

    @property
    def parts(self) -> Sequence[tuple[Primitive, slice]]:
        return (self.vectors, slice(0, self.count)), (self.rest, slice(self.count, None))

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, *scratch = outputs
        for params, span in self.parts:
            own = [scratch.pop(0) for _ in params.scratch]
            operands = [values.reshape(-1)[span] for values in inputs]
            params.execute(operands, [result.reshape(-1)[span], *own])


def vectorized_with_tail(
    node: Node, lanes: int, configure: Callable[[Node, bool], Primitive]
) -> Primitive:
    """`configure(node, is_tail)` gives the params of each part. The op must not broadcast."""
    tail, left_over = replace(node, arithmetic=node.arithmetic.for_tail), node.output.size % lanes
    count = node.output.size - left_over
    if not (count and left_over):
        return configure(tail, True) if left_over else configure(node, False)

    def flat(whole: Node, size: int) -> Node:
        inputs = tuple(replace(x, shape=(size,), value=None) for x in whole.inputs)
        return replace(whole, inputs=inputs, outputs=(whole.output.with_shape((size,)),))

    vectors, rest = configure(flat(node, count), False), configure(flat(tail, left_over), True)
    return VectorizedWithTail(count, vectors, rest)
