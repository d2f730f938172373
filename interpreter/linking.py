"""Control flow inside one native call: a callee's links are spliced into its caller's chain.

This mirrors each control kernel's `run`, which is what runs wherever it does not apply.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from motelite.backends.llvm.chain import Detour, Jump, Link, bind
from motelite.backends.llvm.driver import count_down, move_bytes
from motelite.interpreter.graph import Step, op_place
from motelite.interpreter.plan import Plan
from motelite.kernels.common.params import Arrays
from motelite.kernels.control_flow import CallOnce, Composite, If, While
from motelite.schema.errors import located

if TYPE_CHECKING:
    from motelite.interpreter.frame import FrameCache


class _CannotLinkError(Exception):
    """The callee has to be followed from Python."""


def linked(
    step: Step, inputs: Arrays, outputs: Arrays, plan: Plan, frames: "FrameCache"
) -> list[Link] | None:
    """The links that do what a control kernel would, if shapes and handles are all known now."""
    kernel, operands = step.kernel, step.inputs + step.outputs
    if not (plan.compiled and step.shapes_known) or any(
        spec.is_variable or (spec.type == "resource" and not spec.handle) for spec in operands
    ):
        return None
    linker = _Linker(plan, frames, op_place(plan.graph.model, plan.graph.subgraph, step.index))
    try:
        if type(kernel) is Composite:
            return linker.call(kernel.decomposition_subgraph_index, inputs, outputs)
        if type(kernel) is If:
            first = linker.call(kernel.then_subgraph_index, inputs[1:], outputs)
            second = linker.call(kernel.else_subgraph_index, inputs[1:], outputs)
            to_second = Jump(len(first) + 1, inputs[0], if_set=False)
            return [to_second, *first, Jump(len(second)), *second]
        if type(kernel) is While:  # the loop's values live in its outputs
            verdict = np.zeros(1, bool)
            test = linker.call(kernel.cond_subgraph_index, outputs, [verdict], counted=False)
            body = linker.call(kernel.body_subgraph_index, outputs, outputs)
            loop = [*test, Jump(len(body) + 1, verdict, if_set=False), *body]
            return [*linker.copy(inputs, outputs), *loop, Jump(-len(loop) - 1)]
        if type(kernel) is CallOnce:  # its one output is its state: whether it has been called
            once = linker.call(kernel.init_subgraph_index, (), ())
            once += linker.copy([np.ones(1, bool)], outputs)
            return [Jump(len(once), outputs[0]), *once]
    except _CannotLinkError:
        pass
    return None


class _Linker:
    def __init__(self, plan: Plan, frames: "FrameCache", place: Sequence[str]) -> None:
        self._compiled, self._frames, self._place = plan.compiled, frames, place

    def call(
        self, subgraph: int, inputs: Arrays, outputs: Arrays, counted: bool = True
    ) -> list[Link]:
        callee = self._frames.callee(subgraph, inputs)
        graph = callee.plan.graph
        if graph.pause or any(step.kernel.may_skip_rest for step in graph.steps):
            raise _CannotLinkError
        return [
            *self._spend(graph.work, counted),
            *self.copy(inputs, [callee.arrays[tensor] for tensor in graph.inputs]),
            *callee.chain.links,
            *self.copy([callee.arrays[tensor] for tensor in graph.outputs], outputs),
        ]

    def copy(self, sources: Arrays, targets: Arrays) -> list[Link]:
        pairs = zip(sources, targets, strict=True)
        # A target that cannot be written is a constant: the handle of a variable.
        calls = (move_bytes(source, target) for source, target in pairs if target.flags.writeable)
        return [bind(call, self._compiled) for call in calls]

    def _spend(self, work: int, iterations: int) -> list[Link]:
        budget, flag = self._frames.budget, np.zeros(1, bool)
        count = count_down(np.frombuffer(budget.left, np.int64), (work, iterations, work), flag)
        return [bind(count, self._compiled), Detour(located(*self._place)(budget.settle), flag)]
