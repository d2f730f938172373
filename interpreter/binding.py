"""Gives a Plan's buffers memory, and turns its tasks into the links of a chain."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from motelite.backends.llvm.chain import Detour, Link, bind
from motelite.backends.llvm.routine import STATUS, aligned_zeros
from motelite.interpreter.graph import Step, op_place
from motelite.interpreter.plan import Plan
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.control import ControlKernel
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import starting_value
from motelite.schema.errors import MoteliteError, RestSkippedError, located
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from motelite.interpreter.frame import FrameCache

_MOST_LINKS = 100_000  # beyond that, subgraphs are called from Python

# Called after each step with its input and output arrays, which later steps will overwrite.
Observer = Callable[[Step, Arrays, Arrays], None]


class Binder:
    def __init__(self, plan: Plan, frames: "FrameCache", traced: bool) -> None:
        self._plan, self._frames, self._traced = plan, frames, traced
        self._status = np.zeros(1, np.uint8)
        self.arena = aligned_zeros(plan.arena_bytes)
        self.arrays = {  # by tensor
            tensor: self._array(buffer)
            for tensor, buffer in plan.buffers.items()
            if buffer in plan.offsets or not buffer.in_arena
        }

    def links(self) -> list[Link]:
        links: list[Link] = []
        for task in self._plan.tasks:
            if not task.is_idle:
                links += self._links_of(task, may_link=len(links) < _MOST_LINKS)
            if self._traced:
                links.append(Detour(partial(self._show, task.steps[0])))
        return links

    def _links_of(self, task: Task, may_link: bool) -> list[Link]:
        sides = (task.inputs, task.outputs, task.scratch)
        inputs, outputs, scratch = (list(map(self._array, side)) for side in sides)
        links: list[Link] | None
        if task.steps[0].op.subgraphs and may_link:
            from motelite.interpreter.linking import linked

            if links := linked(task.steps[0], inputs, outputs, self._plan, self._frames):
                return links
        if not task.routine:
            return [Detour(partial(self._execute, task, inputs, outputs + scratch))]
        spaces = {"input": inputs, "output": outputs, "scratch": scratch, "status": [self._status]}
        links = [bind(call, self._plan.compiled, spaces) for call in task.calls]
        if any(argument is STATUS for call in task.calls for argument in call.arguments):
            links.append(Detour(partial(self._execute_again, task, inputs, outputs), self._status))
        return links

    def _array(self, buffer: Buffer) -> Array:
        spec = buffer.spec
        if buffer.state:
            return self._frames.state.array(buffer.state, spec)
        if spec.value is not None:
            return spec.value
        return np.ndarray(spec.shape, spec.dtype, self.arena, self._plan.offsets[buffer])

    def _execute(self, task: Task, inputs: Arrays, outputs: Arrays) -> None:
        step, graph = task.steps[0], self._plan.graph
        try:
            if isinstance(step.kernel, ControlKernel):
                state = outputs[len(outputs) - len(step.kernel.state) :]
                self._keep(step, step.kernel.run(inputs, state, self._frames), outputs)
            else:
                task.execute(inputs, outputs)
        except MoteliteError as error:
            if self._traced and isinstance(error, RestSkippedError):
                self._show(step)
            with located(*op_place(graph.model, graph.subgraph, step.index)):
                raise

    def _execute_again(self, task: Task, inputs: Arrays, outputs: Arrays) -> None:
        self._status[...] = 0
        scratch = task.params.scratch if task.params else ()
        self._execute(task, inputs, [*outputs, *map(starting_value, scratch)])

    def _keep(self, step: Step, results: Arrays, outputs: Arrays) -> None:
        """Store what a control kernel returned."""
        if not step.shapes_known:
            self.arrays.update(zip(step.op.outputs, results, strict=True))
            return
        for output, result in zip(outputs, results, strict=False):
            if output.flags.writeable:  # a variable's handle is a constant
                output[...] = result

    def _show(self, step: Step) -> None:
        sides = (step.op.inputs, step.op.outputs)
        self._frames.observer(step, *([self.arrays[each] for each in side] for side in sides))
