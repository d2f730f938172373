"""Kernels that users pass to load()."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite import kernels as public
from motelite.kernels import PRelu
from tests.golden.cases import _control as models
from tests.golden.cases._control import doubled, floats
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op


@dataclass
class Scale(motelite.Kernel):
    factor: float = 2.0

    def configure(self, node):
        (x,) = node.operands(1)
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs, outputs):
        outputs[0][...] = inputs[0] * self.factor


class Difference(motelite.Kernel):
    def configure(self, node):
        (x,) = node.operands(1)
        self.state = [motelite.State(motelite.TensorSpec(x.type, x.shape))]
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs, outputs):
        result, previous = outputs
        result[...] = inputs[0] - previous
        previous[...] = inputs[0]


class PReluPlusOne(PRelu):
    def execute(self, inputs, outputs):
        super().execute(inputs, outputs)
        outputs[0] += 1


def custom(value, options=None):
    return [Op("Mine", [value], [models.like(value)], options)]


@pytest.mark.parametrize(
    ("kernel", "options", "factor"),
    [(Scale, None, 2), (Scale(3), None, 3), (Scale(3), {"factor": 0.5, "other": 1}, 0.5)],
)
def test_a_custom_op_between_builtin_ones(backend, kernel, options, factor):
    first = doubled(floats(2))
    second = custom(first[0].outputs[0], options)
    model = build(Graph([*first, *second, *doubled(second[0].outputs[0])]))
    net = motelite.load(model, backend=backend, kernels={"Mine": kernel})
    for each in (net, pickle.loads(pickle.dumps(net))):
        assert each.run([1, -2]).tolist() == [4 * factor, -8 * factor]
    with pytest.raises(motelite.OpError, match="Mine"):
        motelite.load(model)


def test_a_custom_op_in_a_loop(backend):
    net = motelite.load(models.repeat(floats(1), custom), backend=backend, kernels={"Mine": Scale})
    assert net.run([5], [1])[0].tolist() == [32]


def test_a_custom_op_with_state_through_the_interpreter(backend):
    model = build(Graph(custom(floats(1))))
    it = motelite.Interpreter(model_content=model, backend=backend, kernels={"Mine": Difference})
    it.allocate_tensors()

    def step(value):
        it.set_tensor(0, np.float32([value]))
        it.invoke()
        return it.get_tensor(1).item()

    assert [step(3), step(10)] == [3, 7]
    it.reset_all_variables()
    assert step(10) == 10


@pytest.mark.parametrize(
    ("kernels", "expected"), [({"PRELU": PReluPlusOne}, [0, 5]), ({}, [-1, 4])]
)
def test_a_replaced_builtin_runs_its_own_execute(backend, kernels, expected):
    model = one_op("PRELU", [floats(2), constant([0.5])], [floats(2)])
    assert motelite.load(model, backend=backend, kernels=kernels).run([-2, 4]).tolist() == expected


def test_a_kernel_is_held_to_the_declared_type():
    class Wrong(Scale):
        def configure(self, node):
            return node.inputs

    model = one_op("Mine", [floats(1)], [Tensor("int32", (1,))])
    with pytest.raises(motelite.OpError, match=r"op 0 \(Mine\): gives float32"):
        motelite.load(model, kernels={"Mine": Wrong})


class OwnParams(Scale):
    def configure(self, node):
        self.params = np.float32([3, 4])
        return super().configure(node)

    def execute(self, inputs, outputs):
        outputs[0][...] = inputs[0] * self.params


@dataclass
class ParamsOption(OwnParams):
    params: float = 1.0
    configure = Scale.configure


@pytest.mark.parametrize(("kernel", "expected"), [(OwnParams, [3, 8]), (ParamsOption, [5, 10])])
def test_a_kernel_may_use_the_name_params(backend, kernel, expected):
    model = build(Graph(custom(floats(2), {"params": 5.0})))
    net = motelite.load(model, backend=backend, kernels={"Mine": kernel})
    assert net.run([1, 2]).tolist() == net.trace([1, 2])[1].tolist() == expected


def test_overwriting_the_params_of_a_builtin_kernel_is_refused():
    class Mine(PRelu):
        def configure(self, node):
            outputs = super().configure(node)
            self.params = {"gain": 2}
            return outputs

    x = motelite.TensorSpec.of(np.int8([-8]), motelite.Quantization(0.5))
    with pytest.raises(motelite.OpError, match=r"Mine sets self\.params"):
        Mine()(x, x)


@pytest.mark.parametrize("release", ["a6d6547", "eaec187"])
def test_an_old_pickle_keeps_its_public_kernels(release):
    """Each was written by that release, and must never be written again."""
    path = Path(__file__).parent / "fixtures" / f"public_kernels_{release}.pickle"
    net = pickle.loads(path.read_bytes())
    rectified, scaled = net.run([-2, 4], np.complex64([2 + 8j, 4]))
    assert (rectified.tolist(), scaled.tolist()) == ([-1, 4], [0.5 - 2j, 1])
    held = net.settings.kernels
    classes = {each if isinstance(each, type) else type(each) for each in held.values()}
    assert classes == {getattr(public, name) for name in public.__all__}
    assert held["ONE_HOT"].axis == 0
