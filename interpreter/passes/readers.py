"""The pattern that several passes share: remove a task when all its readers can absorb it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from motelite.interpreter.task import Buffer, Task

# Takes a task and one of its readers, and returns a task that does the work of both, or None.
Absorb = Callable[[Task, Task], Task | None]


def fold_into_readers(tasks: Sequence[Task], absorb: Absorb) -> list[Task]:
    readers: dict[Buffer, dict[int, None]] = defaultdict(dict)
    for position, task in enumerate(tasks):
        for buffer in task.inputs:
            readers[buffer][position] = None
    current, kept = list(tasks), []
    for task in current:
        # State may have changed by the time that the reader runs.
        movable = task.params and not any(buffer.state for buffer in task.inputs)
        if movable and len(task.outputs) == 1 and task.outputs[0].is_private:
            merged = {at: absorb(task, current[at]) for at in readers[task.outputs[0]]}
            if merged and all(merged.values()):
                for at, both in merged.items():
                    current[at] = replace(both or task, steps=task.steps + current[at].steps)
                continue
        kept.append(task)
    return kept


def reading(task: Task, old: Buffer, new: Buffer) -> Task:
    return replace(task, inputs=tuple(new if each is old else each for each in task.inputs))
