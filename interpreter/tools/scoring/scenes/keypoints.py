"""Points on a body, as MoveNet gives them."""

import math
from itertools import pairwise

from motelite.interpreter.tools.scoring.scenes.scene import HeadOutputs, Keypoint, Scene

MOVENET_SHAPE = (1, 1, 17, 3)
_THRESHOLD = 0.2
_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
# The points of the COCO dataset, in its order.
BODY = ("nose", *(f"{side} {part}" for part in _PAIRED for side in ("left", "right")))
_CHAINS = (("eye", "ear"), ("wrist", "elbow", "shoulder", "hip", "knee", "ankle"))
BONES = (
    *(
        (BODY.index(f"{side} {start}"), BODY.index(f"{side} {end}"))
        for side in ("left", "right")
        for chain in _CHAINS
        for start, end in pairwise(chain)
    ),
    *((BODY.index("nose"), BODY.index(f"{side} eye")) for side in ("left", "right")),
    *((BODY.index(f"left {part}"), BODY.index(f"right {part}")) for part in ("shoulder", "hip")),
)


def read_keypoints(head: HeadOutputs) -> Scene:
    """A row for each point: y and x as fractions of the image, and a score."""
    position = head.position_of(
        "[1, points, 3]", lambda shape: shape[-1:] == (3,) and math.prod(shape[:-2]) == 1
    )
    rows = head.outputs[position].reshape(-1, 3)
    is_body = len(rows) == len(BODY) and head.label_file is None
    names = BODY if is_body else head.names(position, len(rows), "point")
    points = [
        Keypoint(index, names[index], float(score), *head.on_image(y, x))
        for index, (y, x, score) in enumerate(rows)
    ]
    return Scene(head.image, head.score_threshold(_THRESHOLD), keypoints=points)
