"""Boxes from the heads of SSD, YOLO and FOMO models."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from motelite.interpreter.network import Network, entry_of, model_of
from motelite.interpreter.tools.scoring.scenes.scene import Detection, Scene, Sighting
from motelite.interpreter.tools.wiring import picture_size
from motelite.kernels.rare.detection_postprocess import overlaps
from motelite.schema.errors import InputError
from motelite.schema.model import Operator
from motelite.schema.tensor import Array

_POST_PROCESS = "TFLite_Detection_PostProcess"
_THRESHOLD = 0.5
# The defaults of YOLO's own tools.
_YOLO_THRESHOLD, _YOLO_OVERLAP, _YOLO_MOST_BOXES = 0.25, 0.45, 300
_LARGEST_SHARE = 2  # a box may reach past the picture, but larger figures must be pixels
_HIGHEST_SCORE = 1.05  # a quantized 1 may come back a step too high


def post_process_of(network: Network) -> tuple[Operator, list[int]] | None:
    """The op, and the positions among the model's outputs of its boxes, classes and scores."""
    graph = model_of(network).subgraphs[entry_of(network).subgraph]
    for op in graph.operators:
        if op.name == _POST_PROCESS and set(op.outputs[:3]) <= set(graph.outputs):
            return op, [graph.outputs.index(tensor) for tensor in op.outputs[:3]]
    return None


def read_ssd(sighting: Sighting) -> Scene:
    found = post_process_of(sighting.network)
    if found is None:
        raise InputError(f"an ssd head ends in {_POST_PROCESS}, and this model does not")
    op, positions = found
    boxes, classes, scores = (sighting.outputs[at][0] for at in positions)
    names = sighting.names(positions[1], op.options["num_classes"])
    threshold = sighting.least_score(_THRESHOLD)
    rows = (scores >= threshold) & (scores > 0)  # the unused rows are all zeros
    return _scene(sighting, threshold, names, boxes[rows], classes[rows], scores[rows])


def read_yolov5(sighting: Sighting) -> Scene:
    """A row for each box: its centre and size, its score as an object, then each class's."""
    position = sighting.position_of(
        "[1, boxes, 5 + classes]", lambda shape: len(shape) == 3 and shape[1] >= shape[2] > 5
    )
    rows = sighting.outputs[position][0]
    _require_scores(rows[:, 4:])
    return _yolo_scene(sighting, position, rows[:, :4], rows[:, 4:5] * rows[:, 5:])


def read_yolov8(sighting: Sighting) -> Scene:
    """A column for each box: its centre and size, then each class's score."""
    position = sighting.position_of(
        "[1, 4 + classes, boxes]", lambda shape: len(shape) == 3 and shape[2] >= shape[1] > 4
    )
    rows = sighting.outputs[position][0].T
    _require_scores(rows[:, 4:])
    return _yolo_scene(sighting, position, rows[:, :4], rows[:, 4:])


def _yolo_scene(sighting: Sighting, position: int, places: Array, class_scores: Array) -> Scene:
    size = picture_size(sighting.network)
    if size and np.median(places[:, :2]) > _LARGEST_SHARE:
        places = places / np.tile([size.width, size.height], 2)
    centres, sizes = places[:, [1, 0]], places[:, [3, 2]]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    classes, scores = class_scores.argmax(axis=1), class_scores.max(axis=1)
    threshold = sighting.least_score(_YOLO_THRESHOLD)
    rows = _without_overlaps(boxes, classes, scores, threshold)
    names = sighting.names(position, class_scores.shape[1])
    return _scene(sighting, threshold, names, boxes[rows], classes[rows], scores[rows])


def _without_overlaps(boxes: Array, classes: Array, scores: Array, threshold: float) -> list[int]:
    """Take the best box, drop those of its class that overlap it much, and repeat."""
    left = np.argsort(-scores, kind="stable")
    left = left[scores[left] >= threshold]
    kept: list[int] = []
    while left.size and len(kept) < _YOLO_MOST_BOXES:
        best, left = left[0], left[1:]
        kept.append(best)
        is_near = overlaps(boxes[[best]].T, boxes[left].T) > _YOLO_OVERLAP
        left = left[~(is_near & (classes[left] == classes[best]))]
    return kept


def read_fomo(sighting: Sighting) -> Scene:
    """A grid of scores, with the background first. Cells of a class that touch are one object."""
    position = sighting.position_of(
        "[1, rows, columns, 1 + classes]", lambda shape: len(shape) == 4 and shape[3] > 1
    )
    grid = sighting.outputs[position][0, :, :, 1:]
    _require_scores(grid)
    threshold = sighting.least_score(_THRESHOLD)
    boxes, classes, scores = [], [], []
    for index in range(grid.shape[2]):
        for cells in _touching(grid[..., index] >= threshold):
            corners = np.array([cells.min(axis=0), cells.max(axis=0) + 1]) / grid.shape[:2]
            boxes.append(corners.ravel())
            classes.append(index + 1)
            scores.append(grid[cells[:, 0], cells[:, 1], index].max())
    labels = sighting.labels(position, grid.shape[2]) or [""] * grid.shape[2]
    names = [label or f"class {index}" for index, label in enumerate(["background", *labels])]
    return _scene(sighting, threshold, names, np.array(boxes), np.array(classes), np.array(scores))


def _touching(is_set: Array) -> Iterator[Array]:
    """The rows and columns of each group of cells that meet at a side or a corner."""
    left = {(row, column) for row, column in np.argwhere(is_set).tolist()}
    for start in sorted(left):
        if start not in left:
            continue
        left.remove(start)
        group = [start]
        for row, column in group:  # which grows as it is walked
            near = left.intersection(
                product(range(row - 1, row + 2), range(column - 1, column + 2))
            )
            left -= near
            group += near
        yield np.array(group)


def _require_scores(scores: Array) -> None:
    if not (scores.min() >= 1 - _HIGHEST_SCORE and scores.max() <= _HIGHEST_SCORE):
        raise InputError(
            f"this head's scores run from 0 to 1, but here they run from {scores.min():.4g} to "
            f"{scores.max():.4g}; is it another kind of head?"
        )


def _scene(
    sighting: Sighting,
    threshold: float,
    names: Sequence[str],
    boxes: Array,
    classes: Array,
    scores: Array,
) -> Scene:
    found = [
        Detection(
            index,
            names[index],
            float(score),
            (*sighting.on_photo(*box[:2]), *sighting.on_photo(*box[2:])),
        )
        for box, index, score in zip(boxes, map(int, classes), scores, strict=True)
    ]
    return Scene(sighting.photo, threshold, sorted(found, key=lambda each: -each.score))
