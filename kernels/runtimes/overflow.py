"""Warnings for numbers that the runtimes' kernels cannot handle, though motelite's can."""

from motelite.kernels.node import Node
from motelite.kernels.runtimes.known_bugs import TRUE_RESULT


def expect_fraction(node: Node, multiplier: float) -> None:
    """For a kernel that can only shift to the right."""
    if multiplier >= 1:
        node.warn(
            f"its scales give the multiplier {multiplier:.4g}, and from 1 on the runtimes abort "
            f"or return garbage; {TRUE_RESULT}"
        )


def expect_int32(node: Node, largest: float) -> None:
    """For a kernel that rescales in floats, and converts to int32 before it clamps."""
    if largest >= 2**31 - 2**16:
        node.warn(f"its scales let a result pass 32 bits, where LiteRT overflows; {TRUE_RESULT}")
