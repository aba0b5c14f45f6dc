"""The figures that footprint reports for a binary. docs/figures.md defines them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

PADDING, RESERVED, STRINGS = "[padding]", "[reserved]", "[strings]"


class Sizes(NamedTuple):
    text: int = 0
    data: int = 0
    bss: int = 0

    @property
    def total(self) -> int:
        return self.text + self.data + self.bss

    def as_metrics(self) -> dict[str, int]:
        return {"text": self.text, "data": self.data, "bss": self.bss, "total": self.total}


@dataclass(frozen=True)
class Region:
    name: str
    origin: int | None
    length: int | None
    used: int
    occupied: int
    reserved: int
    elastic: int

    @property
    def free(self) -> int | None:
        """Negative when the link overflowed."""
        return None if self.length is None else self.length - self.used

    @property
    def value_for_growth(self) -> int:
        """What growth is measured on."""
        return self.occupied - self.elastic

    @property
    def value_for_max(self) -> int:
        """What a `max` budget is measured on. A linker leaves out of `used` what is placed by address."""
        return max(self.used, self.occupied) - self.elastic


def overflow_message(regions: Iterable[Region]) -> str:
    """Empty when everything fits."""
    excess = {region.name: -free for region in regions if (free := region.free or 0) < 0}
    return ", ".join(f"region {name} overflowed by {size:,} bytes" for name, size in excess.items())


class Owner(NamedTuple):
    """A symbol, or a bracketed label for bytes that have none."""

    name: str
    suffix: str = ""  # what keeps it apart from others of its name and file, such as .constprop.0
    file: str | None = None
    object: str | None = None  # the linker's input, where the map names it

    @property
    def is_label(self) -> bool:
        return self.name.startswith("[")


class Row(NamedTuple):
    """The finest grain of attribution; every `--by` is a sum of these."""

    owner: Owner
    section: str
    region: str
    size: int
    elastic: bool = False
