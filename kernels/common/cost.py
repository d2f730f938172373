"""What things cost towards `Limits.work`, in multiply-accumulates of a large matrix product.

The costs are NumPy's, roughly, whichever backend runs, so that both refuse the same models.
"""

from collections.abc import Iterable

from motelite.schema.tensor import TensorSpec

LOOP_COST = 10  # One simple loop passes over a value.
VALUE_COST = 100  # An op reads or writes a value, in a few such loops.
OPERAND_COST = 30_000  # One array is handed over.
STEP_COST = 300_000  # One op, or one pass of a loop in Python, makes a few NumPy calls.
CONFIGURE_COST = 10 * STEP_COST  # One op is prepared.
COMPILE_COST = 50 * CONFIGURE_COST  # One native function is compiled.


def work_on(specs: Iterable[TensorSpec]) -> int:
    """The cost of reading or writing each tensor once. Constants are prepared, so cost less."""
    return sum(
        OPERAND_COST + spec.size * (VALUE_COST if spec.value is None else LOOP_COST)
        for spec in specs
    )
