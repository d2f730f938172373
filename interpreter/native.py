"""The interpreter's one seam with the LLVM backend. A run on NumPy never imports this file.

`NativeBackend` compiles a Plan's tasks, and `NativeExecutor` replaces `Executor.run` with a command
list, which is one call into machine code.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from motelite.backends import llvm
from motelite.backends.llvm import threads
from motelite.backends.llvm.commands import Command, CommandList, HostCallback, Jump, bind
from motelite.backends.llvm.driver import count_down, move_bytes
from motelite.backends.llvm.routine import STATUS, Code, Compiled, Site
from motelite.interpreter.executor import Executor
from motelite.interpreter.graph import Step, op_location
from motelite.interpreter.passes.layouts import native_passes
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.budget import Budget
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import starting_value
from motelite.schema.errors import located
from motelite.schema.tensor import Array, TensorSpec

_MAX_FUNCTIONS, _MAX_CALLS = 2000, 200_000  # These take about a minute to compile and bind.
_MAX_COMMANDS = 100_000  # Beyond this, subgraphs are called from Python and not inlined.


def why_unavailable() -> str | None:
    return llvm.why_unavailable()


class NativeBackend:
    """The `plan.Backend` for one instruction set."""

    def __init__(self, instruction_set: str | None) -> None:
        self._target = llvm.host_target(instruction_set)
        self.name, self.passes = self._target.name, native_passes(self._target)

    def choose_routines(self, tasks: Sequence[Task]) -> Iterator[Task]:
        codes, calls = set[Code](), 0
        for task in tasks:
            if len(codes) > _MAX_FUNCTIONS or calls > _MAX_CALLS:
                yield task.in_numpy("the ops before it are as many as may be compiled")
            else:
                yield (task := self._with_routine(task))
                codes.update(call.code for call in task.calls)
                calls += len(task.calls)

    def compile(self, tasks: Sequence[Task]) -> Compiled:
        return llvm.compile_calls([call for task in tasks for call in task.calls], self._target)

    def _with_routine(self, task: Task) -> Task:
        if task.params is None:
            return task.in_numpy("the op is written in NumPy only")
        inputs, outputs = ([each.spec for each in side] for side in (task.inputs, task.outputs))
        site = Site(inputs, outputs, self._target)
        routine = llvm.choose_routine(task.params, site)
        if isinstance(routine, str):
            return task.in_numpy(routine)
        calls = [call for call in routine.calls(task.params, site) if call.tiles]
        scratch = (Buffer(TensorSpec("uint8", (size,))) for size in site.scratch_bytes)
        return replace(task, routine=routine.name, calls=calls, scratch=tuple(scratch))


class _Context(Protocol):
    """What is needed here of an ExecutionContext."""

    budget: Budget
    threads: int

    def callee(self, subgraph: int, inputs: Arrays) -> Any: ...


class _CannotInlineError(Exception):
    """The subgraph has to be called from Python."""


class NativeExecutor:
    """Runs an Executor's tasks in its memory. A task with no routine calls back into it."""

    def __init__(self, executor: Executor, context: _Context) -> None:
        self._executor, self._context, self._compiled = executor, context, executor.plan.compiled
        self.cycles = sum(call.cycles for task in executor.plan.tasks for call in task.calls)
        self.commands: list[Command] = []
        for task, inputs, outputs in executor.schedule:
            if not task.is_folded:
                self.commands += self._commands_of(task, inputs, outputs)
            if executor.observer:
                self.commands.append(HostCallback(partial(executor.notify, task.steps[0])))
        self._list = CommandList(self.commands, self._compiled, context.threads)
        self.run = self._list.fastest_run

    def run_batch(self, batches: Arrays, outputs: Arrays) -> None:
        """Loop over the samples in one native call."""
        graph, tensors = self._executor.plan.graph, self._executor.tensors
        inputs = [tensors[tensor] for tensor in graph.inputs]
        batches = list(map(np.ascontiguousarray, batches, (each.dtype for each in inputs)))
        left, done = np.array([len(batches[0]) - 1], np.int64), np.zeros(1, bool)
        body = [
            *self._copy(batches, inputs),
            *self.commands,
            *self._copy([tensors[tensor] for tensor in graph.outputs], outputs),
            bind(count_down(left, [1], done), self._compiled),
        ]
        CommandList([*body, Jump(-len(body) - 1, done, if_set=False)], self._compiled).run()

    def start_workers(self, count: int, work: Callable[[], None]) -> Sequence[Any]:
        """Futures that bring the number of threads up to `count`, or to the number of CPUs."""
        return threads.start_workers(threads.usable_threads(count) - 1, work)

    def repeating(
        self, task: Task, inputs: Arrays, outputs: Arrays, count: int
    ) -> Callable[[], None]:
        """A function that runs one task this many times in a row, to time it."""
        return CommandList(self._commands_of(task, inputs, outputs) * count, self._compiled).run

    def _commands_of(self, task: Task, inputs: Arrays, outputs: Arrays) -> list[Command]:
        if task.steps[0].op.subgraphs and len(self.commands) < _MAX_COMMANDS:
            with suppress(_CannotInlineError):
                return self._control_flow(task.steps[0], inputs, outputs)
        executor = self._executor
        if not task.routine:
            return [HostCallback(partial(executor.execute, task, inputs, outputs))]
        outputs, scratch = outputs[: len(task.outputs)], outputs[len(task.outputs) :]
        status = np.zeros(1, np.uint8)
        spaces = {"input": inputs, "output": outputs, "scratch": scratch, "status": [status]}
        commands: list[Command] = [bind(call, self._compiled, spaces) for call in task.calls]
        if any(argument is STATUS for call in task.calls for argument in call.arguments):
            retry = partial(_retry_in_numpy, executor, task, inputs, outputs, status)
            commands.append(HostCallback(retry, status))
        return commands

    def _control_flow(self, step: Step, inputs: Arrays, outputs: Arrays) -> list[Command]:
        """What the kernel's `run` does, as jumps around its inlined subgraphs."""
        from motelite.kernels.control_flow import CallOnce, Composite, If, While

        if not step.shapes_known or any(
            spec.is_variable or (spec.type == "resource" and not spec.handle)
            for spec in step.inputs + step.outputs
        ):
            raise _CannotInlineError
        kernel, inline = step.kernel, partial(self._inline, step)
        if type(kernel) is Composite:
            return inline(kernel.decomposition_subgraph_index, inputs, outputs)
        if type(kernel) is If:
            then = inline(kernel.then_subgraph_index, inputs[1:], outputs)
            other = inline(kernel.else_subgraph_index, inputs[1:], outputs)
            return [Jump(len(then) + 1, inputs[0], if_set=False), *then, Jump(len(other)), *other]
        if type(kernel) is While:  # The loop variables live in the op's outputs.
            condition = np.zeros(1, bool)
            test = inline(kernel.cond_subgraph_index, outputs, [condition], counted=False)
            body = inline(kernel.body_subgraph_index, outputs, outputs)
            loop = [*test, Jump(len(body) + 1, condition, if_set=False), *body]
            return [*self._copy(inputs, outputs), *loop, Jump(-len(loop) - 1)]
        if type(kernel) is CallOnce:  # Its one output is its state: whether it has been called.
            once = inline(kernel.init_subgraph_index, (), ())
            once += self._copy([np.ones(1, bool)], outputs)
            return [Jump(len(once), outputs[0]), *once]
        raise _CannotInlineError

    def _inline(
        self, caller: Step, subgraph: int, inputs: Arrays, outputs: Arrays, counted: bool = True
    ) -> list[Command]:
        if deferred := self._context.callee(subgraph, inputs).deferred:
            deferred.is_due = True  # It is about to be inlined.
        callee, budget = self._context.callee(subgraph, inputs), self._context.budget
        graph, exhausted = callee.plan.graph, np.zeros(1, bool)
        if graph.dynamic_shape or any(step.kernel.may_skip_rest for step in graph.steps):
            raise _CannotInlineError
        counters, costs = np.frombuffer(budget.left, np.int64), (graph.work, counted, graph.work)
        location = op_location(graph.model, self._executor.plan.graph.subgraph, caller.index)
        return [
            bind(count_down(counters, costs, exhausted), self._compiled),
            HostCallback(located(*location)(budget.settle), exhausted),
            *self._copy(inputs, [callee.tensors[tensor] for tensor in graph.inputs]),
            *(callee.native.commands if callee.native else [HostCallback(callee.run_tasks)]),
            *self._copy([callee.tensors[tensor] for tensor in graph.outputs], outputs),
        ]

    def _copy(self, sources: Arrays, targets: Arrays) -> list[Command]:
        pairs = zip(sources, targets, strict=True)
        # A target that cannot be written is a constant: the handle of a resource variable.
        calls = (move_bytes(source, target) for source, target in pairs if target.flags.writeable)
        return [bind(call, self._compiled) for call in calls]


def _retry_in_numpy(
    executor: Executor, task: Task, inputs: Arrays, outputs: Arrays, status: Array
) -> None:
    """The routine met a value that it cannot handle. NumPy gives the result, or the error."""
    status[...] = 0
    scratch = task.params.scratch if task.params else ()
    executor.execute(task, inputs, [*outputs, *map(starting_value, scratch)])
