"""Pure functions from tasks to tasks. Each saves time or memory, and changes no visible value."""

from collections.abc import Callable, Sequence

from motelite.interpreter.passes.aliasing import alias_copies
from motelite.interpreter.task import Task
from motelite.kernels.common.copy import Copy

Pass = Callable[[Sequence[Task]], list[Task]]


def fold_copies(tasks: Sequence[Task]) -> list[Task]:
    """Most small models have one RESHAPE and no PAD, and need not import these two passes."""
    copies = [task.params for task in tasks if type(task.params) is Copy]
    if len(copies) < 2 and all(copy.fill is None for copy in copies):
        return list(tasks)
    from motelite.interpreter.passes.padding import fold_padding
    from motelite.interpreter.passes.transposes import fold_transposes

    # A PAD between two transposes can be folded only once they are gone.
    return fold_padding(fold_transposes(fold_padding(tasks)))


# Aliasing runs last, because the other passes assume that buffers do not overlap.
PASSES: tuple[Pass, ...] = (fold_copies, alias_copies)
