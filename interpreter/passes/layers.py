"""What the passes over layers share, and what they ask of a backend."""

from collections.abc import Sequence
from typing import Protocol

from motelite.interpreter.task import Task
from motelite.kernels.common.convolution import Convolution, Depthwise
from motelite.kernels.common.fused import FusedLayer, Storage
from motelite.schema.tensor import TensorSpec

Specs = Sequence[TensorSpec]


class LayerBackend(Protocol):
    def takes(self, layer: FusedLayer, inputs: Specs, outputs: Specs) -> bool:
        """Whether it has a routine for this."""

    def reads_best(self, layer: FusedLayer, inputs: Specs, outputs: Specs) -> Storage | None:
        """How the layer's image must be stored to be read with no copy, if it can be.

        It must also be able to read one with a wider border, or with more to spare.
        """


def specs_of(task: Task) -> tuple[Specs, Specs]:
    return [each.spec for each in task.inputs], [each.spec for each in task.outputs]


def is_taken(task: Task, backend: LayerBackend) -> bool:
    layer = layer_of(task)
    return layer is not None and backend.takes(layer, *specs_of(task))


def layer_of(task: Task) -> FusedLayer | None:
    """The task's primitive as a FusedLayer, if it is a layer over an image."""
    layer = task.params
    if type(layer) is FusedLayer:
        return layer
    if (type(layer) is Convolution or type(layer) is Depthwise) and len(layer.window.input) == 2:
        return FusedLayer.of(layer, task.outputs[0].spec.type)
    return None
