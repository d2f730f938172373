"""Boxes from the heads of SSD, YOLO and FOMO models."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.scoring.scenes.head import HeadOutputs
from motelite.interpreter.tools.scoring.scenes.scene import Detection, Scene
from motelite.interpreter.tools.wiring import image_size
from motelite.kernels.rare.detection_postprocess import overlaps
from motelite.schema.errors import InputError
from motelite.schema.model import Operator
from motelite.schema.tensor import Array

_POST_PROCESS = "TFLite_Detection_PostProcess"
_THRESHOLD = 0.5
# The defaults of YOLO's own tools.
_YOLO_THRESHOLD, _YOLO_OVERLAP, _YOLO_MOST_BOXES = 0.25, 0.45, 300
_LARGEST_FRACTION = 2  # A box may reach past the image, but larger coordinates must be pixels.
_HIGHEST_SCORE = 1.05  # A quantized 1 may come back one LSB too high.
_MIN_ANCHORS, _MAX_CLASSES = 20, 1 << 16


def post_process_of(network: Network) -> tuple[Operator, list[int]] | None:
    """The op, and the positions among the model's outputs of its boxes, classes and scores."""
    graph = network.model.subgraphs[network.entry.subgraph]
    for op in graph.operators:
        if op.name == _POST_PROCESS and set(op.outputs[:3]) <= set(graph.outputs):
            return op, [graph.outputs.index(tensor) for tensor in op.outputs[:3]]
    return None


def read_ssd(head: HeadOutputs) -> Scene:
    found = post_process_of(head.network)
    if found is None:
        raise InputError(f"an ssd head ends in {_POST_PROCESS}, and this model does not")
    op, positions = found
    boxes, classes, scores = (head.outputs[at][0] for at in positions)
    names = head.names(positions[1], op.options["num_classes"])
    threshold = head.score_threshold(_THRESHOLD)
    rows = (scores >= threshold) & (scores > 0)  # The unused rows are all zeros.
    return _scene(head, threshold, names, boxes[rows], classes[rows], scores[rows])


def read_yolov5(head: HeadOutputs) -> Scene:
    """A row for each box: its centre and size, its score as an object, then each class's."""
    position = head.position_of(
        "[1, boxes, 5 + classes]", lambda shape: len(shape) == 3 and shape[1] >= shape[2] > 5
    )
    rows = head.outputs[position][0]
    is_sorted = len(rows) >= _MIN_ANCHORS and np.all(np.diff(rows[:, 4]) <= 0) and rows[0, 4] > 0
    if rows.shape[1] == 6 and is_sorted and _has_class_numbers(rows):
        raise InputError("its rows are sorted, and end in a class number; say --head end2end")
    _require_scores(rows[:, 4:])
    return _yolo_scene(head, position, rows[:, :4], rows[:, 4:5] * rows[:, 5:])


def read_yolov8(head: HeadOutputs) -> Scene:
    """A column for each box: its centre and size, then each class's score."""
    position = head.position_of(
        "[1, 4 + classes, boxes]", lambda shape: len(shape) == 3 and shape[2] >= shape[1] > 4
    )
    rows = head.outputs[position][0].T
    _require_scores(rows[:, 4:])
    return _yolo_scene(head, position, rows[:, :4], rows[:, 4:])


def read_end_to_end(head: HeadOutputs) -> Scene:
    """A row for each box that survived the model's own NMS: its corners, its score, its class."""
    position = head.position_of("[1, boxes, 6]", lambda shape: len(shape) == 3 and shape[2] == 6)
    rows = head.outputs[position][0]
    _require_scores(rows[:, 4])
    if not _has_class_numbers(rows):
        raise InputError("an end2end head's last column holds class numbers, and this one does not")
    threshold = head.score_threshold(_YOLO_THRESHOLD)
    rows = rows[rows[:, 4] >= threshold]
    classes = np.rint(rows[:, 5]).astype(int)
    names = head.names_up_to(position, classes.max(initial=0))
    boxes = _as_fractions(head, rows[:, :4])[:, [1, 0, 3, 2]]
    return _scene(head, threshold, names, boxes, classes, rows[:, 4])


def _has_class_numbers(rows: Array) -> bool:
    numbers = rows[:, 5]
    is_whole = np.abs(numbers - np.rint(numbers)) < 0.25
    return bool(np.all(is_whole & (numbers > -0.25) & (numbers < _MAX_CLASSES)))


def _as_fractions(head: HeadOutputs, boxes: Array) -> Array:
    """Some exports give x, y, x, y in the input's pixels."""
    size = image_size(head.network)
    if size and boxes.size and np.median(boxes) > _LARGEST_FRACTION:
        return np.asarray(boxes / np.tile([size.width, size.height], 2))
    return boxes


def _yolo_scene(head: HeadOutputs, position: int, places: Array, class_scores: Array) -> Scene:
    # Nearly every anchor is background, so values that are high in most of them are not scores.
    if len(places) >= _MIN_ANCHORS and np.median(class_scores.max(axis=1)) > _YOLO_THRESHOLD:
        raise InputError(
            "most of its boxes would be objects, so some of these values are keypoints or mask "
            "coefficients, which this head does not read"
        )
    places = _as_fractions(head, places)
    centres, sizes = places[:, [1, 0]], places[:, [3, 2]]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    classes, scores = class_scores.argmax(axis=1), class_scores.max(axis=1)
    threshold = head.score_threshold(_YOLO_THRESHOLD)
    rows = _non_max_suppression(boxes, classes, scores, threshold)
    names = head.names(position, class_scores.shape[1])
    return _scene(head, threshold, names, boxes[rows], classes[rows], scores[rows])


def _non_max_suppression(
    boxes: Array, classes: Array, scores: Array, threshold: float
) -> list[int]:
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


def read_fomo(head: HeadOutputs) -> Scene:
    """A grid of scores, with the background first. Cells of a class that touch are one object."""
    position = head.position_of(
        "[1, rows, columns, 1 + classes]", lambda shape: len(shape) == 4 and shape[3] > 1
    )
    grid = head.outputs[position][0, :, :, 1:]
    _require_scores(grid)
    threshold = head.score_threshold(_THRESHOLD)
    boxes, classes, scores = [], [], []
    for index in range(grid.shape[2]):
        for cells in _touching(grid[..., index] >= threshold):
            corners = np.array([cells.min(axis=0), cells.max(axis=0) + 1]) / grid.shape[:2]
            boxes.append(corners.ravel())
            classes.append(index + 1)
            scores.append(grid[cells[:, 0], cells[:, 1], index].max())
    names = ["background", *head.names(position, grid.shape[2], first=1)]
    return _scene(head, threshold, names, np.array(boxes), np.array(classes), np.array(scores))


def _touching(is_set: Array) -> Iterator[Array]:
    """The rows and columns of each group of cells that meet at a side or a corner."""
    left = {(row, column) for row, column in np.argwhere(is_set).tolist()}
    for start in sorted(left):
        if start not in left:
            continue
        left.remove(start)
        group = [start]
        for row, column in group:  # The group grows as it is walked.
            near = left & set(product(range(row - 1, row + 2), range(column - 1, column + 2)))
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
    head: HeadOutputs,
    threshold: float,
    names: Sequence[str],
    boxes: Array,
    classes: Array,
    scores: Array,
) -> Scene:
    found = []
    for box, index, score in zip(boxes, map(int, classes), scores, strict=True):
        corners = (*head.on_image(*box[:2]), *head.on_image(*box[2:]))
        found.append(Detection(index, names[index], float(score), corners))
    return Scene(head.image, threshold, sorted(found, key=lambda each: -each.score))
