"""A residual ADD, a table or a conversion goes into the layer that makes its input.

The layer moves down to the follower's place, where the other operand of an ADD is ready.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from motelite.interpreter.passes.layers import LayerBackend, is_taken, layer_of
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.fused import Follower, Storage
from motelite.kernels.common.params import Primitive
from motelite.schema.tensor import TensorSpec

_MOST_FOLLOWERS = 3  # each is compiled again for every register of a tile


def fuse_followers(tasks: Sequence[Task], backend: LayerBackend) -> list[Task]:
    reads = Counter(buffer for task in tasks for buffer in task.inputs)
    kept: dict[int, Task] = {}
    layers: dict[Buffer, int] = {}  # the places of those whose output could go, by that output
    for place, task in enumerate(tasks):
        # The latest layer has the least far to move.
        for earlier in sorted(
            (layers[each] for each in task.inputs if each in layers), reverse=True
        ):
            fused = _followed(kept[earlier], task)
            if fused and is_taken(fused, backend):
                task = fused
                del kept[earlier]
                break
        kept[place] = task
        # State may be written while the layer is on its way down.
        if layer_of(task) and not any(each.state for each in task.inputs):
            output = task.outputs[0]
            if output.is_private and reads[output] == 1:
                layers[output] = place
    return list(kept.values())


def _followed(first: Task, second: Task) -> Task | None:
    """The two as one, if the second has one output and all its operands have one shape."""
    layer, so_far = layer_of(first), first.outputs[0]
    assert layer is not None
    others = tuple(each for each in second.inputs if each is not so_far)
    alike = all(each.spec.shape == so_far.spec.shape for each in second.inputs + second.outputs)
    fits = len(others) + bool(layer.other) <= 1 and len(layer.followers) < _MOST_FOLLOWERS
    if not (alike and fits and len(second.outputs) == 1 and second.outputs[0].in_arena):
        return None
    if not isinstance(second.params, Primitive) or layer_of(second):
        return None
    output, shape = second.outputs[0].spec, layer.result.shape
    operands = tuple("so far" if each is so_far else "other" for each in second.inputs)
    follower = Follower(second.params, operands, TensorSpec(output.type, output.shape))
    layer = replace(
        layer,
        followers=(*layer.followers, follower),
        result=Storage.plain(shape, output.type),
        other=Storage.plain(shape, others[0].spec.type) if others else layer.other,
    )
    return Task(layer, first.inputs + others, second.outputs, first.steps + second.steps)
