"""Pure functions from tasks to tasks. Each saves time or memory, and changes no visible value."""

from collections.abc import Callable, Sequence

from motelite.interpreter.passes.aliasing import alias_copies
from motelite.interpreter.passes.padding import fold_padding
from motelite.interpreter.passes.transposes import fold_transposes
from motelite.interpreter.task import Task

Pass = Callable[[Sequence[Task]], list[Task]]

# Aliasing runs last, because the other passes assume that buffers do not overlap.
# A PAD between two transposes can be folded only once they are gone.
PASSES: tuple[Pass, ...] = (fold_padding, fold_transposes, fold_padding, alias_copies)
