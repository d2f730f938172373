"""Finds how long each buffer lives, and has the planner give it a place in the arena."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from motelite.interpreter.planner import Block, Layout, aligned, plan_arena
from motelite.interpreter.task import Buffer, Task

_MOST_GAPS = 128  # keeps planning linear when thousands of tensors are alive at once


def place(
    tasks: Sequence[Task],
    before: Iterable[Buffer],
    after: Iterable[Buffer],
    alignment: int,
    improve: Callable[[Mapping[Buffer, Block], Layout], Layout] | None = None,
) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the arena's size.

    The buffers of `before` are written before the first task, and those of `after` are read
    after the last. Task n runs at time n + 1. A backend may `improve` on the planner's layout.
    """
    moments = [before, *(task.inputs + task.outputs + task.scratch for task in tasks), after]
    uses = [(time, each) for time, used in enumerate(moments) for each in used if each.in_arena]
    first = {buffer.within or buffer: time for time, buffer in reversed(uses)}
    last = {buffer.within or buffer: time for time, buffer in uses}
    blocks = [Block(aligned(each.spec.nbytes, alignment), first[each], last[each]) for each in last]
    layout = plan_arena(blocks, most_gaps=_MOST_GAPS)
    if improve:
        layout = improve(dict(zip(last, blocks, strict=True)), layout)
    starts = dict(zip(last, layout.offsets, strict=True))
    return {each: starts[each.within or each] + each.offset for _, each in uses}, layout.size
