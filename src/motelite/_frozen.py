"""Frozen dataclasses that are cheap to define.

`dataclass` compiles up to six functions for each class, which took a fifth of a short run's time.
These classes share their methods instead, and still work with `fields` and `replace`.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[_Class], _Class]:
    def decorate(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # `dataclass` is slow to make one up.
        own = fields(dataclass(init=False, repr=False, eq=False, kw_only=kw_only)(cls))
        cls._positional = [each.name for each in own if not each.kw_only]
        cls._defaults = {each.name: each.default for each in own if each.default is not MISSING}
        cls._names = {each.name for each in own}
        cls.__init__, cls.__repr__, cls.__setattr__ = _init, _repr, _refuse
        if eq:
            key = attrgetter("__class__", *(each.name for each in own if each.compare))
            cls.__eq__ = lambda self, other: type(other) is type(self) and key(self) == key(other)
            cls.__hash__ = lambda self: hash(key(self))
        return cls

    return decorate


def _init(self: Any, *values: object, **named: object) -> None:
    given = dict(zip(self._positional, values, strict=False), **named)
    vars(self).update(self._defaults, **given)
    if len(given) != len(values) + len(named) or vars(self).keys() != self._names:
        raise TypeError(f"{type(self).__name__} takes {sorted(self._names)}, not {list(given)}")
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: object, name: str, value: object) -> None:
    raise FrozenInstanceError(f"cannot assign to field {name!r}")
