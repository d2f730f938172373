"""A layer writes its image in the type and inside the border that the next layers read.

They would otherwise begin by copying it. Every reader must be a layer, and they must agree on the
type. The border is the widest that any of them needs.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from motelite.interpreter.passes.layers import LayerBackend, is_taken, layer_of, specs_of
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.fused import Storage
from motelite.schema.tensor import TensorSpec


def store_for_readers(tasks: Sequence[Task], backend: LayerBackend) -> list[Task]:
    result = list(tasks)
    readers: defaultdict[Buffer, set[int]] = defaultdict(set)
    for place, task in enumerate(tasks):
        for buffer in task.inputs:
            readers[buffer].add(place)
    for place in range(len(result)):
        writer = result[place]
        if not (layer := layer_of(writer)) or not (old := writer.outputs[0]).is_private:
            continue
        storage = _agreed(layer.result, old, [result[at] for at in readers[old]], backend)
        if storage is None or storage.is_plain:
            continue
        new = Buffer(TensorSpec(storage.stored_type, (storage.size,)))
        writer = replace(writer, params=replace(layer, result=storage), outputs=(new,))
        if is_taken(writer, backend):
            result[place] = writer
            for at in readers[old]:
                result[at] = _reading(result[at], old, new, storage)
    return result


def _agreed(
    plain: Storage, image: Buffer, readers: Sequence[Task], backend: LayerBackend
) -> Storage | None:
    """The storage that suits them all. One that only adds the image can read any."""
    wishes, shapes = [], {plain.shape}
    for task in readers:
        if (layer := layer_of(task)) is None:
            return None
        if task.inputs[0] is image:
            if (wish := backend.reads_best(layer, *specs_of(task))) is None:
                return None
            wishes.append(wish)
            shapes.add(layer.source.shape)
        if layer.other and task.inputs[-1] is image:
            shapes.add(layer.other.shape)
    if len({(wish.stored_type, wish.offset, wish.border) for wish in wishes}) != 1:
        return None
    storage = replace(
        wishes[0],
        shape=plain.shape,
        before=tuple(max(wish.before[axis] for wish in wishes) for axis in (0, 1)),
        after=tuple(max(wish.after[axis] for wish in wishes) for axis in (0, 1)),
        spare=max(wish.spare for wish in wishes),
    )
    # A fully connected layer sees other rows and columns, so a border would be in its way.
    return None if storage.has_border and len(shapes) > 1 else storage


def _reading(task: Task, old: Buffer, new: Buffer, storage: Storage) -> Task:
    layer = layer_of(task)
    assert layer is not None
    if task.inputs[0] is old:
        layer = replace(layer, source=replace(storage, shape=layer.source.shape))
    if layer.other and task.inputs[-1] is old:
        layer = replace(layer, other=replace(storage, shape=layer.other.shape))
    inputs = tuple(new if each is old else each for each in task.inputs)
    return replace(task, params=layer, inputs=inputs)
