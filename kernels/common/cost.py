"""What things cost towards `Limits.work`, in multiply-accumulates of a large matrix product.

The costs are NumPy's, roughly, whichever backend runs, so that both refuse the same models.
"""

from collections.abc import Iterable

from motelite.schema.tensor import TensorSpec

SWEEP = 10  # One simple loop passes over a value.
VALUE = 100  # An op reads or writes a value, in a few such loops.
OPERAND = 30_000  # One array is handed over.
STEP = 300_000  # One op, or one pass of a loop in Python, makes a few NumPy calls.
CONFIGURE = 10 * STEP  # One op is prepared.
COMPILE = 50 * CONFIGURE  # One native function is compiled.


def work_on(specs: Iterable[TensorSpec]) -> int:
    """Of reading or writing each tensor once. Ops prepare their constants, so those cost less."""
    return sum(OPERAND + spec.size * (VALUE if spec.value is None else SWEEP) for spec in specs)
