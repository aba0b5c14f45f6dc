"""The reader of GNU ld's link map.

The headings of this map are translated into the user's language, so only the shape of a line is trusted. These
are the parts that matter, in order:

    libc.a(memcpy.o)              main.o (memcpy)          why an archive member was included

    FLASH            0x08000000   0x00020000   xr          the region table
    *default*        0x00000000   0xffffffff

    LOAD main.o                                            an input file

    .data            0x20000000   0x8 load address 0x08000100     the sections, which gnu_listing.py reads
    OUTPUT(fw.elf elf32-littlearm)
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from footprint.binary.linkmap.contents import Inclusion, LinkMap, MapFormat, cut_short_error
from footprint.binary.linkmap.gnu_listing import HEX, read_inclusions, read_listing
from footprint.binary.linkmap.pools import divide_pools, estimate_notes
from footprint.config.rules import Memory
from footprint.errors import InputError

# ld's region table always has this region, and never translates its name.
# A pattern that starts with plain text is found much sooner than one that starts with ^.
DEFAULT_REGION = re.compile(rf"\*default\*(?<=^\*default\*)[ \t]+{HEX}[ \t]+{HEX}.*$", re.MULTILINE)
_ORIGIN_AND_LENGTH = re.compile(rf"\s{HEX}\s+{HEX}([a-z!\s]*)$")
_XC16_COLUMN = "(PC units)"  # of its report on program memory
_LOADED_FILE = re.compile(r"\nLOAD (.*)")
_LINE = re.compile(r"\n(.*)")


def recognises(text: str) -> bool:
    """Return whether a text is a map of GNU ld."""
    return DEFAULT_REGION.search(text) is not None


def parse(text: str, source: object) -> LinkMap:
    """Parse a text that `recognises` accepted. `source` is what error messages call the map."""
    default_region = DEFAULT_REGION.search(text)
    assert default_region
    _check_is_one_whole_map(text, default_region, source)
    above = text[: default_region.start()].splitlines()
    table_end = default_region.end()

    regions_above = _read_regions(reversed(above))[::-1]
    # A region that is declared below the first output section is listed after the default one.
    regions_below = _read_regions(line[1] for line in _LINE.finditer(text, table_end))
    for line in islice(_LINE.finditer(text, table_end), len(regions_below)):
        table_end = line.end()
    listing = read_listing(text, start=table_end + 1, source=source)
    inclusions = read_inclusions(above)

    loaded = [name.strip() for name in _LOADED_FILE.findall(text, default_region.end())]
    sections = divide_pools(listing.sections, _link_order(loaded, inclusions))
    objects = [*loaded, *(inclusion.member for inclusion in inclusions)]
    objects += [part.object for section in listing.sections for part in section.inputs]
    link_map = LinkMap(
        sections,
        memories=tuple(dict.fromkeys([*regions_above, *regions_below])),
        inclusions=inclusions,
        objects=tuple(dict.fromkeys(objects)),
        absolute_symbols=listing.absolute_symbols,
        notes=estimate_notes(sections),
    )
    if _XC16_COLUMN not in text:
        return link_map
    from footprint.binary.linkmap import xc16

    return xc16.in_bytes(link_map, text, source) if xc16.recognises(text) else link_map


def _link_order(loaded: Sequence[str], inclusions: Sequence[Inclusion]) -> dict[str, int]:
    """Rank the objects in the order in which ld took them: each member when its archive was searched."""
    first_loaded = {name: position for position, name in reversed(list(enumerate(loaded)))}
    ranked = [(position, name) for name, position in first_loaded.items()]
    position = 0
    for inclusion in inclusions:
        archive, _, _ = inclusion.member.rpartition("(")
        position = max(position, first_loaded.get(archive, 0))
        ranked.append((position, inclusion.member))
    ranked.sort(key=lambda pair: pair[0])
    return {name: rank for rank, (_, name) in enumerate(ranked)}


def _check_is_one_whole_map(text: str, default_region: re.Match[str], source: object) -> None:
    script_end = text.find("OUTPUT(", default_region.end())
    if script_end < 0:
        raise cut_short_error(source)
    if text.find("\n*default*", script_end) >= 0:
        raise InputError(f"{source}: holds the maps of several links; give each link a map of its own")


def _read_regions(lines: Iterable[str]) -> list[Memory]:
    """Read rows of the region table, up to the first line that is neither such a row nor blank."""
    memories = []
    for line in map(str.strip, lines):
        if not line:
            continue
        found = _ORIGIN_AND_LENGTH.search(line)
        if found is None:
            break
        origin, length, attributes = found.groups()
        name = line[: found.start()].rstrip()
        memories.append(Memory(name, int(origin, 16), int(length, 16), attributes.replace(" ", "")))
    return memories


FORMAT = MapFormat(recognises, parse)
