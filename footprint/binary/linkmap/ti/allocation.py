"""The SECTION ALLOCATION MAP of a TI map.

    .text      0    00080004    00000030                          an output section: page, load address, length
                      00080004    00000020     rts.lib : exit.obj (.text)
                      00080024    0000000e             : boot.obj (.text)        another member of that archive
                      00080032    00000002     --HOLE-- [fill = 0]
    .TI.ramfunc                                                   a long name has a line to itself
    *          0    00080034    00000010     RUN ADDR = 00008000  its inputs are listed at their load addresses

For the C55x, the address and the length each have a column of bytes and one of 16-bit words.
"""

import re
from dataclasses import dataclass, field

from footprint.binary.figures import STRINGS
from footprint.binary.linkmap.contents import INITIALISERS, Content, InputSection, failed_link_error
from footprint.binary.linkmap.listing import MapListing

HEX = r"[0-9a-fA-F]{8,16}"
_EXTENT = rf"(?P<address>{HEX})\s+(?P<size>{HEX})(?:\s+(?P<rest>\S.*))?"
_OUTPUT = re.compile(rf"(?P<name>\S+)\s+(?P<page>\d{{1,3}})\s+{_EXTENT}")
_INPUT = re.compile(_EXTENT)
_C55X_CODE = re.compile(rf"({HEX})\s+\[ ?{HEX}[ +]?\]\s+({HEX})\s+\*")
_C55X_DATA = re.compile(rf"\[ ?({HEX}) ?\]\s+{HEX}\s+\*\s+({HEX})")
_HEADINGS = re.compile(r"output\s+attributes/|section\s+page\s.*sections|[-\s]+|\(Addresses surrounded.*\)")
_RUN_ADDRESS = re.compile(rf"RUN ADDR = ({HEX})(?:, RUN PAGE = (\d{{1,3}}))?")
_ATTRIBUTES = re.compile(
    r"(?:UNINITIALIZED|DSECT|(?:NOLOAD|COPY) SECTION|RUN |FAILED TO ALLOCATE|[A-Z]{4}).*"
)
_SEGMENT_MEMBER = re.compile(r"[ \t](r[w-][x-]) (\S+)[ \t]*$", re.MULTILINE)
_CODE_NAME = re.compile(r"text|ramfunc|code|Prog", re.IGNORECASE)
_TAKE_NO_MEMORY = ("DSECT", "COPY SECTION")


@dataclass
class AllocatedSection:
    """An output section that takes memory. All numbers are in bytes, and the inputs are at their run addresses."""

    name: str
    size: int
    content: Content
    load_page: int
    load_address: int
    run_page: int
    run_address: int
    inputs: list[InputSection] = field(default_factory=list)


def read_sections(listing: MapListing, unit: int, segments: MapListing | None) -> list[AllocatedSection]:
    """Return the sections that take memory. `unit` is the bytes in an address; only ELF links list `segments`."""
    access = {name: flags for flags, name in _SEGMENT_MEMBER.findall(segments.text)} if segments else {}
    has_two_units = "orgn(words)" in listing.text
    sections = []
    current = None
    long_name = archive = ""
    for number, line in listing.lines():
        if has_two_units:
            line = _in_bytes(line)
        if found := _OUTPUT.fullmatch(line):
            name, attributes = long_name or found["name"], found["rest"] or ""
            if (found["name"] == "*") != bool(long_name) or not (
                not attributes or _ATTRIBUTES.match(attributes)
            ):
                raise listing.damaged_at(number)
            current = _as_section(name, found, unit, access=access.get(name))
            if "FAILED TO ALLOCATE" in attributes:
                raise failed_link_error(
                    listing.source, f"no region has room for {name}, of {current.size:,} B"
                )
            if current.size and not any(word in attributes for word in _TAKE_NO_MEMORY):
                sections.append(current)
            long_name = ""
        elif current and not long_name and (found := _INPUT.fullmatch(line)):
            described = found["rest"] or ""
            if described.startswith("--HOLE--"):
                continue
            split = _split_input(described, archive)
            if split is None:
                raise listing.damaged_at(number)
            archive, object_file, name = split
            address = int(found["address"], 16) * unit + current.run_address - current.load_address
            size = int(found["size"], 16) * unit
            label = _label(name, current, is_load_image="[load image" in described)
            current.inputs.append(InputSection(name, address, size, object_file, symbols=[], label=label))
        elif not _HEADINGS.fullmatch(line):
            if long_name or len(line.split()) > 1:
                raise listing.damaged_at(number)
            long_name = line
    return sections


def _in_bytes(line: str) -> str:
    """Rewrite a line for the C55x as the other processors have it. Its code is counted in bytes, and data in words."""
    line = _C55X_CODE.sub(r"\1 \2", line)
    return _C55X_DATA.sub(lambda found: f"{found[1]} {2 * int(found[2], 16):08x}", line)


def _as_section(name: str, found: re.Match[str], unit: int, access: str | None) -> AllocatedSection:
    attributes = found["rest"] or ""
    content: Content = "constants"
    if "UNINITIALIZED" in attributes or "NOLOAD" in attributes:
        content = "uninitialised"
    elif "x" in access if access else _CODE_NAME.search(name):
        content = "code"
    elif "w" in access if access else name == ".data":
        content = "variables"
    page, address = int(found["page"]), int(found["address"], 16) * unit
    run_page, run_address = page, address
    if run := _RUN_ADDRESS.search(attributes):
        run_page, run_address = int(run[2] or page), int(run[1], 16) * unit
    return AllocatedSection(
        name,
        size=int(found["size"], 16) * unit,
        content=content,
        load_page=page,
        load_address=address,
        run_page=run_page,
        run_address=run_address,
    )


def _split_input(described: str, last_archive: str) -> tuple[str, str, str] | None:
    """Split `rts.lib : exit.obj (.text) [fill = 0]` into the archive, the linker input and the section's name."""
    if described.endswith("]"):
        described = described.partition(") [")[0] + ")"
    file, bracket, name = f" {described}".rpartition(" (")
    if not bracket or not name.endswith(")"):
        return None
    archive, colon, member = file.rpartition(" : ")
    if not colon:
        return last_archive, file.strip(), name[:-1]
    archive = archive.strip() or last_archive
    return archive, f"{archive}({member.strip()})", name[:-1]


def _label(name: str, section: AllocatedSection, is_load_image: bool) -> str:
    if is_load_image or section.name in (".cinit", ".binit"):
        return INITIALISERS
    if name.endswith(":.string") or ".str1." in name:
        return STRINGS
    return f"[section {section.name}]"
