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
def header_defining(function: str) -> str:
    definition = re.compile(rf"^MOTE_INLINE \w+ mote_{function}\(", re.MULTILINE)
    (name,) = (name for name, text in all_headers().items() if definition.search(text))
    return name


def with_includes(names: Iterable[str]) -> dict[str, str]:
    """The text of these headers and of all that they include, by name."""
    found = {name: all_headers()[name] for name in names}
    for text in list(found.values()):
        found |= with_includes(re.findall(r'^#include "(.+)"', text, re.MULTILINE))
    return dict(sorted(found.items()))
