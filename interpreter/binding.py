"""Gives a Plan's buffers memory, and turns its tasks into the links of a chain."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from motelite.interpreter.graph import Step, op_place
from motelite.interpreter.plan import Plan
from motelite.interpreter.state import StateStore
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.control import Caller, ControlKernel
from motelite.kernels.native.chain import Detour, Link, bind
from motelite.kernels.native.routine import aligned_zeros
from motelite.kernels.primitives import Arrays
from motelite.schema.errors import MoteliteError, RestSkippedError
from motelite.schema.places import located
from motelite.schema.tensor import Array

# Called after each step with its input and output arrays, which later steps will overwrite.
Observer = Callable[[Step, Arrays, Arrays], None]


class Neighbours(Caller, Protocol):
    """What the frames of one thread have in common."""

    state: StateStore
    observer: Observer


class Binder:
    def __init__(self, plan: Plan, neighbours: Neighbours, traced: bool) -> None:
        self._plan, self._neighbours, self._traced = plan, neighbours, traced
        self.arena = aligned_zeros(plan.arena_bytes)
        self.arrays = {  # by tensor
            tensor: self._array(buffer)
            for tensor, buffer in plan.buffers.items()
            if buffer in plan.offsets or not buffer.in_arena
        }

    def links(self) -> Iterator[Link]:
        for task in self._plan.tasks:
            inputs, outputs, scratch = (
                list(map(self._array, side)) for side in (task.inputs, task.outputs, task.scratch)
            )
            if task.routine:
                operands = {"input": inputs, "output": outputs, "scratch": scratch}
                yield from (bind(call, self._plan.compiled, operands) for call in task.calls)
            elif not task.is_idle:
                yield Detour(partial(self._execute, task, inputs, outputs + scratch))
            if self._traced:
                yield Detour(partial(self._show, task.steps[0]))

    def _array(self, buffer: Buffer) -> Array:
        spec = buffer.spec
        if buffer.state:
            return self._neighbours.state.array(buffer.state, spec)
        if spec.value is not None:
            return spec.value
        return np.ndarray(spec.shape, spec.dtype, self.arena, self._plan.offsets[buffer])

    def _execute(self, task: Task, inputs: Arrays, outputs: Arrays) -> None:
        step, graph = task.steps[0], self._plan.graph
        try:
            if isinstance(step.kernel, ControlKernel):
                state = outputs[len(outputs) - len(step.kernel.state) :]
                self._keep(step, step.kernel.run(inputs, state, self._neighbours), outputs)
            else:
                (task.primitive or step.kernel).execute(inputs, outputs)
        except MoteliteError as error:
            if self._traced and isinstance(error, RestSkippedError):
                self._show(step)
            with located(*op_place(graph.model, graph.subgraph, step.index)):
                raise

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
        self._neighbours.observer(step, *([self.arrays[each] for each in side] for side in sides))
