"""Formats layers, differences and numbers for reports."""

from collections.abc import Sequence

from motelite.interpreter.tools.debugging.compare.differences import Difference
from motelite.interpreter.tools.debugging.recording import Activation
from motelite.schema.tensor import short_name

LAYER_HEADERS = ("op", "kind", "tensor")
_NAME_WIDTH = 32
_MAX_LISTED = 8


def layer_cells(activation: Activation) -> list[object]:
    """The cells under LAYER_HEADERS."""
    step = activation.layer.step if activation.layer else None
    tensor = f"{activation.tensor} {short_name(activation.spec.name, _NAME_WIDTH)}"
    return [step.index if step else "", step.op.name if step else "input", tensor]


def short_place(activation: Activation) -> str:
    return f"op {activation.layer.step.index}" if activation.layer else "the input"


def verdict(
    compared: Sequence[tuple[Activation, Difference | None]], other: str, total: int
) -> list[str]:
    for activation, found in compared:
        if found:
            return [f"First difference: {activation}", f"  {first_of(found)}"]
    return [f"No difference from {other}: {len(compared)} of {total} tensors were compared."]


def first_of(found: Difference) -> str:
    if not found.count:
        ours, theirs = int(found.ours), int(found.theirs)
        return f"the checksum is {ours:08x} here, {theirs:08x} on the other side."
    count = (
        "1 value differs, at" if found.count == 1 else f"{found.count:,} values differ, first at"
    )
    values = f"{format_number(found.ours)} here, {format_number(found.theirs)} on the other side"
    return f"{count} {list(found.index)}: {values}."


def format_number(value: float | None, digits: int = 7) -> str:
    if value is None:
        return ""
    return f"{value:d}" if isinstance(value, int) else f"{value:.{digits}g}"


def percent(fraction: float | None, decimals: int = 2) -> str:
    return "" if fraction is None else f"{fraction:.{decimals}%}"


def listed(items: Sequence[str]) -> str:
    """The first few that are distinct, and how many more there are."""
    distinct = list(dict.fromkeys(items))
    more = f" and {len(distinct) - _MAX_LISTED} more" if len(distinct) > _MAX_LISTED else ""
    return ", ".join(distinct[:_MAX_LISTED]) + more
