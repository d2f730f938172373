"""What cannot run is refused with its cause, and a way forward."""

import pytest

import motelite
from motelite.interpreter import Delegate
from tests.golden.cases import _control as models
from tests.golden.cases._control import doubled, floats
from tests.support.builder import CIRCLE_OPCODES, OPCODES, Graph, Op, Tensor, build, one_op


def unary(name):
    return lambda value: [Op(name, [value], [models.like(value)])]


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("edgetpu-custom-op", "before edgetpu_compiler"),
        ("ethos-u", "before Vela"),
        ("NeutronGraph", "NXP's Neutron NPU; use the model from before"),
        ("FlexSoftplus", "without SELECT_TF_OPS"),
        ("HASHTABLE_SIZE", "hash tables"),
        ("GRU", r"custom op; supply a Kernel for it with load\(\.\.\., kernels={'GRU'"),
        ("STABLEHLO_SORT", "is not implemented"),
    ],
)
def test_an_op_with_no_kernel(name, remedy):
    with pytest.raises(motelite.OpError, match=rf"^model: cannot run: {name} \(op 0\).*{remedy}"):
        motelite.load(one_op(name, [floats(1)], [floats(1)]))


@pytest.mark.parametrize(("name", "code"), [("BCQ_GATHER", -4), ("GRU", -5), ("ATTENTION", -9)])
def test_a_circle_extension(name, code, monkeypatch):
    for table in (OPCODES, CIRCLE_OPCODES):
        monkeypatch.setitem(table, name, code)
    with pytest.raises(motelite.OpError, match=rf"{name} \(op 0\) is a Circle extension"):
        motelite.load(one_op(name, [floats(1)], [floats(1)]))


def test_strings():
    text = Tensor("string", (1,))
    for graph in (Graph(unary("RESHAPE")(text)), Graph([], [text], [text])):
        with pytest.raises(motelite.OpError, match="needs string tensors; turn text into numbers"):
            motelite.load(build(graph))


def test_one_error_lists_the_ops_of_every_subgraph():
    def many(value):
        return [op for _ in range(6) for op in unary("First")(value)]

    listed = r"First \(subgraph 1 op 0, .* and 2 more\).*Second \(subgraph 2 op 0\)"
    with pytest.raises(motelite.OpError, match=listed):
        motelite.load(models.branch(floats(1), many, unary("Second")))


def test_an_op_that_nothing_calls_does_no_harm():
    model = build(Graph(doubled(floats(1))), Graph(unary("Unknown")(floats(1))))
    assert motelite.load(model, backend="numpy").run([2]).tolist() == [4]


def test_a_custom_op_cannot_pose_as_control_flow(monkeypatch):
    monkeypatch.delitem(OPCODES, "CALL_ONCE")
    graph = Graph([models.call_once(1)])
    with pytest.raises(motelite.OpError, match="custom op, so it cannot call"):
        motelite.load(build(graph, graph))


def test_an_error_in_a_run_names_the_file_and_the_op_and_does_not_last(tmp_path, backend):
    path = tmp_path / "gather.tflite"
    path.write_bytes(one_op("GATHER", [floats(2), Tensor("int32", (1,))], [floats(1)], {}))
    net = motelite.load(path, backend=backend)
    with pytest.raises(motelite.OpError, match=r"gather.tflite: op 0 \(GATHER\)"):
        net.run([5, 6], [2])
    assert net.run([5, 6], [1]).tolist() == [6]


@pytest.mark.parametrize("error", [motelite.InputError, ValueError, OSError])
@pytest.mark.parametrize(
    "use",
    [
        motelite.load_delegate,
        Delegate,
        lambda library: motelite.Interpreter("digits_int8", experimental_delegates=[library]),
    ],
)
def test_a_delegate(use, error):
    with pytest.raises(error, match="cannot use the delegate libedgetpu"):
        use("libedgetpu.so.1")


@pytest.mark.parametrize(
    "setting",
    [{"arithmetic": "onnx"}, {"backend": "gpu"}, {"threads": 0}, {"kernels": {"A": 1}}],
)
def test_a_bad_setting(setting):
    with pytest.raises(motelite.InputError, match=next(iter(setting))):
        motelite.load("digits_int8", **setting)
