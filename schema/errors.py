"""Every error motelite raises on purpose. Each is also the builtin that LiteRT raises there."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class MoteliteError(Exception):
    """The base of all motelite's errors."""


class ModelError(MoteliteError, ValueError):
    """The file is not a well-formed model."""


class InputError(MoteliteError, ValueError):
    """An argument, an array or a data file is not what was needed."""


class OpError(MoteliteError, RuntimeError):
    """An op cannot be prepared for its operands, or cannot run on the values it was given."""


class RestSkippedError(OpError):
    """The op succeeded, and the ops after it are skipped in this run (TFLM's kTfLiteAbort)."""


class UsageError(MoteliteError, RuntimeError):
    """A call came at the wrong moment: too early, or while another thread is running."""


class LimitError(MoteliteError, ValueError, RuntimeError):
    """Something is larger than a field of `Limits` allows."""


class MissingExtraError(MoteliteError, ImportError):
    """An optional dependency is not installed, or cannot work here."""

    @classmethod
    def of(cls, extra: str, need: str) -> "MissingExtraError":
        return cls(f'{need}; in a clone of motelite, run: pip install ".[{extra}]"')


@contextmanager
def located(place: object, *within: str) -> Iterator[None]:
    """Put the places in front of any refusal raised inside, unless it starts with the first."""
    try:
        yield
    except MoteliteError as error:
        if not str(error).startswith(f"{place}: "):
            error.args = (": ".join(map(str, (place, *within, error))),)
        raise error from None
    except MemoryError:
        raise LimitError(f"{place}: it needs more memory than this process can get") from None


def each(what: str, items: Iterable[Item], action: Callable[[Item], Result]) -> tuple[Result, ...]:
    """Apply `action` to every item. A refusal names the item, as in "tensor 3"."""
    results: list[Result] = []
    try:
        for item in items:
            results.append(action(item))
    except MoteliteError:
        with located(f"{what} {len(results)}"):
            raise
    return tuple(results)
