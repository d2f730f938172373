"""Any kernel may make up a view, so its bounds are proved before native code follows it."""

from dataclasses import replace

import pytest

from motelite.backends.llvm import choose_routine, host_target
from motelite.backends.llvm.routine import Site
from motelite.kernels.common.copy import Copy, Move, View
from motelite.schema.tensor import TensorSpec


@pytest.mark.parametrize(
    ("view", "is_inside"),
    [
        (View((4,), (1,)), True),
        (View((4,), (-1,), 3), True),
        (View((4,), (1,), 1), False),
        (View((4,), (-1,), 2), False),
        (View((4,), (2,)), False),
    ],
    ids=str,
)
@pytest.mark.parametrize("side", ["read", "write"])
def test_a_copy_that_leaves_its_tensor_gets_no_routine(view, is_inside, side):
    spec = TensorSpec("int8", (4,))
    copy = Copy((replace(Move.whole(4), **{side: view}),))
    chosen = choose_routine(copy, Site([spec], [spec], host_target()))
    assert isinstance(chosen, str) != is_inside
