"""What every kernel inherits: options, operand checks and window geometry."""

import itertools
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import motelite
from motelite import Kernel, Node, OpError, TensorSpec, kernels
from motelite.kernels.common.checks import broadcast_shape
from motelite.kernels.common.window import Window
from motelite.kernels.registry import find_kernel
from tests.support import oracles
from tests.support.builder import Tensor, constant, one_op


@dataclass
class Options(Kernel):
    count: int = 1
    gain: float = 1.0
    flag: bool = False
    sizes: tuple = ()

    def configure(self, node):
        return node.outputs


def test_options_take_the_kind_of_their_defaults():
    prototype = Options()
    given = {"count": 3, "gain": 2, "flag": 1, "sizes": [4], "state": 1, "configure": 1}
    kernel = prototype.with_options(given)
    assert repr(kernel) == "Options(count=3, gain=2.0, flag=True, sizes=(4,))"
    assert kernel.state == ()
    assert prototype == Options()


@pytest.mark.parametrize(
    "options", [{"count": True}, {"count": 1.0}, {"gain": True}, {"flag": "no"}, {"sizes": 1}]
)
def test_an_option_of_another_kind_is_refused(options):
    with pytest.raises(OpError, match=f"option {next(iter(options))} is"):
        Options().with_options(options)


def test_operands_are_counted():
    node = Node((TensorSpec("int8"),), ())
    assert [spec.is_absent for spec in node.operands(1, optional=1)] == [False, True]
    with pytest.raises(OpError, match="has 1 inputs, but takes 2"):
        node.operands(2)
    with pytest.raises(OpError, match="has 0 outputs, but gives 1"):
        node.results(1)


def test_broadcasting_is_numpys():
    shapes = [(), (0,), (1,), (3,), (2, 1), (2, 3)]
    for pair in itertools.product(shapes, repeat=2):
        specs = [TensorSpec("int8", shape) for shape in pair]
        try:
            expected = np.broadcast_shapes(*pair)
        except ValueError:
            with pytest.raises(OpError, match="do not broadcast"):
                broadcast_shape(*specs)
        else:
            assert broadcast_shape(*specs) == expected


def test_a_valid_window_has_litert_s_count():
    for extent, taps, stride in itertools.product(range(5), range(1, 9), range(1, 4)):
        count = int((extent + stride - taps) / stride)  # C's division
        if count < 0:
            with pytest.raises(OpError, match="does not fit"):
                Window.of("VALID", (extent,), (taps,), (stride,))
        else:
            window = Window.of("VALID", (extent,), (taps,), (stride,))
            assert (window.output, window.before, window.padded) == ((count,), (0,), (extent,))


@pytest.mark.skipif(not oracles.installed(), reason="needs the runtimes")
@pytest.mark.parametrize("backend", ["numpy", "auto"])
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "AVERAGE_POOL_2D"])
@pytest.mark.parametrize("taps", [4, 5, 7])
def test_a_filter_that_just_misses_gives_an_empty_output(name, taps, backend):
    options = {"padding": "VALID", "stride_h": 3, "stride_w": 1}
    inputs = [Tensor("float32", (1, 2, 3, 1))]
    if "POOL" in name:
        options |= {"filter_height": taps, "filter_width": 1}
    else:
        inputs += [constant(np.ones((1, taps, 1, 1), np.float32)), constant([0.0])]
    model = one_op(name, inputs, [Tensor("float32", (1, 0, 3, 1))], options)
    x = np.ones((1, 2, 3, 1), np.float32)
    ((expected,),) = oracles.run("litert", model, [[x]]).outputs
    assert motelite.load(model, backend=backend).run(x).shape == expected.shape == (1, 0, 3, 1)


def test_the_public_kernels_are_the_registered_ones():
    registered = ("FFTScale", "ONE_HOT", "PRELU", "QuantizationSymmetric", "SELECT", "SELECT_V2")
    public = [getattr(kernels, name) for name in kernels.__all__]
    assert public == [type(find_kernel(name)) for name in registered]
    assert not hasattr(kernels, "Missing")


def test_importing_motelite_imports_no_op():
    script = "import sys, motelite.kernels; sys.exit('motelite.kernels.prelu' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
