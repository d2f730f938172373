"""A class for each pixel."""

import math

import numpy as np

from motelite.interpreter.tools.scoring.outputs import gives_probabilities
from motelite.interpreter.tools.scoring.scenes.head import HeadOutputs
from motelite.interpreter.tools.scoring.scenes.scene import Coverage, Scene
from motelite.interpreter.tools.wiring import ImageSize, image_size, last_computation
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape

_THRESHOLD = 0.5
_MAX_CLASSES = 1 << 16


def read_mask(head: HeadOutputs) -> Scene:
    """Each pixel has a class's number, a score for each class, or one score for the foreground."""
    position = head.position_of(
        "[1, rows, columns] or [1, rows, columns, classes]", lambda shape: len(shape) in (3, 4)
    )
    pixels = head.outputs[position][0]
    if pixels.ndim == 3 and _has_classes_first(pixels.shape, image_size(head.network)):
        pixels = pixels.transpose(1, 2, 0)
    pixels, threshold = np.atleast_3d(pixels), head.threshold
    if pixels.shape[2] > 1:
        mask, count = pixels.argmax(axis=2), pixels.shape[2]
    elif threshold is not None or gives_probabilities(head.network, position):
        threshold = head.score_threshold(_THRESHOLD)
        mask, count = (pixels[..., 0] >= threshold).astype(int), 2
    elif (pixels % 1 == 0).all():
        mask = pixels[..., 0].astype(int)
        count = _class_count(head, position, mask)
    else:
        raise InputError("its mask may hold logits; give --threshold 0 if so, or --threshold 0.5")
    names = head.names(position, count)
    covered = np.bincount(mask.ravel()) / mask.size
    shares = [
        Coverage(index, names[index], float(covered[index]))
        for index in np.argsort(-covered, kind="stable").tolist()
        if covered[index]
    ]
    return Scene(head.image, threshold, shares=shares, mask=mask)


def _has_classes_first(shape: Shape, size: ImageSize | None) -> bool:
    """The two axes that have the image's proportions are its rows and columns."""
    height, width = size[:2] if size else (1, 1)
    first, last = (
        abs(math.log(rows * width / (columns * height))) for rows, columns in (shape[1:], shape[:2])
    )
    return first < last or (first == last and bool(size and size.channels_first))


def _class_count(head: HeadOutputs, position: int, mask: Array) -> int:
    """How many classes ARG_MAX chose from, or else as many as the mask shows."""
    if mask.min() < 0 or mask.max() >= _MAX_CLASSES:
        raise InputError(f"values from {mask.min()} to {mask.max()} are not the classes of a mask")
    seen, op = int(mask.max()) + 1, last_computation(head.network, position)
    if op is None or op.name != "ARG_MAX":
        return seen
    tensors = head.network.model.subgraphs[head.network.entry.subgraph].tensors
    scores, axis = (tensors[tensor] for tensor in op.inputs)
    if axis.value is None or scores.rank != 4:  # The file need not declare the shape.
        return seen
    return max(seen, scores.shape[axis.value.item()])
