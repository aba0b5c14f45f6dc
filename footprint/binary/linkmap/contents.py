"""What a link map says, whichever linker wrote it.

Each parser returns a `LinkMap`: output sections, the input sections inside them, and the symbols inside those.
The errors that the parsers share are here too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from footprint.binary.figures import RegionKind, Sizes
from footprint.config.rules import Memory
from footprint.errors import InputError

# The name of the input section that stands for a script's BYTE, SHORT, LONG or QUAD.
DATA_STATEMENT = "*data*"

# Whose rules a linker follows when it reads a linker script and counts the bytes used in a region.
ScriptRules = Literal["gnu", "lld"]
# "uninitialised" is whatever the image stores nothing for at that place, even if start-up code fills it.
Content = Literal["code", "constants", "variables", "uninitialised"]

# The label for the start values of variables, where flash holds them packed and not variable by variable.
INITIALISERS = "[initialisers]"


class MapSymbol(NamedTuple):
    """A symbol as a map lists it. GNU ld lists only the global ones."""

    name: str  # the linker may have demangled it
    address: int
    size: int = 0  # only lld gives it


class InputSection(NamedTuple):
    """The part of an output section that one section of one object file supplied."""

    name: str
    address: int
    size: int
    object: str  # such as main.o or libc.a(memcpy.o); empty where the map names none
    symbols: list[MapSymbol]
    unmerged_size: int = 0  # of a share in a pool of literals: its size in the object file; see pools.py
    label: str = ""  # the name for its bytes that no symbol covers, if the reader knows what they are


class Placement(NamedTuple):
    """What a map states about an output section. That of GNU ld states none of this, so it is inferred there."""

    content: Content
    region: str  # where it runs
    load_region: str | None = None  # where its content is stored, if that is copied unchanged at start-up
    in_elf: range | None = None  # the addresses that the ELF file gives it, if they are others than its own
    is_elastic: bool = False  # a heap that takes up what is left of its region


class StatedRegion(NamedTuple):
    """A region with the figure that the linker itself gives for it."""

    name: str
    origin: int | None  # as the map prints it, even where an address is more than a byte
    length: int | None
    used: int
    kind: RegionKind | None = None  # None where it must be inferred
    inside: str | None = None  # the region around it, in which its content is counted


@dataclass(frozen=True)
class OutputSection:
    """A section of the linked program, such as .text."""

    name: str
    address: int
    size: int
    load_address: int
    inputs: list[InputSection] = field(default_factory=list)
    alignment: int = 0  # only lld gives it
    has_assignment: bool = False  # the script assigns inside it, so it takes its place even when it is empty
    placement: Placement | None = None  # given exactly if the map has `stated_regions`


@dataclass(frozen=True)
class Inclusion:
    """Why the linker took a member from an archive."""

    member: str
    wanted_by: str | None  # an object or member; None when the command line asked for the symbol
    symbol: str


@dataclass(frozen=True)
class LinkMap:
    """One link, as its map describes it."""

    sections: list[OutputSection]
    memories: tuple[Memory, ...] = ()  # the region table
    inclusions: tuple[Inclusion, ...] = ()
    objects: tuple[str, ...] = ()  # every object and member that was linked, whether any of it stayed or not
    linker: str = "gnu"  # as the JSON key "linker" names it
    sizes: Sizes | None = None  # the totals, if the map states them or the kind of every section
    notes: tuple[str, ...] = ()  # what a reader of the figures must know about them
    notes_when_alone: tuple[str, ...] = ()  # what the map cannot tell, but the image can
    # The symbols that are in no section, such as IDF_TARGET_ESP32.
    absolute_symbols: Mapping[str, int] = field(default_factory=dict)
    stated_regions: tuple[StatedRegion, ...] = ()  # in place of `memories`, if the map says how full each is
    has_addresses: bool = True  # False if it lists only sizes, so that the reader made the addresses up
    bytes_per_address: int = 1  # the reader has multiplied the sections' addresses and all sizes by this
    lists_regions: bool = True  # False if the map has no region table even where the link had one
    script_rules: ScriptRules = "gnu"


class MapFormat(NamedTuple):
    """One linker's kind of map. Each reader has one, named FORMAT, and reader.py lists them."""

    recognises: Callable[[str], bool]  # whether a text is such a map, even a damaged one
    parse: Callable[[str, object], LinkMap]  # takes the text, and what error messages call it


def cut_short_error(source: object) -> InputError:
    """Return the error for a map that ends too early. `source` is what the message calls the map."""
    return InputError(f"{source}: this link map is cut short; link again, or copy the whole file")


def reformatted_error(source: object, line: int) -> InputError:
    """Return the error for a map whose lines were changed after the link, so that its columns cannot be trusted."""
    return InputError(
        f"{source}, line {line}: this link map was wrapped, clipped or re-indented; pass it as the linker wrote it"
    )


def failed_link_error(source: object, cause: str) -> InputError:
    """Return the error for the map of a link that failed, where it does not list all that the program holds."""
    return InputError(f"{source}: this link failed ({cause}), so its map does not give the program's size")
