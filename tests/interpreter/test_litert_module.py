"""`motelite.litert` gives the integers that LiteRT gives for the same arguments."""

import itertools

import numpy as np
import pytest

import motelite
import motelite.litert as ours
from tests.support import oracles
from tests.support.builder import Tensor, constant, one_op

X = np.int8([[-6], [-2], [1], [2], [5]])
DIVIDE_BY_4 = one_op(
    "FULLY_CONNECTED",
    [Tensor("int8", (1, 1), 1.0), constant(np.ones((1, 1), np.int8), 1.0), None],
    [Tensor("int8", (1, 1), 4.0)],
    {},
)
XNNPACK, REFERENCE, OPTIMIZED = [-2, 0, 0, 0, 1], [-2, -1, 0, 1, 1], [-1, 0, 1, 1, 2]
BY_RESOLVER = {
    "AUTO": XNNPACK,
    "BUILTIN": XNNPACK,
    "BUILTIN_REF": REFERENCE,
    "BUILTIN_WITHOUT_DEFAULT_DELEGATES": OPTIMIZED,
}


def quarters(kind, **arguments):
    interpreter = kind(model_content=DIVIDE_BY_4, **arguments)
    interpreter.resize_tensor_input(0, X.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, X)
    interpreter.invoke()
    return interpreter.get_tensor(2).ravel().tolist()


@pytest.fixture(params=["motelite", "LiteRT"])
def module(request):
    if request.param == "motelite":
        return ours
    if not oracles.has_avx2():
        pytest.skip("needs LiteRT on x86-64 with AVX2")
    return pytest.importorskip("ai_edge_litert.interpreter")


@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_the_arguments_choose_the_integers(module):
    assert quarters(module.Interpreter) == quarters(module.InterpreterWithCustomOps) == XNNPACK
    for name, preserves, latest in itertools.product(BY_RESOLVER, (False, True), (False, True)):
        found = quarters(
            module.Interpreter,
            experimental_op_resolver_type=module.OpResolverType[name],
            experimental_preserve_all_tensors=preserves,
            experimental_default_delegate_latest_features=latest,
        )
        assert found == (XNNPACK if latest else BY_RESOLVER[name]), (name, preserves, latest)


def test_a_named_arithmetic_comes_first():
    assert quarters(ours.Interpreter, arithmetic="litert") == REFERENCE


def test_there_is_one_class():
    assert motelite.Interpreter is motelite.interpreter.Interpreter is ours.Interpreter


def test_both_modules_have_the_same_names():
    assert ours.__all__ == motelite.interpreter.__all__
