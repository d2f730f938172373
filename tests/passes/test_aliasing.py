import numpy as np
import pytest

from motelite.interpreter.passes.aliasing import alias_copies
from motelite.interpreter.task import Buffer, Task
from motelite.kernels.common.copy import Copy, Move
from motelite.schema.tensor import TensorSpec
from tests.passes.on_and_off import Ops
from tests.support.builder import Op, Tensor, constant


@pytest.fixture
def ops():
    return Ops([alias_copies])


@pytest.fixture
def x():
    return Tensor("int32", (4, 6))


def test_reshapes_go_at_the_start_in_the_middle_and_at_the_end(ops, x):
    middle = ops.reshape(ops.reshape(ops.neg(ops.reshape(x, 24)), 2, 12), 3, 8)
    ops.reshape(ops.reshape(ops.neg(middle), 24), 6, 4)
    assert ops.left() == ["NEG", "NEG"]


def test_an_output_is_never_the_memory_of_an_input(ops, x):
    ops.reshape(ops.reshape(x, 24), 6, 4)
    assert ops.left() == ["RESHAPE"]


def test_parts_are_written_straight_into_their_concatenation(ops, x):
    ops.neg(ops.join(ops.neg(x), ops.reshape(ops.neg(ops.rows(x, 1, 2)), 2, 6)))
    assert ops.left() == ["NEG"] * 3


def test_a_part_that_is_there_twice_is_copied_once(ops, x):
    part = ops.neg(x)
    ops.join(part, part)
    assert ops.left() == ["NEG", "CONCATENATION"]


def test_interleaved_parts_are_copied(ops, x):
    ops.join(ops.neg(x), ops.neg(x), axis=1)
    assert ops.left() == ["NEG", "NEG", "CONCATENATION"]


def test_an_operand_that_is_overwritten_in_part_keeps_its_own_memory(ops, x):
    whole = ops.neg(x)
    inputs = [whole, constant(np.ones((1, 6), np.int32)), constant([2, 0])]
    ops.add("ADD", [ops.add("DYNAMIC_UPDATE_SLICE", inputs, x.shape), whole], x.shape, {})
    assert "DYNAMIC_UPDATE_SLICE" in ops.left()


def test_an_output_that_is_empty_still_gets_memory(ops, x):
    ops.neg(ops.reshape(Tensor("int32", (0, 6)), 6, 0))
    ops.reshape(Tensor("int32", (0, 6)), 6, 0)
    assert ops.left() == ["RESHAPE", "NEG", "RESHAPE"]


def test_a_move_that_converts_is_no_alias():
    x, y = (Buffer(TensorSpec(type, (size,))) for type, size in (("int8", 8), ("int16", 4)))
    task = Task(Copy((Move.whole(4),)), (x,), (y,), ())
    assert len(alias_copies([task])) == 1


def test_state_is_copied_before_it_changes(ops):
    x, before, y, negated = (Tensor("float32", (1, 1)) for _ in range(4))
    memory, weight = Tensor("float32", (1, 1), is_variable=True), constant([[1.0]])
    ops.ops += [
        Op("RESHAPE", [memory, constant([1, 1])], [before]),
        Op("RNN", [x, weight, weight, constant([0.0]), memory], [y], {}),
        Op("NEG", [before], [negated]),
    ]
    assert ops.left() == ["RESHAPE", "RNN", "NEG"]


@pytest.mark.parametrize("seed", range(60))
def test_any_tangle_of_copies(ops, x, seed):
    rng, made = np.random.RandomState(seed), [x]
    for _ in range(12):
        first, second = (made[-1 - min(rng.geometric(0.4) - 1, len(made) - 1)] for _ in "12")
        start = rng.randint(first.shape[0])
        choices = [
            (ops.neg, first),
            (ops.reshape, first, *first.shape),
            (ops.join, first, second),
            (ops.join, first),
            (ops.rows, first, start, rng.randint(1, first.shape[0] - start + 1)),
        ]
        make, *arguments = choices[rng.randint(len(choices))]
        made.append(make(*arguments))
    outputs = [tensor for tensor in made[1:-1] if rng.rand() < 0.2] + made[-1:]
    assert len(ops.left(outputs, backends=["numpy"])) < len(ops.ops)
