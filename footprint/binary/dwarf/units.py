"""The compilation unit of an address. Walking every entry is slow, so only what is asked for is read."""

import bisect
import io
import posixpath
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from elftools.dwarf.die import DIE
from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from footprint import limits
from footprint.binary.dwarf.compression import check_decompressed_size
from footprint.binary.elf import ET_REL, Elf

DW_OP_ADDR, DW_OP_ADDRX = 0x03, 0xA1
# The longest run of attributes that compilers put before a variable's location.
_BYTES_BEFORE_LOCATION = 48
_OVERLAPS_CONSIDERED = 16
_ARANGES_HEADER = 16  # twelve bytes, padded to the size of a pair


class Unit(NamedTuple):
    name: str
    compiled_in: str

    @property
    def is_lto(self) -> bool:
        return self.name.endswith("<artificial>")

    @property
    def stem(self) -> str:
        return posixpath.basename(self.name.replace("\\", "/")).partition(".")[0]


class _Range(NamedTuple):
    start: int
    end: int
    unit: Unit


class DebugInfo:
    def __init__(self, elf: Elf) -> None:
        check_decompressed_size(elf)
        self._elf = elf
        stream = io.BytesIO(elf.data) if isinstance(elf.data, bytes) else elf.data
        # pyelftools types most of DWARF loosely; this class is the border.
        file: Any = ELFFile(stream)  # type: ignore[arg-type]
        self._dwarf = file.get_dwarf_info(relocate_dwarf_sections=elf.type == ET_REL, follow_links=False)
        self._cus = {cu.cu_offset: cu for cu in self._dwarf.iter_CUs()}
        self._units = {offset: _unit(cu.get_top_DIE()) for offset, cu in self._cus.items()}
        self.units = list(self._units.values())
        ranges = [] if elf.type == ET_REL else sorted(self._code_ranges(), key=lambda each: each.start)
        # The linker leaves discarded code at address 0, where a chip may have real code too.
        self._at_zero = [each for each in ranges if each.start == 0 and each.end > 1]
        self._ranges = [each for each in ranges if each.start > 1]
        self._starts = [each.start for each in self._ranges]

    def keep_zero_ranges(self, ends: set[int]) -> None:
        """Accept the ranges from address 0 that end where real code does, before any other range starts."""
        first = self._starts[0] if self._starts else max(ends, default=0)
        real = [each for each in self._at_zero if each.end in ends and each.end <= first]
        self._ranges[:0] = real
        self._starts[:0] = [0] * len(real)

    def unit_of_code(self, start: int, end: int, hint: str) -> Unit | None:
        """`hint`, the stem of the symbol's object, decides between overlays or copies of a template."""
        index = bisect.bisect_right(self._starts, start)
        found = [
            each for each in self._ranges[max(index - _OVERLAPS_CONSIDERED, 0) : index] if end <= each.end
        ]
        if len(found) > 1:
            found = (
                [each for each in found if each.unit.stem == hint]
                or [each for each in found if (each.start, each.end) == (start, end)]
                or (found if len({each.unit for each in found}) == 1 else [])
            )
        return found[0].unit if found else None

    def units_of_variables(self, wanted: Mapping[int, Sequence[str]]) -> dict[tuple[int, str], Unit]:
        """The defining unit for each address and name, where there is one."""
        found: dict[int, list[tuple[str, Unit]]] = {}
        for address, die in self._variables(wanted):
            die = _origin(die)
            # avr-libc describes a chip's registers and EEPROM in a unit with no name.
            if (unit := self._units[die.cu.cu_offset]).name:
                found.setdefault(address, []).append((_text(die, "DW_AT_name"), unit))
        units = {}
        for address, candidates in found.items():
            for name in wanted[address]:
                named = [unit for written, unit in candidates if written and written in name]
                if named or (address and len(candidates) == 1):
                    units[address, name] = named[0] if named else candidates[0][1]
        return units

    def _code_ranges(self) -> Iterator[_Range]:
        indexed = set()
        for offset, pairs in self._address_ranges():
            unit = self._units.get(offset)
            if unit and not unit.is_lto:
                indexed.add(offset)
                yield from (_Range(start, start + length, unit) for start, length in pairs if length)
        for offset, cu in self._cus.items():
            if self._units[offset].is_lto:
                # Each function points back to the unit that it was written in.
                for die in cu.get_top_DIE().iter_children():
                    if die.tag == "DW_TAG_subprogram":
                        yield from self._ranges_of(die, self._units[_origin(die).cu.cu_offset])
            elif offset not in indexed:
                yield from self._ranges_of(cu.get_top_DIE(), self._units[offset])

    def _address_ranges(self) -> Iterator[tuple[int, Iterator[tuple[int, ...]]]]:
        """The sets of .debug_aranges, read in bulk. A unit whose set has a rare form is left to its own entry."""
        section, order = self._dwarf.debug_aranges_sec, self._elf.byte_order
        data = section.stream.getvalue() if section else b""
        position = 0
        while position + _ARANGES_HEADER <= len(data):
            length, _, offset, size, segment = struct.unpack_from(order + "IHIBB", data, position)
            end = position + 4 + length
            if end > len(data):  # also the mark of 64-bit DWARF
                return
            if size in (4, 8) and not segment:
                pairs = data[position + _ARANGES_HEADER : end]
                whole = pairs[: len(pairs) - len(pairs) % (2 * size)]
                yield offset, struct.iter_unpack(order + ("II" if size == 4 else "QQ"), whole)
            position = end

    def _ranges_of(self, die: Any, unit: Unit) -> Iterator[_Range]:
        attributes = die.attributes
        if "DW_AT_high_pc" in attributes and "DW_AT_low_pc" in attributes:
            low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
            yield _Range(low & ~1, high.value if "addr" in high.form else (low & ~1) + high.value, unit)
        elif "DW_AT_ranges" in attributes and (lists := self._dwarf.range_lists()):
            unit_start = die.cu.get_top_DIE().attributes.get("DW_AT_low_pc")
            base = unit_start.value if unit_start else 0
            for entry in lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, die.cu):
                if isinstance(entry, BaseAddressEntry):
                    base = entry.base_address
                else:
                    shift = 0 if entry.is_absolute else base
                    yield _Range(entry.begin_offset + shift, entry.end_offset + shift, unit)

    def _variables(self, wanted: Mapping[int, object]) -> Iterator[tuple[int, Any]]:
        info = self._dwarf.debug_info_sec.stream.getvalue()
        little = self._elf.byte_order == "<"
        for offset, cu in self._cus.items():
            if "DW_AT_addr_base" in cu.get_top_DIE().attributes:
                yield from (
                    (address, die) for address, die in self._indexed_variables(cu) if address in wanted
                )
                continue
            for found in _location_pattern(cu["address_size"]).finditer(info, offset, offset + cu.size):
                address = int.from_bytes(found[1] or found[2], "little" if little else "big")
                address += self._elf.tls_address if found[2] else 0
                if address in wanted and (die := _variable_around(cu, info, found.start())):
                    yield address, die

    def _indexed_variables(self, cu: Any) -> Iterator[tuple[int, Any]]:
        """DWARF 5 from clang keeps addresses in a table of their own, so there is nothing to search for."""
        for die in cu.iter_DIEs():
            location = die.attributes.get("DW_AT_location") if die.tag == "DW_TAG_variable" else None
            if location and isinstance(location.value, list) and location.value[:1] == [DW_OP_ADDRX]:
                yield self._dwarf.get_addr(cu, _uleb128(bytes(location.value[1:]))), die


def _location_pattern(size: int) -> re.Pattern[bytes]:
    """A whole location expression: DW_OP_addr, or a constant followed by a thread-local operator."""
    plain = re.escape(bytes([size + 1, DW_OP_ADDR]))
    threaded = re.escape(bytes([size + 2]))
    return re.compile(
        rb"(?=%b(.{%d})|%b[\x0c\x0e](.{%d})[\x9b\xe0])" % (plain, size, threaded, size), re.DOTALL
    )


def _variable_around(cu: Any, info: bytes, location: int) -> Any:
    """The variable whose DW_AT_location is at this offset; a call site's argument looks the same."""
    abbreviations = cu.get_abbrev_table()
    for start in range(location - 1, max(location - _BYTES_BEFORE_LOCATION, cu.cu_die_offset), -1):
        with suppress(Exception):  # most offsets are not the start of an entry, and parse as nonsense
            if abbreviations.get_abbrev(_uleb128(info[start : start + 3]))["tag"] == "DW_TAG_variable":
                die = DIE(cu, cu.dwarfinfo.debug_info_sec.stream, start)
                if die.attributes["DW_AT_location"].offset == location:
                    return die
    return None


def _origin(die: Any) -> Any:
    for _ in range(limits.NESTING):
        link = next(
            (name for name in ("DW_AT_abstract_origin", "DW_AT_specification") if name in die.attributes),
            None,
        )
        if link is None:
            break
        die = die.get_DIE_from_attribute(link)
    return die


def _unit(top: Any) -> Unit:
    return Unit(_text(top, "DW_AT_name"), _text(top, "DW_AT_comp_dir"))


def _text(die: Any, name: str) -> str:
    value = die.attributes[name].value if name in die.attributes else None
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else ""


def _uleb128(data: bytes) -> int:
    value = 0
    for index, byte in enumerate(data):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            break
    return value
