"""What a model sees in an image: boxes, a mask or keypoints."""

import os
from collections.abc import Callable, Mapping, Sequence

from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.inputs import Input, InputOptions, read_inputs
from motelite.interpreter.tools.scoring.outputs import Output, answer, last_op
from motelite.interpreter.tools.scoring.scenes import heads
from motelite.interpreter.tools.scoring.scenes.scene import Scene
from motelite.interpreter.tools.wiring import image_size
from motelite.schema.errors import InputError
from motelite.schema.metadata import ultralytics_fields

__all__ = ["HEADS", "Scene", "describe_picture", "read_scene", "stated_head"]

_MOVENET_SHAPE = (1, 1, 17, 3)
HEADS: Mapping[str, Callable[[heads.HeadOutputs], Scene]] = {
    "ssd": heads.read_ssd,
    "yolov5": heads.read_yolov5,
    "yolov8": heads.read_yolov8,
    "end2end": heads.read_end_to_end,
    "fomo": heads.read_fomo,
    "mask": heads.read_mask,
    "keypoints": heads.read_keypoints,
}


def describe_picture(
    network: Network | Source,
    image: str | os.PathLike[str],
    head: str | None = None,
    *,
    labels: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    options: InputOptions | None = None,
) -> Scene:
    """Run the model on an image file. `head` is needed where the model does not state it."""
    network = as_network(network)
    head = head or stated_head(network)
    if head is None or head not in HEADS:
        raise InputError(f"say which head the model has: one of {', '.join(HEADS)}")
    inputs = read_inputs(network, [image], options)
    return read_scene(head, network, inputs, answer(network, inputs), labels, threshold)


def stated_head(network: Network) -> str | None:
    """The kind of head, where the model leaves no doubt of it."""
    if heads.post_process_of(network):
        return "ssd"
    fields = ultralytics_fields(network.model, network.settings.limits)
    if fields.get("task") == "detect":  # An export with NMS built in is end-to-end too.
        has_rows = fields.get("end2end") or network.outputs[0].shape[-1:] == (6,)
        return "end2end" if has_rows else "yolov8"
    size = image_size(network)
    if size is None or len(network.outputs) != 1:
        return None
    shape = network.outputs[0].shape
    if last_op(network, 0) in ("ARG_MAX", "SOFTMAX") and shape[:3] == (1, size.height, size.width):
        return "mask"
    return "keypoints" if shape == _MOVENET_SHAPE else None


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
        raise InputError(f"a {head} head is read for one image at a time")
    task = ultralytics_fields(network.model, network.settings.limits).get("task", "detect")
    if task != "detect":
        raise InputError(f"the model's metadata says that its task is {task}, which no head reads")
    image = next((each.image for each in inputs if each.image), None)
    real = [output.real[0, ...] for output in outputs]
    return HEADS[head](heads.HeadOutputs(network, real, image, labels, threshold))
