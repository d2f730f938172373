"""Points on a body, as MoveNet gives them."""

import math

from motelite.interpreter.tools.scoring.scenes.head import HeadOutputs
from motelite.interpreter.tools.scoring.scenes.scene import BODY, Keypoint, Scene
from motelite.schema.errors import InputError

MOVENET_SHAPE = (1, 1, 17, 3)
_THRESHOLD = 0.2


def read_keypoints(head: HeadOutputs) -> Scene:
    """A row for each point: y and x as fractions of the image, and a score."""
    position = head.position_of(
        "[1, points, 3]", lambda shape: shape[-1:] == (3,) and math.prod(shape[:-2]) == 1
    )
    rows = head.outputs[position].reshape(-1, 3)
    if not (rows.min() > -1 and rows.max() < 2 and rows[:, 2].min() > -0.05):
        raise InputError("its values are not y, x and a score from 0 to 1, as MoveNet's are")
    is_body = len(rows) == len(BODY) and head.label_file is None
    names = BODY if is_body else head.names(position, len(rows), "point")
    points = [
        Keypoint(index, names[index], float(score), *head.on_image(y, x))
        for index, (y, x, score) in enumerate(rows)
    ]
    return Scene(head.image, head.score_threshold(_THRESHOLD), keypoints=points)
