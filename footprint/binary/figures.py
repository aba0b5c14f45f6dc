"""The figures that footprint reports for a binary: its totals, its regions and its rows.

These are plain results, shared by every layer: `Image` works them out, the store keeps them, and the views show
them. docs/figures.md defines them for users.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

# Labels: the owners of bytes that have no symbol. claims.py has the others.
PADDING = "[padding]"
RESERVED = "[reserved]"
STRINGS = "[strings]"

CONSTANTS = "[constants]"
UNWIND_TABLES = "[unwind tables]"
RELOCATIONS = "[relocations]"
DYNAMIC_LINKING = "[dynamic linking]"  # the PLT, the GOT and the loader's tables

SIZE_NAMES = ("text", "data", "bss", "total")  # the four figures of GNU size

RegionKind = Literal["flash", "ram", "other"]


class Source(StrEnum):
    """What a binary's figures were read from. The values are those of the key "read_from", also in the store."""

    IMAGE = "image"  # the binary itself, with or without its map
    MAP = "map"  # a map alone, which states the totals
    MAP_ESTIMATE = "map_estimate"  # a map alone, from which text, data and bss can only be estimated


class Sizes(NamedTuple):
    """The totals that GNU `size` prints, in bytes."""

    text: int = 0
    data: int = 0
    bss: int = 0

    @property
    def total(self) -> int:
        """The sum of the three, which GNU `size` calls dec."""
        return self.text + self.data + self.bss

    def as_metrics(self) -> dict[str, int]:
        """Return text, data, bss and total, in that order, by their metric names."""
        return {"text": self.text, "data": self.data, "bss": self.bss, "total": self.total}


@dataclass(frozen=True)
class Region:
    """How full one memory region is, in bytes."""

    name: str
    origin: int | None  # origin and length are None for a region that is not in a region table
    length: int | None
    used: int  # the linker's own figure, gaps included
    occupied: int  # what sections hold
    reserved: int  # the part of `occupied` that is set aside for heaps and stacks
    elastic: int  # the part of `reserved` that only takes up what is left of the region
    kind: RegionKind = field(default="other", compare=False)  # not stored, so it may be unknown

    @property
    def free(self) -> int | None:
        """The bytes that are left. It is negative when the link overflowed, and None with no length."""
        return None if self.length is None else self.length - self.used

    @property
    def is_empty(self) -> bool:
        """Whether nothing lies in the region. Tables for people leave such regions out."""
        return not self.used and not self.occupied

    @property
    def overflow(self) -> int:
        """The bytes by which the region is too short, or 0 if its content fits."""
        if self.length is None:
            return 0
        return max(self.used - self.length, 0)

    @property
    def value_for_growth(self) -> int:
        """The figure that growth is measured on. A heap that shrinks to make room hides no growth from it."""
        return self.occupied - self.elastic

    @property
    def value_for_max(self) -> int:
        """The figure that a `max` budget is measured on.

        A linker leaves out of `used` what is placed by address, so `occupied` counts where it is larger.
        """
        return max(self.used, self.occupied) - self.elastic

    def share_of_occupied(self, size: int) -> float:
        """Return a size as a fraction of what the region holds. The region must not be empty."""
        return size / self.occupied


@dataclass(frozen=True)
class PhysicalMemory:
    """One memory of the chip, which several regions may be windows on. Each of its bytes counts once."""

    name: str
    used: int
    length: int | None  # None where the link does not tell, as for the flash of an ESP32

    @property
    def free(self) -> int | None:
        """The bytes that are left, or None with no length."""
        return None if self.length is None else self.length - self.used


@dataclass(frozen=True)
class RegionPairs:
    """How the regions of two versions of a binary correspond, apart from those that keep their names."""

    renamed: Mapping[str, str]  # the new name, by the old one
    gone: Sequence[Region]  # old regions that hold bytes, and that nothing continues
    appeared: Sequence[Region]  # new regions that hold bytes, and that continue nothing


def pair_regions(old: Sequence[Region], new: Sequence[Region]) -> RegionPairs:
    """Pair the regions that only one version names: two that start at the same address are one, renamed.

    Where several start at one address, such as overlays, the length must tell them apart. A region that was split
    is not renamed, although its first part has its address.
    """
    old_names, new_names = {region.name for region in old}, {region.name for region in new}
    gone = [region for region in old if region.name not in new_names]
    appeared = [region for region in new if region.name not in old_names]
    renamed = {}
    for region in gone:
        rivals = [other for other in gone if other.origin == region.origin]
        candidates = [other for other in appeared if other.origin == region.origin]
        if len(rivals) > 1 or len(candidates) > 1:
            rivals = [other for other in rivals if other.length == region.length]
            candidates = [other for other in candidates if other.length == region.length]
        if region.origin is not None and len(rivals) == len(candidates) == 1:
            renamed[region.name] = candidates[0].name
    unclaimed = [region for region in appeared if region.occupied and region.name not in renamed.values()]
    for region in gone:
        successor = next((other for other in appeared if other.name == renamed.get(region.name)), None)
        if successor and _is_split(region, successor, unclaimed):
            del renamed[region.name]
    return RegionPairs(
        renamed,
        gone=[region for region in gone if region.occupied and region.name not in renamed],
        appeared=[region for region in appeared if region.occupied and region.name not in renamed.values()],
    )


def _is_split(old: Region, successor: Region, others: Sequence[Region]) -> bool:
    """Return whether other new regions have taken all of a region's bytes, or addresses that it has given up."""
    if old.occupied and not successor.occupied:
        return bool(others)
    if old.origin is None or old.length is None or successor.length is None:
        return False
    given_up = range(old.origin + successor.length, old.origin + old.length)
    return any(other.origin is not None and other.origin in given_up for other in others)


def overflow_message(regions: Iterable[Region]) -> str:
    """Return the message that is logged for a link that overflowed, or an empty string if everything fits."""
    overflows = {region.name: region.overflow for region in regions if region.overflow}
    return ", ".join(f"region {name} overflowed by {size:,} bytes" for name, size in overflows.items())


class Owner(NamedTuple):
    """What some bytes belong to: a symbol, or a label in brackets, such as [padding], for bytes that have none."""

    name: str  # demangled
    suffix: str = ""  # what keeps it apart from others of its name and file, such as .constprop.0
    file: str | None = None
    object: str | None = None  # the object file or archive member, where the map names it

    @property
    def is_label(self) -> bool:
        """Whether this is a label in brackets rather than a symbol."""
        return self.name.startswith("[")


class Row(NamedTuple):
    """The bytes that one owner has in one section and region. Every `--by` is a sum of these."""

    owner: Owner
    section: str
    region: str
    size: int
    elastic: bool = False  # see Region.elastic
