"""Golden tests of a model, and of a kernel of your own.

`pytest` replays the files in golden/, and `pytest --update-golden` records them again.
"""

import numpy as np

import motelite
from motelite.models import sample_path


def test_model(golden):
    golden.check("digits_int8", np.load(sample_path("digits_int8")), runtime="tflm")


class MyReshape(motelite.Kernel):
    def configure(self, node):
        return [node.output]

    def execute(self, inputs, outputs):
        outputs[0][...] = inputs[0].reshape(outputs[0].shape)


def test_my_kernel(golden):
    golden.check(motelite.load("digits_int8", kernels={"RESHAPE": MyReshape}), runtime="litert")
