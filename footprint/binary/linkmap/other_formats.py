"""Naming a file that was given as a link map and that no reader knows, so that the error can say what to do."""

import re
from typing import NamedTuple

from footprint.binary.linkmap.advice import how_any_linker_writes_map
from footprint.binary.linkmap.contents import cut_short_error
from footprint.errors import InputError


class _OtherFormat(NamedTuple):
    pattern: str  # searched for in the start of the file
    description: str
    advice: str


_CHARACTERS_SEARCHED = 65536
# What GNU ld lists ahead of the region table, by which its reader knows the map. That can be megabytes.
_START_OF_GNU_MAP = re.compile(
    r"\s{0,16}(?:Archive member included|As-needed library included|Merging program properties"
    r"|Allocating common symbols|Discarded input sections|There are no discarded input|Memory Configuration)"
)
_READERS = "GNU ld, lld, gold, mold, armlink, IAR ILINK or TI"
_USE_ELF = "pass the ELF file, and give its regions in footprint.toml"
_USE_ELF_IF_ANY = "if the linker can write an ELF file, pass that"
_NO_ELF = "it writes no ELF file either, so this toolchain is not supported"
_NO_LINK_MAP = "pass the map that the linker wrote"


def _map_of(pattern: str, linker: str, advice: str) -> _OtherFormat:
    return _OtherFormat(pattern, f"a map of {linker}, which footprint does not read", advice)


# The first match wins.
_FORMATS = [
    _map_of(r"IAR Universal Linker", "IAR's XLINK", "choose its output format elf/dwarf, and pass that file"),
    _map_of(r"^(?:BL51 BANKED|LX51) LINKER", "Keil C51 (BL51 or LX51)", _NO_ELF),
    _map_of(r"^L(?:251|166) LINKER", "Keil C251 or C166", _NO_ELF),
    _map_of(r"Preferred load address is ", "Microsoft's linker", _NO_ELF),
    _map_of(r"ASxxxx Linker|^Area {8,64}Addr {2,16}Size", "SDCC's linker", _USE_ELF_IF_ANY),
    _map_of(r"^# Path: .*\n# Arch: ", "Apple's linker (ld64)", _NO_ELF),
    _map_of(r"Green Hills|^Load Map \w{3} \w{3} ", "the Green Hills linker", _USE_ELF),
    _map_of(r"TASKING |\*  (?:Tool and Invocation|Link Result)  \*", "the TASKING linker", _USE_ELF),
    _map_of(r"MPLAB XC8|HI-TECH Software|^Linker command line:", "Microchip's XC8", _USE_ELF),
    _map_of(r"^MPLINK \d", "Microchip's MPLINK", _NO_ELF),
    _map_of(r"Optimizing Linkage Editor|Renesas Optimizing Linker", "the Renesas linker (rlink)", _USE_ELF),
    _map_of(r"78K0R? Linker", "the Renesas linker for the 78K0", _NO_ELF),
    _map_of(
        r"CodeWarrior|Metrowerks|^#>[0-9A-F]{8} .*\(linker command file\)|^\.\w+ section layout$"
        r"|^PROGRAM \".*\"\n\n?\*{20}.*\nTARGET SECTION",
        "the CodeWarrior linker",
        _USE_ELF,
    ),
    _map_of(r"SEGGER Linker|^\*\*\* {1,64}LINK INFORMATION", "SEGGER's linker", _USE_ELF),
    _map_of(
        r"COSMIC Software|^Map of .* from link file ", "the Cosmic linker", "convert the image with cvdwarf"
    ),
    _map_of(r"Wind River|Diab ", "the Diab linker", _USE_ELF),
    _map_of(r"^RAM Allocation \[bytes\]", "CodeVisionAVR", _NO_ELF),
    _map_of(r"^AVRASM ver", "the AVR assembler", _NO_ELF),
    _map_of(r"Open Watcom Linker|WATCOM Linker", "the Watcom linker", _USE_ELF_IF_ANY),
    _map_of(
        r"^ Start {2,16}(?:Stop {2,16})?Length {2,16}Name {2,32}Class", "a DOS or Windows linker", _NO_ELF
    ),
    _OtherFormat(
        r"\A(?=[\s\S]*\"version\" ?: ?3\b)\W{0,8}\{", "a source map of JavaScript or CSS", _NO_LINK_MAP
    ),
    _OtherFormat(r"\A<map id=", "an HTML image map, as Doxygen writes", _NO_LINK_MAP),
    _OtherFormat(r"Hex Converter", "the map of TI's hex converter", _NO_LINK_MAP),
    _OtherFormat(r"<link_info>", "the XML link information of TI's linker", "pass the .map file beside it"),
    _OtherFormat(r"Static Call Graph for image", "armlink's call graph", "pass the .map file of that link"),
    _OtherFormat(
        r"\A[0-9a-f]{8,16} [A-Za-z] \S+\n[0-9a-f ]{8,16} [A-Za-z] ", "a list of symbols from nm", _USE_ELF
    ),
    _OtherFormat(r"^\s{0,16}(?:global|local):", "a linker's version script", _NO_LINK_MAP),
]


def name_other_format(text: str, source: object) -> InputError | None:
    """Return the error that names a text's format, or None if it is none of these."""
    head = text[:_CHARACTERS_SEARCHED]
    for pattern, description, advice in _FORMATS:
        if re.search(pattern, head, re.MULTILINE):
            return InputError(f"{source}: is {description}; {advice}")
    return None


def unknown_map_error(text: str, source: object) -> InputError:
    """Return the error for a text that no reader knows."""
    if _START_OF_GNU_MAP.match(text):
        return cut_short_error(source)
    return name_other_format(text, source) or InputError(
        f"{source}: is not a link map of {_READERS}; {how_any_linker_writes_map()}"
    )
