"""The pre-flash rules against what TFLM really did with each golden case."""

import numpy as np
import pytest

from motelite.interpreter.tools.device.kernel_types import KERNEL_TYPES, resolver_method
from motelite.interpreter.tools.device.preflight import check_tflm
from motelite.schema.files import open_model
from tests.golden import recording
from tests.golden.answers import difference
from tests.schema.samples import add_with_trailing_constant
from tests.support import oracles
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op
from tests.support.data import random_feeds
from tests.tools import fit_models as models
from tests.tools.fit_models import floats
from tests.tools.tflm_wheel import needs_wheel

# TFLM goes wrong in these only for some input values, which no file shows.
DEPENDS_ON_VALUES = ("CAST-saturates", "DIV-small-quotients", "SOFTMAX-int")
CALLS = {"CALL_ONCE", "IF", "WHILE"}


def check(content):
    return check_tflm(open_model(content))


def disagreement(case, answers):
    kinds = {problem.kind for problem in check(case.model).problems}
    if "tflm" not in answers:
        excused = "tflm" in case.garbage and case.id.startswith(DEPENDS_ON_VALUES)
        return None if kinds or excused else "passed, but TFLM refuses it or gives garbage"
    if kinds - {"wrong"}:
        return "said to be refused, but TFLM runs it"
    if kinds and "litert" in answers:
        differs = difference(answers["tflm"], answers["litert"], case.tolerance)
        return None if differs else "said to be wrong, but TFLM agrees with LiteRT"
    return None


@pytest.mark.parametrize("module", recording.selected_modules())
def test_verdicts_agree_with_the_recordings(module):
    verdicts = {
        id: disagreement(case, recording.recorded_answers(module, id))
        for id, case in recording.current_cases(module).items()
        if "tflm" in case.runtimes
    }
    assert {id: verdict for id, verdict in verdicts.items() if verdict} == {}


def int8(*shape, scale=0.5, zero_point=0):
    return Tensor("int8", shape, scale, zero_point)


def dense(bias_scale):
    weights, bias = constant(np.ones((2, 4), np.int8), 0.5), constant([1, 2], bias_scale)
    return one_op("FULLY_CONNECTED", [int8(1, 4), weights, bias], [int8(1, 2)], {})


REFUSED = {
    "scales are below 1": one_op(
        "LESS", [int8(3, scale=2), int8(3, scale=2)], [Tensor("bool", (3,))], {}
    ),
    "bias whose scale": dense(bias_scale=0.5),
    "zero point is not -128": one_op("LOGISTIC", [int8(3)], [int8(3, scale=1 / 256)]),
    "4 dimensions": one_op("PRELU", [floats(2, 2, 2, 2, 2), floats(2)], [floats(2, 2, 2, 2, 2)]),
    "beta of 0": one_op("SOFTMAX", [int8(1, 3)], [int8(1, 3, scale=1 / 256, zero_point=-128)]),
    "does not follow": one_op("EXP", [floats(2, 3)], [floats(3, 2)]),
    "does not hold its input": one_op("RESHAPE", [int8(1, 3, 2), constant([-1, 2])], [int8(1, 2)]),
    "follow from its inputs": one_op("SQUEEZE", [floats(1, 3)], [floats(4)], {}),
    "has string tensors": build(
        Graph([Op("SIN", [floats(1)], [floats(1)])], outputs=[Tensor("string", (1,))])
    ),
    "sizes change": models.branches(size=1),
    "not for its 3 tensors": models.chain(4, 8, metadata=models.offline_plan(0)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_beyond_the_golden_cases(cause):
    (problem,) = check(REFUSED[cause]).problems
    assert cause in problem.cause
    assert problem.kind != "wrong"
    if oracles.installed():
        feeds = random_feeds(np.random.RandomState(0), REFUSED[cause])
        assert oracles.run("tflm", REFUSED[cause], feeds).refusal


@needs_wheel
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (add_with_trailing_constant(), "after the flatbuffer"),
        (one_op("ADD", [floats(4, 2), floats(2)], [floats(1, 2)], {}), "does not follow"),
    ],
    ids=["trailing-constant", "stale-shape"],
)
def test_bugs_beyond_the_golden_cases(content, cause):
    (problem,) = check(content).problems
    assert (problem.kind, cause in problem.cause) == ("wrong", True)
    feeds = random_feeds(np.random.RandomState(0), content, 4)
    tflm, litert = (oracles.run(runtime, content, feeds).outputs for runtime in ("tflm", "litert"))
    assert np.shape(tflm) != np.shape(litert) or not np.allclose(tflm, litert, atol=1e-4)


def test_every_problem_is_listed_with_its_place():
    x, y, z = (Tensor("int64", (2,)) for _ in range(3))
    ops = [Op("NEG", [x], [y]), Op("MAXIMUM", [x, y], [z]), Op("MyOp", [z], [floats(2)])]
    problems = check(build(Graph(ops))).problems
    assert [(each.op, each.index, each.kind) for each in problems] == [
        ("NEG", 0, "types"),
        ("MyOp", 2, "missing op"),
    ]
    (problem,) = check(models.branches("GELU")).problems
    assert (problem.op, problem.subgraph, problem.index) == ("GELU", 2, 0)


def test_scratch_in_a_subgraph_that_is_never_called():
    main, spare = (Graph([Op("ADD_N", [floats(2)] * 2, [floats(2)], {})]) for _ in range(2))
    (problem,) = check(build(main, spare)).problems
    assert (problem.subgraph, "never calls" in problem.cause) == (1, True)


@pytest.mark.parametrize("inputs", [0, 1, 5])
def test_ops_with_senseless_operands_raise_nothing(inputs):
    ops = [
        Op(name, [int8() for _ in range(inputs)], [])
        for name in sorted(KERNEL_TYPES.keys() - CALLS)
    ]
    assert len(check(build(Graph(ops))).problems) > 0.9 * len(ops)


def test_resolver_and_resource_variables():
    result = check(models.stateful())
    assert (result.problems, result.resource_variables) == ((), 2)
    assert result.resolver[:4] == (
        "static tflite::MicroMutableOpResolver<3> resolver;",
        "resolver.AddAssignVariable();",
        "resolver.AddReadVariable();",
        "resolver.AddVarHandle();",
    )
    assert "MicroResourceVariables::Create(allocator, 2)" in result.resolver[5]


def test_an_ops_name_cannot_become_code():
    result = check(one_op('x\nsystem("ls");\\', [floats(1)], [floats(1)]))
    assert result.resolver[1:] == (r'// No kernel for "x\nsystem(\"ls\");\\"',)


@pytest.mark.parametrize(
    ("op", "method"),
    [
        ("L2_POOL_2D", "AddL2Pool2D"),
        ("RELU6", "AddRelu6"),
        ("PADV2", "AddPadV2"),
        ("SELECT_V2", "AddSelectV2"),
        ("BATCH_TO_SPACE_ND", "AddBatchToSpaceNd"),
        ("SignalPCAN", "AddPCAN"),
        ("CIRCULAR_BUFFER", "AddCircularBuffer"),
        ("SELECT", None),
    ],
)
def test_method_names(op, method):
    assert resolver_method(op) == method
