"""Ops and types that today's TFLM runs, but that a copy from 2023 or later lacks or gets wrong.

Vendors' SDKs and Arduino libraries carry copies that are years old. The months are those of the
changes in TFLM's repository.
"""

from collections.abc import Callable

from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import ONE_DENSE_SCALE, Rule, clamps, is_per_channel

_UPDATE = "use a TFLM from after that"


def _until(month: str, ops: str, bug: str, applies: Callable[[DeclaredOp], object]) -> Rule:
    return Rule(ops, applies, f"{bug} in a TFLM from before {month}", _UPDATE)


def _missing_until(month: str, ops: str, type_name: str = "") -> Rule:
    bug = f"has no kernel for {type_name}" if type_name else "has no kernel"
    return _until(month, ops, bug, lambda op: type_name in ("", op.output.type))


def _has_batch(op: DeclaredOp) -> bool:
    return op.output.type != "float32" and sum(op.output.shape[:1]) > 1


def _depends_on_centres(op: DeclaredOp) -> bool:
    """Enlarging by a whole factor picks the same pixels either way."""
    sizes = zip(op.input(0).shape, op.output.shape, strict=False)
    is_whole = all(old and new % old == 0 for old, new in sizes)
    return bool(op.op.options.get("half_pixel_centers")) and not is_whole


# The wheel has this, but the firmware that the other devices describe is two months older.
BOOL_CAST = _missing_until("September 2026", "CAST", "bool")

OLDER_TFLM = (
    Rule(
        "FULLY_CONNECTED",
        lambda op: is_per_channel(op.input(1)),
        "has a scale for each channel: a TFLM from before June 2024 gives every channel the first, "
        "with no error, and one from before October 2024 refuses it",
        f"{_UPDATE}, or {ONE_DENSE_SCALE}",
    ),
    _until("March 2026", "TRANSPOSE_CONV", "ignores its fused activation", clamps),
    _until(
        "March 2026",
        "RESIZE_NEAREST_NEIGHBOR",
        "ignores half_pixel_centers",
        _depends_on_centres,
    ),
    _missing_until("August 2023", "EMBEDDING_LOOKUP"),
    _missing_until("October 2023", "BATCH_MATMUL"),
    _missing_until("August 2025", "REVERSE_V2"),
    _missing_until("September 2025", "REDUCE_MIN"),
    _missing_until("November 2025", "TFLM_DECODE"),
    _missing_until("December 2025", "DYNAMIC_UPDATE_SLICE"),
    _missing_until("February 2026", "REDUCE_ALL"),
    BOOL_CAST,
    _missing_until("February 2023", "AVERAGE_POOL_2D MAX_POOL_2D", "int16"),
    _missing_until("April 2023", "RSQRT SQUARED_DIFFERENCE", "int16"),
    _missing_until("April 2023", "ADD", "int32"),
    _missing_until("September 2023", "DEPTHWISE_CONV_2D", "int16"),
    _missing_until("November 2023", "DIV", "int32"),
    _missing_until("June 2024", "EXPAND_DIMS", "int16"),
    _missing_until("October 2024", "MAXIMUM MINIMUM RELU6", "int16"),
    _missing_until("April 2025", "RELU TRANSPOSE UNPACK", "int16"),
    _missing_until("July 2025", "SUB", "int32"),
    _missing_until("September 2025", "PACK", "int16"),
    _missing_until("October 2025", "PRELU", "int16"),
)
OLDER_CMSIS_NN = (
    _until(
        "July 2026", "AVERAGE_POOL_2D MAX_POOL_2D", "pools only the first of a batch", _has_batch
    ),
)
