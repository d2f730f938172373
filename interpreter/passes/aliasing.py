"""RESHAPE and its kin stop copying: the two ends of a plain copy become the same memory.

So does a slice that is one run of its source, and a part that is one run of a concatenation.
"""

from collections.abc import Sequence
from dataclasses import replace

from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.copy import Copy, Move, View


def alias_copies(tasks: Sequence[Task]) -> list[Task]:
    homes = _Homes()
    kept = []
    for task in tasks:
        copy = task.params
        if type(copy) is not Copy or not _writes_each_value_once(copy, task):
            kept.append(task)
        elif moves := tuple(move for move in copy.moves if not homes.merge(move, task)):
            kept.append(replace(task, params=replace(copy, moves=moves)))
    return [
        replace(task, inputs=homes.aliases(task.inputs), outputs=homes.aliases(task.outputs))
        for task in kept
    ]


class _Homes:
    """Which buffers have moved into others, and to what offsets."""

    def __init__(self) -> None:
        self._moved: dict[Buffer, tuple[Buffer, int]] = {}

    def merge(self, move: Move, task: Task) -> bool:
        """Make the move needless, if the buffer at one of its ends can go inside the other."""
        source, target = (task.inputs + task.outputs)[move.source], task.outputs[move.target]
        if not (source.in_arena and target.in_arena and _is_run(move.read) and _is_run(move.write)):
            return False
        width = target.spec.dtype.itemsize
        size = move.write.size * width
        ends = [(target, move.write.offset * width), (source, move.read.offset * width)]
        for (guest, start), (host, offset) in (ends, ends[::-1]):
            # If it has moved already, then the buffer that it fills moves with it.
            root = self._root(guest)[0]
            fits = start == 0 and root.spec.nbytes == size <= host.spec.nbytes - offset
            same_width = guest.spec.dtype.itemsize == host.spec.dtype.itemsize
            if fits and same_width and root.is_private and root is not self._root(host)[0]:
                self._moved[root] = host, offset
                return True
        return False

    def aliases(self, buffers: Sequence[Buffer]) -> tuple[Buffer, ...]:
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
        if root is not buffer:  # so that a long run of reshapes is walked only once
            self._moved[buffer] = root, offset
        return root, offset


def _writes_each_value_once(copy: Copy, task: Task) -> bool:
    """Otherwise it would overwrite the values of a buffer that had moved into its output."""
    written = sum(move.write.size for move in copy.moves)
    sizes = [buffer.spec.size for buffer in task.outputs]
    return copy.fill is None and all(sizes) and written == sum(sizes)


def _is_run(view: View) -> bool:
    """Whether its values are neighbours, in order."""
    axes = zip(view.shape, view.strides, View.of(view.shape).strides, strict=True)
    return view.offset >= 0 and all(extent == 1 or step == dense for extent, step, dense in axes)
