"""What a model sees in a picture: boxes, a mask or keypoints."""

import os
from collections.abc import Callable, Mapping, Sequence

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs import Input
from motelite.interpreter.tools.scoring.outputs import Output
from motelite.interpreter.tools.scoring.scenes import detections, keypoints, masks
from motelite.interpreter.tools.scoring.scenes.scene import Scene, Sighting
from motelite.interpreter.tools.wiring import last_computation, picture_size
from motelite.schema.errors import InputError

__all__ = ["HEADS", "Scene", "plain_head", "read_scene"]

HEADS: Mapping[str, Callable[[Sighting], Scene]] = {
    "ssd": detections.read_ssd,
    "yolov5": detections.read_yolov5,
    "yolov8": detections.read_yolov8,
    "fomo": detections.read_fomo,
    "mask": masks.read_mask,
    "keypoints": keypoints.read_keypoints,
}


def plain_head(network: Network) -> str | None:
    """The kind of head, where the model leaves no doubt of it."""
    if detections.post_process_of(network):
        return "ssd"
    size = picture_size(network)
    if size is None or len(network.outputs) != 1:
        return None
    shape, op = network.outputs[0].shape, last_computation(network, 0)
    is_choice = op is not None and op.name in ("ARG_MAX", "SOFTMAX")
    if is_choice and shape[:3] == (1, size.height, size.width):
        return "mask"
    return "keypoints" if shape == keypoints.MOVENET_SHAPE else None


def read_scene(
    head: str,
    network: Network,
    inputs: Sequence[Input],
    outputs: Sequence[Output],
    labels: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
) -> Scene:
    """Read the outputs of one run as those of `head`. `labels` is a file of names."""
    if len(outputs[0].real) != 1:
        raise InputError(f"a {head} head is read for one picture at a time")
    photo = next((each.photo for each in inputs if each.photo), None)
    real = [output.real[0, ...] for output in outputs]
    return HEADS[head](Sighting(network, real, photo, labels, threshold))
