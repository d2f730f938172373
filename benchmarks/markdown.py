"""Figures as Markdown, and the machine that they come from."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from motelite.backends import llvm
from motelite.interpreter.tools.writing.tables import visible

_PACKAGES = ("motelite", "numpy", "llvmlite", "ai-edge-litert", "tflite-micro")


def text(value: object) -> str:
    """Escaped, so that it stays text. An underscore inside a word is text already."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(value))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column holds names, and the others figures."""
    rule = ["---", *["---:"] * (len(headers) - 1)]
    lines = [headers, rule, *([text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(value: float) -> str:
    """To three digits, and never with an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{figure(seconds * 1e6)} us"
    return f"{figure(seconds * 1e3)} ms" if seconds < 1 else f"{figure(seconds)} s"


def megabytes(size: float) -> str:
    return f"{figure(size / 1e6)} MB"


def cpu() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    name = named[1] if named else platform.processor() or platform.machine()
    return name if llvm.why_unavailable() else f"{name} ({llvm.host_target().name})"


def machine() -> str:
    versions = [
        f"{name} {found.version}"
        for name in _PACKAGES
        for found in list(metadata.distributions(name=name))[:1]
    ]
    software = [platform.system(), f"Python {platform.python_version()}", *versions]
    return text(f"{cpu()}, {os.cpu_count()} CPUs. {', '.join(software)}.")
