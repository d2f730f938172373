"""Turning the text of an argument into a checked value."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path


def at_least(minimum: int) -> Callable[[str], int]:
    """An argparse type for whole numbers."""

    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}, not {text}")
        return int(text)

    return integer


def number_from(minimum: float) -> Callable[[str], float]:
    """An argparse type for finite numbers."""

    def number(text: str) -> float:
        if not minimum <= float(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be {minimum} or more, not {text}")
        return float(text)

    return number


def file_ending_in(*endings: str) -> Callable[[str], Path]:
    """An argparse type for a file to write, whose name must not belie its format."""

    def file(text: str) -> Path:
        if Path(text).suffix.lower() not in endings:
            raise argparse.ArgumentTypeError(f"{text!r} must end in {' or '.join(endings)}")
        return Path(text)

    return file
