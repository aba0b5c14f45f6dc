"""The result of `footprint report FILE`. The answers that head its page are properties here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from footprint.advice.advise import Advice
from footprint.binary.diff import Diff
from footprint.binary.figures import PhysicalMemory, Region
from footprint.binary.ml.figures import ModelReport
from footprint.binary.size import MeasuredBinary
from footprint.binary.stack.result import FileStack
from footprint.review.one_file.address_map import RegionStretch
from footprint.review.one_file.links import LinkNode
from footprint.review.one_file.symbols import FileSymbol


class FilePart(StrEnum):
    """The parts of the report that not every file can have. The values are keys in JSON."""

    LAYOUT = "layout"
    SYMBOLS = "symbols"
    REFERENCES = "references"
    STACK = "stack"
    ADVICE = "advice"
    MODELS = "models"


@dataclass(frozen=True)
class FileGrowth:
    """What changed since the base file."""

    base: Path
    diff: Diff

    @property
    def comparable_diff(self) -> Diff | None:
        """The diff, or None if the files share no region, so that every byte would seem both removed and added."""
        return self.diff if self.diff.shares_a_region else None


@dataclass(frozen=True)
class FileReport:
    """One binary's figures, and each analysis that the file allows."""

    path: Path
    measured: MeasuredBinary  # by symbol; an archive's members are added up
    toolchain: Sequence[str]  # the lines of .comment
    symbols: Sequence[FileSymbol]  # by size or by change, whichever is larger; the largest first
    growth: FileGrowth | None = None
    has_map: bool = False
    layout: Mapping[str, Sequence[RegionStretch]] = field(default_factory=dict)  # by region
    links: Sequence[LinkNode] = ()
    stack: FileStack | None = None
    advice: Advice | None = None
    models: ModelReport | None = None  # None too if the file shows no sign of machine learning
    # Why each missing part is missing, as the rest of a sentence about the file.
    obstacles: Mapping[FilePart, str] = field(default_factory=dict)

    @property
    def regions(self) -> list[Region]:
        """The regions that hold something."""
        return [region for region in self.measured.regions if not region.is_empty]

    @property
    def fullest_region(self) -> Region | None:
        """The region with the least room for its length, or None if no region has a length.

        One that is exactly full was most likely cut to fit, like a boot header, and one that holds only a stack
        does not grow with the code. These are chosen only if they overflow, or if there is no other.
        """
        by_rank = {}
        for region in reversed(self.regions):
            if region.length:
                share = region.value_for_max / region.length
                by_rank[share > 1, share != 1 and region.reserved < region.occupied, share] = region
        return by_rank[max(by_rank)] if by_rank else None

    @property
    def fuller_memory(self) -> PhysicalMemory | None:
        """The fullest physical memory, if the regions that share it make it fuller than `fullest_region`."""
        region = self.fullest_region
        highest = region.value_for_max / region.length if region and region.length else 0
        fullest = None
        for memory in self.measured.memories:
            if memory.length and memory.used / memory.length > highest:
                fullest, highest = memory, memory.used / memory.length
        return fullest

    @property
    def region_in_trouble(self) -> Region | None:
        """The fullest region, if it is over half full."""
        region = self.fullest_region
        return region if region and region.length and 2 * region.value_for_max > region.length else None
