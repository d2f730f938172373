"""Folds a PAD into the padding of the convolution that reads it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.interpreter.passes.readers import fold_into_readers, reading
from motelite.interpreter.passes.views import simplified
from motelite.interpreter.task import Task
from motelite.kernels.common.convolution import Convolution, Depthwise
from motelite.kernels.common.copy import Copy, Move, View


def fold_padding(tasks: Sequence[Task]) -> list[Task]:
    return fold_into_readers(tasks, _fold_into_conv)


def _fold_into_conv(pad: Task, layer: Task) -> Task | None:
    copy, conv = pad.params, layer.params
    if type(copy) is not Copy or len(copy.moves) != 1 or copy.fill is None:
        return None
    if type(conv) is not Convolution and type(conv) is not Depthwise:
        return None
    (move,), window, padded = copy.moves, conv.window, pad.outputs[0].spec
    image, whole = pad.inputs[move.source], (conv.batches, *window.input, conv.channels)
    inner = image.spec.shape
    if copy.fill != conv.input_zero_point or padded.shape != whole or len(inner) != len(whole):
        return None

    corner = tuple(map(int, np.unravel_index(move.write.offset, whole)))
    box = View(inner, View.of(whole).strides, move.write.offset)
    after = np.subtract(whole, inner) - corner
    if simplified(move) != simplified(Move(View.of(inner), box, move.source)) or after.min() < 0:
        return None
    if (inner[0], inner[-1]) != (whole[0], whole[-1]):
        return None
    before = tuple(map(int.__add__, window.before, corner[1:-1]))
    wider = replace(window, input=inner[1:-1], before=before)
    # Routines assume that every window overlaps the image, as it does with SAME padding.
    for axis, extent in enumerate(wider.input):
        reach = (wider.filter[axis] - 1) * wider.dilation[axis]
        if max(before[axis], wider.padded[axis] - before[axis] - extent) > reach:
            return None
    layer = reading(layer, pad.outputs[0], image)
    return replace(layer, params=replace(conv, window=wider))
