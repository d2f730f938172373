"""What things cost towards `Limits.work`, in multiply-accumulates of a large matrix product.

The costs are NumPy's, roughly, whichever backend runs, so that both refuse the same models.
"""

from collections.abc import Iterable

from motelite.schema.tensor import TensorSpec

SWEEP = 10  # a value that one simple loop passes over
VALUE = 100  # a value that an op reads or writes, in a few such loops
OPERAND = 30_000  # handing over one array
STEP = 300_000  # a few NumPy calls: one op, or one pass of a loop in Python
CONFIGURE = 10 * STEP  # preparing one op
COMPILE = 50 * CONFIGURE  # one native function


def work_on(specs: Iterable[TensorSpec]) -> int:
    """Of reading or writing each tensor once. Ops prepare their constants, so those cost less."""
    return sum(OPERAND + spec.size * (VALUE if spec.value is None else SWEEP) for spec in specs)
