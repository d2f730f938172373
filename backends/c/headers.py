"""The C kernels in sources/, and which of those headers a model needs."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files


@cache
def all_headers() -> dict[str, str]:
    """The text of each header, by its file name."""
    paths = files(__package__).joinpath("sources").iterdir()
    return {path.name: path.read_text("ascii") for path in paths if path.name.endswith(".h")}


@cache
def definition_of(function: str) -> tuple[str, str]:
    """The header that defines the kernel `mote_FUNCTION`, and the type that it returns."""
    pattern = re.compile(rf"^MOTE_INLINE (\w+) mote_{function}\(", re.MULTILINE)
    (found,) = ((name, m[1]) for name, text in all_headers().items() if (m := pattern.search(text)))
    return found


def with_includes(names: Iterable[str]) -> dict[str, str]:
    """The text of these headers and of all that they include, by name."""
    found = {name: all_headers()[name] for name in names}
    for text in list(found.values()):
        found |= with_includes(re.findall(r'^#include "(.+)"', text, re.MULTILINE))
    return dict(sorted(found.items()))
