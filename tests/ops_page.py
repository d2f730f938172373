"""Writes docs/ops.md from the registry: python -m tests.ops_page"""

from pathlib import Path

from motelite.kernels.registry import all_kernels
from motelite.schema.dialects import CIRCLE, TFLITE

PAGE = Path(__file__).parent.parent / "docs" / "ops.md"
INTRODUCTION = """\
# Ops

The types are those of an op's main operand. Weight formats, and which runtime has which form, are
in [runtime-differences.md](runtime-differences.md).
Any other op can be [supplied as a Kernel](extending.md).
Strings, hash tables, Flex ops and models compiled for an NPU are refused.

`python -m tests.ops_page` writes this page from the registry.
"""


def names_by_origin():
    names = set(all_kernels())
    builtin = names & set(TFLITE.operators.values())
    circle = names & set(CIRCLE.operators.values()) - builtin
    return {"builtin": builtin, "custom": names - builtin - circle, "Circle": circle}


def page():
    kernels, sections = all_kernels(), [INTRODUCTION]
    for origin, names in names_by_origin().items():
        rows = "".join(f"| {name} | {', '.join(kernels[name].types)} |\n" for name in sorted(names))
        sections.append(f"## {len(names)} {origin} ops\n\n| Op | Types |\n|---|---|\n{rows}")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
