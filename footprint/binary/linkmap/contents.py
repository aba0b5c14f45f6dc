"""What a link map says, whichever linker wrote it.

Each parser returns a `LinkMap`: output sections, the input sections inside them, and the symbols inside those.
The errors that the parsers share are here too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from footprint.binary.figures import Sizes
from footprint.config.rules import Memory
from footprint.errors import InputError

# The name of the input section that stands for a script's BYTE, SHORT, LONG or QUAD.
DATA_STATEMENT = "*data*"

# Whose rules a linker follows when it reads a linker script and counts the bytes used in a region.
ScriptRules = Literal["gnu", "lld"]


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
    notes: tuple[
        str, ...
    ] = ()  # what a reader of the figures must know, such as that words are given as bytes
    absolute_symbols: Mapping[str, int] = field(
        default_factory=dict
    )  # in no section, such as IDF_TARGET_ESP32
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
