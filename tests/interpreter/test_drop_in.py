"""The same client code, run on LiteRT's Interpreter and on ours."""

import copy
import inspect
import pickle

import numpy as np
import pytest

import motelite.interpreter as ours
from motelite.models import NAMES, model_path
from tests.golden.cases import _control as models
from tests.interpreter.samples import ROW, chain, digits, running_sum, shift_and_scale
from tests.support.builder import one_op

theirs = pytest.importorskip("ai_edge_litert.interpreter")

X, C, SUM, Y, PRODUCT = range(5)
ROWS = np.float32([[1, 2, 3], [4, 5, 6]])


def described(value):
    """A value with its types and orders spelt out, so that == compares those too."""
    if isinstance(value, dict):
        return dict, [(key, described(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), list(map(described, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return type(value), value


def outcome(call, *arguments):
    try:
        return described(call(*arguments))
    except (ValueError, RuntimeError, TypeError, OSError) as error:
        return error


def assert_alike(expected, actual):
    if isinstance(expected, Exception):
        assert isinstance(actual, type(expected)), (expected, actual)
    else:
        assert actual == expected


def compare(model, *calls, **options):
    """Makes the calls in turn on each class, going on after errors."""
    outcomes = []
    for module in (theirs, ours):
        resolver = module.OpResolverType.BUILTIN_REF
        it = module.Interpreter(None, model, experimental_op_resolver_type=resolver, **options)
        outcomes.append([outcome(call, it) for call in calls])
    for expected, actual in zip(*outcomes, strict=True):
        assert_alike(expected, actual)


def allocate(it):
    return it.allocate_tensors()


def resize(*arguments):
    return lambda it: it.resize_tensor_input(*arguments)


def ends(it):
    return it.get_input_details(), it.get_output_details()


def run(*inputs):
    def call(it):
        for details, array in zip(it.get_input_details(), inputs, strict=True):
            it.set_tensor(details["index"], array)
        it.invoke()
        return [it.get_tensor(details["index"]) for details in it.get_output_details()]

    return call


@pytest.mark.parametrize("name", ["Interpreter", "SignatureRunner", "Delegate"])
def test_every_public_method_takes_the_same_arguments(name):
    for method, function in inspect.getmembers(getattr(theirs, name), inspect.isfunction):
        if method == "__init__" or not method.startswith("_"):
            found = inspect.signature(getattr(getattr(ours, name), method)).parameters.values()
            positional = [each.name for each in found if each.kind != each.KEYWORD_ONLY]
            assert positional == list(inspect.signature(function).parameters)


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    "model",
    [*(model_path(name).read_bytes() for name in NAMES), models.accumulator(), shift_and_scale()],
    ids=[*NAMES, "variables", "signature"],
)
def test_details(model, compress):
    compare(
        model,
        ends,
        lambda it: [it.get_tensor_details(number) for number in range(it.num_subgraphs())],
        lambda it: (it.get_signature_list(), it._get_full_signature_list()),
        lambda it: (it._get_ops_details(), it._get_op_details(np.int32(0))),
        lambda it: it.experimental_compress_quantization_zero_points,
        allocate,
        ends,
        experimental_compress_quantization_zero_points=compress,
    )


def test_a_quantized_model():
    compare(model_path("digits_int8").read_bytes(), allocate, *map(run, digits(3)))


@pytest.mark.parametrize("index", [-1, 99, np.int64(Y), np.int32(Y), np.array(Y), 0.0, "x", None])
def test_tensor_indices(index):
    compare(
        shift_and_scale(),
        allocate,
        lambda it: it.set_tensor(index, ROW),
        lambda it: it.get_tensor(index),
        lambda it: it.tensor(index)(),
        resize(index, [2, 3]),
    )


@pytest.mark.parametrize("index", [-1, 2])
def test_subgraph_and_op_indices(index):
    compare(
        shift_and_scale(),
        lambda it: it.get_tensor(C, index),
        lambda it: it.get_tensor_details(index),
        lambda it: it._get_op_details(index),
    )


@pytest.mark.parametrize(
    "value", [[ROW[0]], ROW[:, ::-1], ROW.tolist(), ROW.astype(int), ROW[0], ROWS, None, "text"]
)
def test_set_tensor_neither_casts_nor_broadcasts(value):
    compare(shift_and_scale(), allocate, run(value, ROW))


def test_calls_before_allocation():
    compare(
        shift_and_scale(),
        lambda it: it.get_tensor(X),
        lambda it: it.get_tensor(C),
        lambda it: it.set_tensor(X, ROW),
        lambda it: it.tensor(X)(),
        lambda it: it.invoke(),
        lambda it: it.reset_all_variables(),
    )


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("tensor", [X, Y])
@pytest.mark.parametrize("size", [[1, 3], [2, 3], np.array([2.0, 3.0]), [2, 4], [3], 3])
def test_resizing(tensor, size, strict):
    compare(
        shift_and_scale(),
        allocate,
        resize(tensor, size, strict),
        lambda it: it.get_input_details(),
        lambda it: it.invoke(),
        allocate,
        run(ROWS, ROW),
        run(ROW, ROWS),
        resize(tensor, [1, 3]),
        allocate,
        run(ROW, ROW),
        ends,
    )


def test_outputs_may_be_resized_too_but_not_constants():
    calls = resize(X, [2, 3]), resize(PRODUCT, [2, 3]), ends, allocate, run(ROWS, ROW), ends
    compare(shift_and_scale(), *calls, resize(X, [5, 3]), ends, resize(C, [2, 3]))
    compare(shift_and_scale(), resize(X, [-1, 3]))


def test_inputs_keep_their_values():
    def invoke(it):
        it.invoke()
        return it.get_tensor(PRODUCT)

    again = invoke, allocate, invoke, resize(X, [2, 3]), allocate
    compare(shift_and_scale(), allocate, run(ROW, ROW), *again, lambda it: it.get_tensor(Y))


@pytest.mark.parametrize(
    ("model", "x"), [(running_sum(), ROW), (models.accumulator(), ROW[0])], ids=["rnn", "resource"]
)
def test_what_resets_variables(model, x):
    def resize_to(shape):
        return lambda it: it.resize_tensor_input(it.get_input_details()[0]["index"], shape)

    step, same, other = run(x), resize_to(x.shape), resize_to((2, 3))
    calls = step, step, allocate, step, same, allocate, step, other, same, allocate, step, step
    compare(model, allocate, *calls, lambda it: it.reset_all_variables(), step)


def test_views():
    def write_and_read(it):
        for tensor in (X, Y):
            it.tensor(tensor)()[...] = ROW
        it.invoke()
        return it.tensor(PRODUCT)().copy()

    def while_held(call):
        def held(it):
            part = it.tensor(X)()[0, 1:]
            return call(it), part.copy()

        return held

    calls = allocate, resize(X, [1, 3]), run(ROW, ROW), lambda it: it.set_tensor(X, -ROW)
    compare(shift_and_scale(), allocate, write_and_read, *map(while_held, calls))


def test_signature_runners():
    def call(key=None, **inputs):
        return lambda it: it.get_signature_runner(key)(**inputs)

    def details(it):
        runner = it.get_signature_runner()
        private = runner._subgraph_index, runner._signature_key, runner._inputs, [*runner._outputs]
        return runner.get_input_details(), runner.get_output_details(), private

    compare(
        shift_and_scale(),
        details,
        call(value=ROWS, factor=ROW),
        details,
        call("serve", factor=ROW, value=ROW),
        call(value=ROW),
        call(value=ROW, wrong=ROW),
        call(value=ROW, factor=ROW.astype(int)),
        call("wrong"),
        lambda it: (it.get_signature_runner(), it.invoke()),
        run(ROW, ROW),
    )
    add, peek = call("add", x=ROW[0]), call("peek", factor=ROW[0])
    compare(models.accumulator(), call(), peek, add, add, peek)
    compare(chain(1), call())


def test_middle_tensors_when_preserved():
    def middle(it):
        return [it.get_tensor(tensor) for tensor in range(4)]

    x = np.float32([1, 2, 3, 4])
    compare(chain(3), allocate, run(x), middle, experimental_preserve_all_tensors=True)


def test_shapes_that_depend_on_data():
    runs = [run(np.float32(x)) for x in ([1, -1, 2, 0, 3], [0] * 5, [0, 0, 7, 0, 0])]
    compare(models.positive_values(), allocate, *(call for one in runs for call in (one, ends)))


def test_an_unknown_op_fails_at_allocation():
    compare(one_op("Unknown", [models.floats(1)], [models.floats(1)]), ends, allocate)


@pytest.mark.parametrize(
    "make",
    [
        lambda api, path: api.Interpreter(path),
        lambda api, path: api.Interpreter(bytes(path), num_threads=2),
        lambda api, path: api.Interpreter(str(path), experimental_delegates=[]),
        lambda api, path: api.Interpreter(),
        lambda api, path: api.Interpreter(3),
        lambda api, path: api.Interpreter(path.with_name("missing.tflite")),
        lambda api, path: api.Interpreter(path, path.read_bytes()),
        lambda api, path: api.Interpreter(model_content=b"not a model"),
        lambda api, path: api.Interpreter(model_content=bytearray(path.read_bytes())),
        lambda api, path: api.Interpreter(path, num_threads=0),
        lambda api, path: api.Interpreter(path, num_threads=1.0),
        lambda api, path: api.Interpreter(path, experimental_op_resolver_type=2),
        lambda api, path: api.InterpreterWithCustomOps(model_path=path),
        lambda api, path: api.InterpreterWithCustomOps(["missing"], model_path=path),
        lambda api, path: api.SignatureRunner(),
        lambda api, path: api.SignatureRunner(api.Interpreter(path), "wrong"),
        lambda api, path: pickle.dumps(api.Interpreter(path)),
        lambda api, path: copy.deepcopy(api.Interpreter(path)),
    ],
)
def test_construction(make):
    path = model_path("digits_int8")
    assert_alike(*(outcome(lambda api: ends(make(api, path)), api) for api in (theirs, ours)))
