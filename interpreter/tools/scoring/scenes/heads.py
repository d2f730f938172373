"""A reader for each `--head`, from one run's outputs to a Scene."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.binding import SourceImage
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.interpreter.tools.scoring.outputs import gives_probabilities
from motelite.interpreter.tools.scoring.scenes.scene import Coverage, Detection, Keypoint, Scene
from motelite.interpreter.tools.wiring import ImageSize, image_size, last_computation
from motelite.kernels.rare.detection_postprocess import overlaps
from motelite.schema.errors import InputError
from motelite.schema.model import Operator
from motelite.schema.tensor import Array, Shape

_POST_PROCESS = "TFLite_Detection_PostProcess"
_THRESHOLD, _KEYPOINT_THRESHOLD = 0.5, 0.2
# The defaults of YOLO's own tools.
_YOLO_THRESHOLD, _YOLO_OVERLAP, _YOLO_MOST_BOXES = 0.25, 0.45, 300
_LARGEST_FRACTION = 2  # A box may reach past the image, but larger coordinates must be pixels.
_HIGHEST_SCORE = 1.05  # A quantized 1 may come back one LSB too high.
_MIN_ANCHORS, _MAX_CLASSES = 20, 1 << 16
_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
# The points of the COCO dataset, in its order.
_BODY = ("nose", *(f"{side} {part}" for part in _PAIRED for side in ("left", "right")))


@dataclass(frozen=True, eq=False)
class HeadOutputs:
    """One run on an image, and what the user said of how to read it."""

    network: Network
    outputs: Sequence[Array]
    image: SourceImage | None
    label_file: str | os.PathLike[str] | None
    threshold: float | None

    def score_threshold(self, default: float) -> float:
        return default if self.threshold is None else self.threshold

    def position_of(self, wanted: str, fits: Callable[[Shape], bool]) -> int:
        """The first output whose shape fits."""
        for position, output in enumerate(self.outputs):
            if output.size and fits(output.shape):
                return position
        shapes = ", ".join(str(list(output.shape)) for output in self.outputs)
        raise InputError(f"this head needs an output of {wanted}, but the model gives {shapes}")

    def names(self, position: int, count: int, unnamed: str = "class", first: int = 0) -> list[str]:
        """A name for each of an output's `count` classes, which are numbered from `first`."""
        labels = self._labels(position, count) or [""] * count
        return [label or f"{unnamed} {index}" for index, label in enumerate(labels, first)]

    def names_up_to(self, position: int, highest: int) -> list[str]:
        """For a head that does not show how many classes it has, so any number of names will do."""
        labels = self._read_labels(position, None)
        if 0 < len(labels) <= highest:
            raise InputError(f"there are {len(labels)} labels, but the model found class {highest}")
        return [name or f"class {at}" for at, name in enumerate(labels or [""] * (highest + 1))]

    def _labels(self, position: int, count: int) -> list[str]:
        """A detector's file often starts with a name for the background, which is passed over."""
        try:
            return self._read_labels(position, count) or self._read_labels(position, count + 1)[1:]
        except InputError as refusal:
            try:
                first, *others = self._read_labels(position, count + 1)
            except InputError:
                raise refusal from None
            if first.casefold().strip("_?") not in ("", "background", "unlabeled"):
                raise
            return others

    def _read_labels(self, position: int, count: int | None) -> list[str]:
        if self.label_file is None:
            return embedded_labels(self.network, position, count) or []
        return read_labels(self.label_file, count, self.network.settings.limits)

    def on_image(self, y: float, x: float) -> tuple[float, float]:
        return self.image.locate(y, x) if self.image else (float(y), float(x))

    def box_scene(
        self, threshold: float, names: Sequence[str], boxes: Array, classes: Array, scores: Array
    ) -> Scene:
        found = []
        for box, index, score in zip(boxes, map(int, classes), scores, strict=True):
            corners = (*self.on_image(*box[:2]), *self.on_image(*box[2:]))
            found.append(Detection(index, names[index], float(score), corners))
        return Scene(self.image, threshold, sorted(found, key=lambda each: -each.score))


def post_process_of(network: Network) -> tuple[Operator, list[int]] | None:
    """The op, and the positions among the model's outputs of its boxes, classes and scores."""
    graph = network.subgraph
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
    return head.box_scene(threshold, names, boxes[rows], classes[rows], scores[rows])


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
    return head.box_scene(threshold, names, boxes, classes, rows[:, 4])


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
    return head.box_scene(threshold, names, boxes[rows], classes[rows], scores[rows])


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
    return head.box_scene(threshold, names, np.array(boxes), np.array(classes), np.array(scores))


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
    tensors = head.network.subgraph.tensors
    scores, axis = (tensors[tensor] for tensor in op.inputs)
    if axis.value is None or scores.rank != 4:  # The file need not declare the shape.
        return seen
    return max(seen, scores.shape[axis.value.item()])


def read_keypoints(head: HeadOutputs) -> Scene:
    """A row for each point: y and x as fractions of the image, and a score."""
    position = head.position_of(
        "[1, points, 3]", lambda shape: shape[-1:] == (3,) and math.prod(shape[:-2]) == 1
    )
    rows = head.outputs[position].reshape(-1, 3)
    if not (rows.min() > -1 and rows.max() < 2 and rows[:, 2].min() > -0.05):
        raise InputError("its values are not y, x and a score from 0 to 1, as MoveNet's are")
    is_body = len(rows) == len(_BODY) and head.label_file is None
    names = _BODY if is_body else head.names(position, len(rows), "point")
    points = [
        Keypoint(index, names[index], float(score), *head.on_image(y, x))
        for index, (y, x, score) in enumerate(rows)
    ]
    return Scene(head.image, head.score_threshold(_KEYPOINT_THRESHOLD), keypoints=points)
