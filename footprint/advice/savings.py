"""The `Saving` class: which bytes a fix would remove, so that two fixes for the same bytes are not summed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Stretch(NamedTuple):
    """The bytes that one node of the reference graph has in one region."""

    region: str
    node: int
    size: int


@dataclass(frozen=True)
class Saving:
    """The share of each stretch that would go, from 0 to 1, and the bytes that would come in their place."""

    shares: Mapping[Stretch, float] = field(default_factory=dict)
    added: Mapping[str, int] = field(default_factory=dict)  # by region

    @property
    def by_region(self) -> dict[str, int]:
        """The bytes saved in each region that changes. A region that would grow has a negative number."""
        saved: dict[str, float] = {region: -size for region, size in self.added.items()}
        for stretch, share in self.shares.items():
            saved[stretch.region] = saved.get(stretch.region, 0) + stretch.size * share
        return {region: round(size) for region, size in saved.items() if round(size)}

    @property
    def total(self) -> int:
        """The sum over the regions."""
        return sum(self.by_region.values())


def together(savings: Iterable[Saving]) -> Saving:
    """Return what several fixes save at once. Each takes its share of what the others have left."""
    left: dict[Stretch, float] = {}
    added: Counter[str] = Counter()
    for saving in savings:
        added.update(saving.added)
        for stretch, share in saving.shares.items():
            left[stretch] = left.get(stretch, 1) * (1 - share)
    return Saving({stretch: 1 - share for stretch, share in left.items()}, dict(added))
