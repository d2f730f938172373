"""Refusals that say where the fault is, outermost place first."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from motelite.schema.errors import LimitError, MoteliteError

Item = TypeVar("Item")
Result = TypeVar("Result")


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
