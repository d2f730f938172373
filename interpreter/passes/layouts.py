"""Layout propagation: a layer writes its output in the type and padding that the next layers read.

They would otherwise begin by packing a copy of it. Every reader must be a layer, and all must want
the same type. The padding is the widest that any of them needs. Only native code gains from this.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from motelite.backends.llvm.routine import Site
from motelite.backends.llvm.routines.convolution import ROUTINES, preferred_layout
from motelite.backends.llvm.table import unsupported_reason
from motelite.backends.llvm.targets import Target
from motelite.interpreter.passes import PASSES, Pass
from motelite.interpreter.passes.readers import reading
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.convolution import Convolution, Depthwise
from motelite.kernels.common.layout import LayerWithLayouts, Layout
from motelite.schema.tensor import TensorSpec


def native_passes(target: Target) -> tuple[Pass, ...]:
    *first, aliasing = PASSES
    return (*first, partial(propagate_layouts, target=target), aliasing)


def propagate_layouts(tasks: Sequence[Task], target: Target) -> list[Task]:
    result = list(tasks)
    readers: defaultdict[Buffer, set[int]] = defaultdict(set)
    for position, task in enumerate(tasks):
        for buffer in task.inputs:
            readers[buffer].add(position)
    for position, writer in enumerate(result):
        if not (layer := _layer_of(writer)) or not (old := writer.outputs[0]).is_private:
            continue
        layout = _common_layout(layer.result, old, [result[at] for at in readers[old]], target)
        if layout is None or layout.is_plain:
            continue
        new = Buffer(TensorSpec(layout.stored_type, (layout.size,)))
        layer = replace(layer, result=layout)
        writer = replace(writer, params=layer, outputs=(new,))
        site = _site(writer, target)
        if not unsupported_reason(layer, site) and any(row.takes(layer, site) for row in ROUTINES):
            result[position] = writer
            for at in readers[old]:
                reader = _layer_of(result[at])
                assert reader is not None
                reader = replace(reader, source=replace(layout, shape=reader.source.shape))
                result[at] = replace(reading(result[at], old, new), params=reader)
    return result


def _common_layout(
    plain: Layout, image: Buffer, readers: Sequence[Task], target: Target
) -> Layout | None:
    """The layout that all the readers can use without a copy, if there is one."""
    wanted, shapes = [], {plain.shape}
    for task in readers:
        if (layer := _layer_of(task)) is None or image in task.inputs[1:]:
            return None
        if (layout := preferred_layout(layer.layer, _site(task, target))) is None:
            return None
        wanted.append(layout)
        shapes.add(layer.source.shape)
    if len({(each.stored_type, each.offset, each.pad_value) for each in wanted}) != 1:
        return None
    layout = replace(
        wanted[0],
        shape=plain.shape,
        before=tuple(max(each.before[axis] for each in wanted) for axis in (0, 1)),
        after=tuple(max(each.after[axis] for each in wanted) for axis in (0, 1)),
        slack=max(each.slack for each in wanted),
    )
    # A fully connected layer flattens its input, so it cannot skip padding.
    return None if layout.has_padding and len(shapes) > 1 else layout


def _layer_of(task: Task) -> LayerWithLayouts | None:
    """The task's params with their layouts, if it is a 2-D convolution or fully connected layer."""
    layer = task.params
    if type(layer) is LayerWithLayouts:
        return layer
    if (type(layer) is Convolution or type(layer) is Depthwise) and len(layer.window.input) == 2:
        return LayerWithLayouts.of(layer, task.outputs[0].spec.type)
    return None


def _site(task: Task, target: Target) -> Site:
    return Site([each.spec for each in task.inputs], [each.spec for each in task.outputs], target)
