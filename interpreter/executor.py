"""The run loop: gives a Plan's tensors their memory, and executes its tasks in order."""

from collections.abc import Callable, Iterable

import numpy as np

from motelite.interpreter.graph import Step, op_location
from motelite.interpreter.plan import Plan
from motelite.interpreter.state import StateStore
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.params import Arrays, aligned_zeros
from motelite.kernels.kernel import Caller, ControlKernel
from motelite.schema.errors import MoteliteError, RestSkippedError, located
from motelite.schema.tensor import Array

# An observer is called after each op with its input and output arrays, which later ops overwrite.
Observer = Callable[[Step, Arrays, Arrays], None]


class Executor:
    """Write the inputs to `tensors`, call `run`, and read the outputs from `tensors`."""

    def __init__(
        self, plan: Plan, state: StateStore, caller: Caller, observer: Observer | None = None
    ) -> None:
        self.plan, self._state, self._caller, self.observer = plan, state, caller, observer
        self.arena = aligned_zeros(plan.arena_bytes)
        self.tensors = {
            tensor: self._array(buffer)
            for tensor, buffer in plan.buffers.items()
            if buffer in plan.offsets or not buffer.in_arena
        }
        self.schedule = [
            (task, self._arrays(task.inputs), self._arrays(task.outputs + task.scratch))
            for task in plan.tasks
        ]

    def run(self) -> None:
        with np.errstate(all="ignore"):  # Overflow and NaN are silent, as they are in C.
            for task, inputs, outputs in self.schedule:
                if not task.is_folded:
                    self.execute(task, inputs, outputs)
                if self.observer:
                    self.notify(task.steps[0])

    def execute(self, task: Task, inputs: Arrays, outputs: Arrays) -> None:
        step = task.steps[0]
        try:
            if isinstance(step.kernel, ControlKernel):
                self._execute_control_flow(step, step.kernel, inputs, outputs)
            else:
                task.execute(inputs, outputs)
        except MoteliteError as error:
            if isinstance(error, RestSkippedError):  # The op itself has finished.
                self.notify(step)
            with located(*op_location(self.plan.graph.model, self.plan.graph.subgraph, step.index)):
                raise

    def notify(self, step: Step) -> None:
        if self.observer:
            inputs = [self.tensors[tensor] for tensor in step.op.inputs]
            self.observer(step, inputs, [self.tensors[tensor] for tensor in step.op.outputs])

    def _execute_control_flow(
        self, step: Step, kernel: ControlKernel, inputs: Arrays, outputs: Arrays
    ) -> None:
        results = kernel.run(inputs, outputs[len(outputs) - len(kernel.state) :], self._caller)
        if not kernel.shapes_known:  # Dynamic tensors have no place in the arena.
            self.tensors.update(zip(step.op.outputs, results, strict=True))
            return
        for output, result in zip(outputs, results, strict=False):
            if output.flags.writeable:  # A resource variable's handle is a constant.
                output[...] = result

    def _arrays(self, buffers: Iterable[Buffer]) -> Arrays:
        return [self._array(buffer) for buffer in buffers]

    def _array(self, buffer: Buffer) -> Array:
        spec = buffer.spec
        if buffer.state:
            return self._state.array(buffer.state, spec)
        if spec.value is not None:
            return spec.value
        return np.ndarray(spec.shape, spec.dtype, self.arena, self.plan.offsets[buffer])
