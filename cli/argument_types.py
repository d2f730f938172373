"""Turning the text of an argument into a checked value."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path


def at_least(minimum: float) -> Callable[[str], float]:
    """An argparse type for finite numbers, which must be whole if `minimum` is an int."""

    def number(text: str) -> float:
        if not minimum <= (value := type(minimum)(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}, not {text}")
        return value

    number.__name__ = type(minimum).__name__  # argparse then says "invalid int value".
    return number


def file_ending_in(*endings: str) -> Callable[[str], Path]:
    """An argparse type for a file to write, whose name must not belie its format."""

    def file(text: str) -> Path:
        if Path(text).suffix.lower() not in endings:
            raise argparse.ArgumentTypeError(f"{text!r} must end in {' or '.join(endings)}")
        return Path(text)

    return file
