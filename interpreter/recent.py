"""A cache of what was made for the last few input shapes."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Kept = TypeVar("Kept")
SHAPES_KEPT = 8


class Recent(Generic[Kept]):
    """Each group, such as a subgraph, has its own few. All go once they could exceed a size."""

    def __init__(self, most_bytes: int) -> None:
        self.groups: dict[Hashable, dict[Hashable, Kept]] = {}
        self._most_bytes, self._added_bytes = most_bytes, 0

    def get(self, group: Hashable, key: Hashable) -> Kept | None:
        members = self.groups.get(group)
        return members.get(key) if members else None

    def add(self, group: Hashable, key: Hashable, value: Kept, size: int) -> Kept:
        self._added_bytes += size
        if self._added_bytes > self._most_bytes:
            self.groups, self._added_bytes = {}, size
        members = self.groups.setdefault(group, {})
        members[key] = value
        for oldest in list(members)[:-SHAPES_KEPT]:
            members.pop(oldest, None)  # another thread may have been first
        return value
