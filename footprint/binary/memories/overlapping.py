"""Joining the regions that are windows on the same bytes, so that each byte counts once."""

import re
from collections.abc import Sequence

from footprint.binary.figures import PhysicalMemory
from footprint.binary.regions.ranges import covered
from footprint.binary.regions.windows import MemoryWindow

# A PIC32's memories are listed even if its script names each through one segment only. Whether it names both
# depends on the build, and a memory must not come and go between debug and production.
_PIC32_REGION = re.compile(r"kseg[01]_((?:program|boot|data)_mem)\w*")


def join_windows(windows: Sequence[MemoryWindow]) -> tuple[PhysicalMemory, ...]:
    """Return a memory for each group of overlapping windows, in the order of the region table.

    Only windows of one kind join: flash and external RAM at the same addresses are two memories.
    """
    groups = _overlapping([window for window in windows if window.kind == "flash"])
    groups += _overlapping([window for window in windows if window.kind == "ram"])
    by_name: dict[str, list[MemoryWindow]] = {}
    for group in groups:
        if name := _name_of(group):
            by_name.setdefault(name, []).extend(group)
    positions = {window.name: position for position, window in enumerate(windows)}
    names = sorted(by_name, key=lambda name: min(positions[window.name] for window in by_name[name]))
    return tuple(
        PhysicalMemory(
            name,
            used=covered(part for window in by_name[name] for part in window.taken),
            length=covered(window.addresses for window in by_name[name]),
        )
        for name in names
    )


def _overlapping(windows: Sequence[MemoryWindow]) -> list[list[MemoryWindow]]:
    """Return the windows in groups that share addresses, each from its lowest address up."""
    groups: list[list[MemoryWindow]] = []
    end = 0
    for window in sorted(windows, key=lambda window: (window.addresses.start, -window.addresses.stop)):
        if not window.addresses:
            continue
        if groups and window.addresses.start < end:
            groups[-1].append(window)
            end = max(end, window.addresses.stop)
        else:
            groups.append([window])
            end = window.addresses.stop
    return groups


def _name_of(group: Sequence[MemoryWindow]) -> str | None:
    """Name a memory after its regions, less those that are only a part of another.

    One region alone gets no name.
    """
    for window in group:
        if found := _PIC32_REGION.fullmatch(window.name):
            return found[1]
    if len(group) == 1:
        return None
    outermost = [group[0]]
    for window in group[1:]:
        if (
            window.addresses == outermost[-1].addresses
            or window.addresses.stop > outermost[-1].addresses.stop
        ):
            outermost.append(window)
    return "+".join(window.name for window in outermost)
