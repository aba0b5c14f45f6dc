"""The references of an Xtensa program that was not linked with --emit-relocs, from the archives of its build.

Debian has no linker for the ESP32, but an ESP-IDF build folder keeps its archives, whose relocations say the same.
The map says where each of their sections went. Offsets change when the linker relaxes, so symbols go by name.
"""

import io
import re
from collections import defaultdict

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

from footprint.binary.image.archive import read_members
from tests.binary.why_oracle import R_XTENSA_32, R_XTENSA_SLOT0_OP, RangeMap, Relocation, is_symbol

MEMBER = re.compile(r"(?P<archive>.*\.a)\((?P<member>.*)\)")


def read_archives(folder, image):
    """Return the relocations of the members that can be found from `folder`, and the owners that they cover."""
    pieces = RangeMap((piece.start, piece.end, piece) for piece in image.pieces)
    placed = defaultdict(dict)  # the addresses of each input section, by object and name
    for section in image.link_map.sections:
        for part in section.inputs:
            if part.size and part.address:
                placed[part.object][part.name] = range(part.address, part.address + part.size)
    linked = defaultdict(list)
    for symbol in image.elf.symbols:
        if symbol.section > 0 and symbol.name not in ("", "."):
            linked[symbol.name].append(symbol)

    relocations, covered, archives = [], set(), {}
    for name, sections in placed.items():
        found = MEMBER.fullmatch(name)
        if not found or not (path := folder / found["archive"]).is_file():
            continue
        if path not in archives:
            archives[path] = list(read_members(path.read_bytes(), path, None))
        contents = [content for member, content in archives[path] if member == found["member"]]
        if len(contents) == 1:
            member = Member(contents[0], sections, linked)
            covered |= {pieces.at(address).owner for address in member.addresses() if pieces.at(address)}
            for place, target, is_named in member.references():
                piece = pieces.at(target)
                # A script's marker has no size, and is not the name of what lies there.
                if piece and is_symbol(piece) and (is_named is None or is_named(piece)):
                    relocations.append(Relocation(place, target))
    return relocations, covered


class Member:
    """One object file, and where its symbols are in the program."""

    def __init__(self, content, placed, linked):
        elf = ELFFile(io.BytesIO(content))
        self.sections = list(elf.iter_sections())
        self.symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        self.linked = linked
        self.entries = {
            table["sh_info"]: list(table.iter_relocations())
            for table in self.sections
            if isinstance(table, RelocationSection) and self.sections[table["sh_info"]]["sh_flags"] & 2
        }
        extents = defaultdict(list)
        for symbol in self.symbols:
            number, start = symbol["st_shndx"], symbol["st_value"]
            if isinstance(number, int) and symbol["st_size"]:
                extent = placed.get(self.sections[number].name, ())
                for final in linked.get(symbol.name, ()):
                    if final.address in extent:
                        extents[number].append((start, start + symbol["st_size"], final.address))
        self.extents = {number: RangeMap(ranges) for number, ranges in extents.items()}

    def addresses(self):
        """Return the final address of each of its symbols that has a size."""
        return [address for extents in self.extents.values() for _, _, address in extents.ranges]

    def references(self):
        """Yield the final addresses of a source and its target, and a test of the target if it may be a marker."""
        for number, extents in self.extents.items():
            for entry in self.entries.get(number, ()):
                source = extents.at(entry["r_offset"])
                if source and entry["r_info_type"] in (R_XTENSA_32, R_XTENSA_SLOT0_OP):
                    for target, is_named in self._targets(number, entry):
                        yield source, target, is_named

    def _targets(self, number, entry):
        symbol, place = self.symbols[entry["r_info_sym"]], entry["r_offset"]
        if symbol["st_info"]["bind"] != "STB_LOCAL":
            for final in self.linked.get(symbol.name, ()):
                if final.binding:
                    yield final.address, None if final.size else lambda piece: piece.owner.name == symbol.name
            return
        section, offset = symbol["st_shndx"], symbol["st_value"] + entry["r_addend"]
        content = self.sections[number].data()
        if entry["r_info_type"] == R_XTENSA_32:
            offset = (offset + int.from_bytes(content[place : place + 4], "little")) % 2**32
        elif content[place] % 16 == 1:  # L32R
            for literal in self.entries.get(section, ()):
                if (literal["r_offset"], literal["r_info_type"]) == (offset, R_XTENSA_32):
                    yield from self._targets(section, literal)
            return
        if section in self.extents and (target := self.extents[section].at(offset)):
            yield target, None
