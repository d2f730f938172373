"""Writes docs/ops.md from the registry: python -m tests.ops_page"""

from collections import defaultdict
from pathlib import Path

from motelite.schema.dialects import CIRCLE, TFLITE
from motelite.schema.tensor import DTYPES
from tests.support.registry import all_kernels

PAGE = Path(__file__).parent.parent / "docs" / "ops.md"
INTRODUCTION = """\
# Ops

Ops are grouped by the types of their main operand. [runtimes.md](runtimes.md#number-formats) has
the weight formats. Any other op can be [supplied as a Kernel](api.md#your-own-kernels).
`python -m tests.ops_page` writes this page.
"""


def names_by_origin():
    names = set(all_kernels())
    builtin = names & set(TFLITE.operators.values())
    circle = names & set(CIRCLE.operators.values()) - builtin
    return {"builtin": builtin, "custom": names - builtin - circle, "Circle": circle}


def described(types):
    """Ops that only move values take too many types to list."""
    if len(types) < 12:
        return ", ".join(sorted(types, key=[*DTYPES, "any"].index))
    lacking = [each for each in all_kernels()["RESHAPE"].types if each not in types]
    return "any number" + (f" but {', '.join(lacking)}" if lacking else "")


def page():
    kernels, sections = all_kernels(), [INTRODUCTION]
    for origin, names in names_by_origin().items():
        by_types = defaultdict(list)
        for name in sorted(names):
            by_types[described(kernels[name].types)].append(name)
        rows = "".join(f"| {', '.join(ops)} | {types} |\n" for types, ops in by_types.items())
        sections.append(f"## {len(names)} {origin} ops\n\n| Ops | Types |\n|---|---|\n{rows}")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
