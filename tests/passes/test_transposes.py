import numpy as np
import pytest

from motelite.interpreter.passes import PASSES
from motelite.interpreter.passes.transposes import fold_transposes
from tests.passes.on_and_off import Ops
from tests.support.builder import Op, Tensor, constant


@pytest.fixture
def ops():
    return Ops([fold_transposes])


@pytest.fixture
def x():
    return Tensor("int32", (2, 4, 6))


def test_transposes_and_reshapes_become_one_copy(ops, x):
    ops.transpose(ops.reshape(ops.transpose(x, 2, 0, 1), 3, 2, 8), 2, 1, 0)
    assert ops.left() == ["TRANSPOSE+RESHAPE+TRANSPOSE"]


def test_two_that_undo_each_other_leave_nothing(x):
    ops = Ops(PASSES)
    ops.neg(ops.transpose(ops.transpose(ops.neg(x), 2, 0, 1), 1, 2, 0))
    assert ops.left() == ["NEG", "NEG"]


def test_a_pad_writes_in_the_order_of_the_transpose_after_it(ops, x):
    ops.transpose(ops.pad(x, [0, 1], [2, 0], [1, 1]), 1, 2, 0)
    assert ops.left() == ["PAD+TRANSPOSE"]


def test_a_transpose_stays_for_a_reader_that_cannot_take_it(ops, x):
    turned = ops.transpose(x, 2, 0, 1)
    ops.join(turned, ops.neg(turned))
    assert ops.left() == ["TRANSPOSE", "NEG", "CONCATENATION"]


def test_a_transpose_stays_if_it_is_an_output_too(ops, x):
    turned = ops.transpose(x, 2, 0, 1)
    assert ops.left([turned, ops.reshape(turned, 48)]) == ["TRANSPOSE", "RESHAPE"]


def test_a_read_of_state_does_not_move_past_a_change_to_it(ops):
    x, y = Tensor("float32", (1, 1)), Tensor("float32", (1, 1))
    memory, weight = Tensor("float32", (1, 1), is_variable=True), constant([[1.0]])
    before = ops.transpose(memory, 1, 0)
    ops.ops.append(Op("RNN", [x, weight, weight, constant([0.0]), memory], [y], {}))
    ops.reshape(before, 1)
    assert ops.left() == ["TRANSPOSE", "RNN", "RESHAPE"]


def random_copy(ops, rng, x):
    shape, rank = list(x.shape), len(x.shape)
    kind = rng.randint(7)
    if kind < 2:
        return ops.transpose(x, *rng.permutation(rank).tolist())
    if kind == 2:
        size = int(np.prod(shape))
        first = rng.choice([n for n in range(1, size + 1) if size % n == 0])
        second = rng.choice([n for n in range(1, size + 1) if size // first % n == 0])
        return ops.reshape(x, int(first), int(second), int(size // first // second))
    if kind == 3:
        return ops.pad(x, *rng.randint(0, 2, (rank, 2)).tolist())
    if kind == 4:
        return ops.join(x, x, axis=rng.randint(rank))
    if kind == 5:
        return ops.add("REVERSE_V2", [x, constant([int(rng.randint(rank))])], shape)
    begin, steps = [int(rng.randint(min(n, 3))) for n in shape], rng.randint(1, 3, rank).tolist()
    sliced = [len(range(*each)) for each in zip(begin, shape, steps, strict=True)]
    return ops.add("STRIDED_SLICE", [x, *map(constant, (begin, shape, steps))], sliced, {})


@pytest.mark.parametrize("seed", range(150))
def test_any_run_of_copies(x, seed):
    ops, rng = Ops(PASSES if seed % 2 else [fold_transposes]), np.random.RandomState(seed)
    x = ops.transpose(ops.transpose(x, 1, 0, 2), 0, 2, 1)
    for _ in range(5):
        x = random_copy(ops, rng, x)
    left = ops.left() if seed < 6 else ops.left(backends=["numpy"])
    assert len(left) < len(ops.ops)
