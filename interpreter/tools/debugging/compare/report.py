"""The findings of a comparison, as a table and in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from motelite.interpreter.tools.debugging.compare.differences import DEFAULT_TOLERANCE
from motelite.interpreter.tools.debugging.compare.layers import (
    Comparison,
    Finding,
    OtherSide,
    compare_layers,
)
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.debugging.wording import (
    LAYER_HEADERS,
    first_of,
    format_number,
    layer_cells,
    listed,
    short_place,
    verdict,
)
from motelite.interpreter.tools.writing.tables import Grid, visible


def assert_same_layers(
    ours: Recording, against: OtherSide, tolerance: float = DEFAULT_TOLERANCE
) -> None:
    """Fail a test, with what `motelite compare` prints, unless the comparison passes."""
    __tracebackhide__ = True  # This makes pytest point at the caller.
    findings = compare_layers(ours, against, tolerance)
    if not findings.passed:
        summary = "the layers differ" if findings.differs else "the comparison is inconclusive"
        raise AssertionError(f"{summary}\n{describe_findings(ours, findings)}")


def describe_findings(ours: Recording, findings: Comparison, other: str = "the other side") -> str:
    headers = (*LAYER_HEADERS, "differ", "largest", "origin")
    table = Grid(headers, list(map(_finding_row, findings)), left=("kind", "tensor", "origin"))
    given = [(each.activation, each.difference) for each in findings if each.origin != "missing"]
    lines = verdict(given, other, len(findings))
    if findings.inconclusive and not findings.differs:
        lines = [f"Inconclusive: {reason}." for reason in findings.inconclusive]
        lines.append(f"The {len(given)} of {len(findings)} tensors that were compared agree.")
    lines += _coverage(findings)
    by_cause: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.own_difference:
            by_cause[tuple(finding.causes[:1])].append(finding)
    for group in by_cause.values():
        lines += _cause(group, ours)
    return "\n".join([str(table), "", *map(visible, lines)])


def _coverage(findings: Sequence[Finding]) -> Iterator[str]:
    """Says where the other side gave less than every value."""
    given = [finding for finding in findings if finding.origin != "missing"]
    compared = sum(finding.compared for finding in given)
    if compared < (size := sum(finding.activation.spec.size for finding in given)):
        yield f"Only the first values were given: {compared:,} of {size:,} were compared."
    for basis, how in ("checksum", "by checksum"), ("rounded values", "to the digits printed"):
        places = [short_place(finding.activation) for finding in given if finding.basis == basis]
        if places:
            yield f"Compared {how}: {listed(places)}."


def _finding_row(finding: Finding) -> list[object]:
    found, size = finding.difference, finding.compared
    extent = size if size == finding.activation.spec.size else f"first {size}"
    count = "" if finding.origin == "missing" else f"{found.count if found else 0} of {extent}"
    if finding.basis == "checksum":
        found, count = None, "checksum" if found else count
    origin = finding.origin
    if len(finding.suspects) > 1:
        origin = f"starts here or in an undumped op from {finding.suspects[0]} on"
    cells = [count, format_number(found.largest, 4) if found else "", origin]
    return [*layer_cells(finding.activation), *cells]


def _cause(group: Sequence[Finding], ours: Recording) -> Iterator[str]:
    """`group` has the tensors that share their likeliest cause, or that have none."""
    first = group[0]
    places = listed([short_place(finding.activation) for finding in group])
    if not first.causes:
        if any(np.isnan(finding.activation.value).any() for finding in group):
            yield "There is a NaN here, which is a wrong answer even if both sides have it."
        yield f"No known cause reproduces {places}."
        if first.own_difference != first.difference and first.own_difference:
            place = short_place(first.activation)
            yield f"  On the other side's inputs to {place}, {first_of(first.own_difference)}"
        if any(ours.layers[op].may_keep_state for finding in group for op in finding.suspects):
            yield "  There is state here. If the other side ran before, add --earlier FILE."
        return
    count = sum(finding.compared for finding in group)
    yield f"Cause: {first.causes[0]}."
    yield f"  It reproduces all {count:,} of the other side's values in {places}."
    for cause in first.causes[1:]:
        is_named = cause.rpartition(": ")[2] in first.causes[0]
        if not is_named and all(cause in finding.causes for finding in group):
            yield f"  So does {cause}."
