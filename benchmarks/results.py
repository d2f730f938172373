"""What timing one model beside the peers found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import NamedTuple, Self


class Paired(NamedTuple):
    seconds: float  # One call of the peer takes this long.
    ratio: float  # This is motelite's time over the peer's.

    @classmethod
    def of(cls, turns: Sequence[Sequence[float]]) -> Self:
        """From motelite's and the peer's time in each turn: the turn with the median ratio."""
        ratio, seconds = median_high((ours / peer, peer) for ours, peer in turns)
        return cls(seconds, ratio)


@dataclass
class Comparison:
    model: str
    seconds: float | None = None  # One call of motelite takes this long.
    peers: dict[str, Paired] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # These say why a runtime failed.
