"""What a kernel does when its own numbers show that the runtimes would overflow or go wrong.

With no runtime named, it gives the true result and says nothing. Otherwise it warns.
"""

from dataclasses import replace

from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.schema.tensor import Array


def copies_bug(node: Node, warning: str) -> bool:
    """Whether to reproduce a bug. If so, this gives the warning."""
    if node.arithmetic.copies_bugs:
        node.warn(warning)
    return node.arithmetic.copies_bugs


def warn_of_bug(node: Node, bug: str) -> None:
    """For a crash or an unrepeatable result, which cannot be reproduced."""
    copies_bug(node, f"{bug}; motelite gives the true result")


def expect_fraction(node: Node, multiplier: float) -> None:
    """For a kernel that calls QuantizeMultiplierSmallerThanOneExp."""
    if multiplier >= 1:
        bug = "and from 1 on the runtimes abort or return garbage"
        warn_of_bug(node, f"its scales give the multiplier {multiplier:.4g}, {bug}")


def guard_overflow(node: Node, output: Requantization, largest: float | Array) -> Requantization:
    """`output`, or a form of it that saturates if accumulators up to `largest` overflow int32."""
    if output.rounding in (Rounding.FLOAT64, Rounding.FLOAT32_AWAY):
        if (largest * output.real >= 2**31 - 2**16).any():
            warn_of_bug(node, "its scales let a result pass 32 bits, where LiteRT overflows")
        return output
    safe = saturating(output, largest)
    warning = "its scales let a result pass 32 bits, where it wraps around as in the runtimes"
    return output if safe is output or copies_bug(node, warning) else safe


def saturating(output: Requantization, largest: float | Array) -> Requantization:
    """`output` itself if it cannot wrap, or else the nearest rounding that does not."""
    if output.rounding is Rounding.WIDE and (largest * output.real >= 2**31).any():
        return replace(output, rounding=Rounding.FLOAT64)
    rounds_twice = output.rounding in (Rounding.DOUBLE, Rounding.DOUBLE_UP)
    if rounds_twice and ((output.shifts > 0) & (largest * 2.0**output.shifts >= 2**31)).any():
        # After a left shift there is only one rounding, so what did not wrap stays the same.
        return replace(output, rounding=Rounding.SINGLE, upward_channels=0)
    return output
