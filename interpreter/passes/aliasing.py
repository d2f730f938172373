"""Copy elision: the input and output of RESHAPE, SQUEEZE and the like share their memory.

So do a contiguous slice and its source, and a contiguous part of a concatenation and the whole.
"""

from collections.abc import Sequence
from dataclasses import replace

from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.copy import Copy, Move, View


def alias_copies(tasks: Sequence[Task]) -> list[Task]:
    aliases = _Aliases()
    kept = []
    for task in tasks:
        copy = task.params
        if type(copy) is not Copy or not _writes_each_value_once(copy, task):
            kept.append(task)
        elif moves := tuple(move for move in copy.moves if not aliases.merge(move, task)):
            kept.append(replace(task, params=replace(copy, moves=moves)))
    return [
        replace(task, inputs=aliases.resolve(task.inputs), outputs=aliases.resolve(task.outputs))
        for task in kept
    ]


class _Aliases:
    """A union-find of the buffers that lie inside others, with their byte offsets."""

    def __init__(self) -> None:
        self._moved: dict[Buffer, tuple[Buffer, int]] = {}

    def merge(self, move: Move, task: Task) -> bool:
        """Elide the move, if its source can lie inside its target or the other way round."""
        source, target = (task.inputs + task.outputs)[move.source], task.outputs[move.target]
        in_arena = source.in_arena and target.in_arena
        if not (in_arena and _is_contiguous(move.read) and _is_contiguous(move.write)):
            return False
        width = target.spec.dtype.itemsize
        size = move.write.size * width
        ends = [(target, move.write.offset * width), (source, move.read.offset * width)]
        for (inner, start), (outer, offset) in (ends, ends[::-1]):
            # If `inner` is already an alias, its whole root moves with it.
            root = self._root(inner)[0]
            fits = start == 0 and root.spec.nbytes == size <= outer.spec.nbytes - offset
            same_width = inner.spec.dtype.itemsize == outer.spec.dtype.itemsize
            if fits and same_width and root.is_private and root is not self._root(outer)[0]:
                self._moved[root] = outer, offset
                return True
        return False

    def resolve(self, buffers: Sequence[Buffer]) -> tuple[Buffer, ...]:
        places = ((buffer, *self._root(buffer)) for buffer in buffers)
        return tuple(
            buffer if root is buffer else Buffer(buffer.spec, within=root, offset=offset)
            for buffer, root, offset in places
        )

    def _root(self, buffer: Buffer) -> tuple[Buffer, int]:
        root, offset = buffer, 0
        while root in self._moved:
            root, further = self._moved[root]
            offset += further
        if root is not buffer:  # Path compression pays on long chains of reshapes.
            self._moved[buffer] = root, offset
        return root, offset


def _writes_each_value_once(copy: Copy, task: Task) -> bool:
    """A copy that wrote a value twice would overwrite an input that aliases its output."""
    written = sum(move.write.size for move in copy.moves)
    sizes = [buffer.spec.size for buffer in task.outputs]
    return copy.fill is None and all(sizes) and written == sum(sizes)


def _is_contiguous(view: View) -> bool:
    """Whether the view's values are adjacent in memory, and in order."""
    axes = zip(view.shape, view.strides, View.of(view.shape).strides, strict=True)
    return view.offset >= 0 and all(extent == 1 or step == dense for extent, step, dense in axes)
