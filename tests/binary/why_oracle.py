"""Scoring `footprint why`'s graph against the references that the linker resolved.

The program must be linked with --emit-relocs. Its relocations are read here with pyelftools, independently of
footprint's own reader, and compared with a graph that was built without them. test_why.py and
scripts/check_references.py call `score`.
"""

import re
from bisect import bisect_right
from typing import NamedTuple

import capstone
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

from footprint.binary.elf import EM_AVR, EM_XTENSA, STT_FUNC
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.graph import ReferenceGraph

# What the linker puts between a caller and its target: the PLT, veneers and thunks.
STUB = re.compile(r"\[dynamic linking\]|.*_veneer|__\w+Thunk_.*|__\w+_from_(?:arm|thumb)")
PERSONALITY_ROUTINE = re.compile(r"__aeabi_unwind_cpp_pr\d|__g\w+_personality_v0")
SCRIPT_SYMBOL = re.compile(r"start|end|stop|text", re.IGNORECASE)
R_ARM_ABS32, R_ARM_TARGET1 = 2, 38
R_X86_64_PC32, R_X86_64_PLT32 = 2, 4
R_XTENSA_32, R_XTENSA_SLOT0_OP = 1, 20
WORD_SIZE = 4  # of what those relocations fill in


class Relocation(NamedTuple):
    """The bytes at `place` refer to the address `target`."""

    place: int
    target: int
    is_anchor: bool = False  # the target is a section anchor, from which other variables are reached
    names_section: bool = False  # so the target may be the end of the array before it


class Score(NamedTuple):
    """How a graph compares with the relocations. The sets hold pairs of the source's and the target's `Owner`."""

    confirmed: set  # in both
    wrong: set  # only in the graph
    missed: set  # only in the relocations
    unjudged: set  # only in the graph, but of a kind that leaves no relocation
    symbols: int
    with_chain: int  # how many of the symbols are reached from a root


class RangeMap:
    """A value for each of some address ranges, given as (start, end, value)."""

    def __init__(self, ranges):
        self.ranges = sorted(ranges, key=lambda entry: entry[0])
        self.starts = [start for start, _, _ in self.ranges]

    def at(self, address):
        """Return the value of the range that holds an address, or None."""
        index = bisect_right(self.starts, address)
        if not index:
            return None
        _, end, value = self.ranges[index - 1]
        return value if address < end else None


def score(path, read_objects=None):
    """Compare, as pairs of symbols, the graph that ignores the relocations with the relocations.

    For a file that has none, `read_objects` takes its image, and returns those of its object files and the owners
    that these cover. Other symbols' references are then left out.
    """
    image = open_program(path, ReadOptions())
    graph = ReferenceGraph(image, use_relocations=False)
    pieces = RangeMap((piece.start, piece.end, piece) for piece in image.pieces)
    input_sections = input_section_starts(image)

    expected, sections_reached, ambiguous = set(), set(), set()
    relocations, covered = read_objects(image) if read_objects else (read_relocations(path, pieces), None)
    has_anchors = image.elf.machine not in (EM_AVR, EM_XTENSA)
    ends = set() if has_anchors else array_ends(relocations, pieces)
    for place, address, is_anchor, names_section in relocations:
        source, target = pieces.at(place), pieces.at(address)
        if source and target and names_section and (source.owner, address) in ends:
            ambiguous.add((source.owner, target.owner))
        elif source and target:
            sections_reached.add((source.owner, input_sections.at(address)))
            if is_symbol(source) and is_symbol(target) and source.owner != target.owner and not is_anchor:
                expected.add((source.owner, target.owner))

    found, unjudged = set(), set()
    for source, target in symbol_edges(graph):
        if covered is not None and source.owner not in covered:
            continue
        pair = (source.owner, target.owner)
        found.add(pair)
        section = input_sections.at(target.start)
        is_data = target.symbol is not None and target.symbol.type != STT_FUNC
        # The assembler resolves what stays in one input section, and an anchor stands for its whole section.
        is_in_same_section = section == input_sections.at(source.start)
        may_be_anchored = has_anchors and is_data and (source.owner, section) in sections_reached
        needs_no_relocation = section is not None and (is_in_same_section or may_be_anchored)
        if needs_no_relocation or pair in ambiguous or PERSONALITY_ROUTINE.fullmatch(target.owner.name):
            unjudged.add(pair)

    symbols = {node.owner for node in graph.nodes if is_symbol(node)}
    with_chain = symbols & {graph.nodes[node].owner for node in graph.parents}
    return Score(
        confirmed=found & expected,
        wrong=found - expected - unjudged,
        missed=expected - found,
        unjudged=unjudged - expected,
        symbols=len(symbols),
        with_chain=len(with_chain),
    )


def array_ends(relocations, pieces):
    """Return each function with the end of each array that it uses, which a relocation cannot tell from the next."""
    pairs = [(pieces.at(relocation.place), pieces.at(relocation.target)) for relocation in relocations]
    return {
        (source.owner, target.end)
        for source, target in pairs
        if source and target and target.symbol and target.symbol.type != STT_FUNC and target.symbol.size > 8
    }


def input_section_starts(image):
    """Return a map from an address to the start of its input section. It is empty without a link map."""
    if not image.link_map:
        return RangeMap([])
    loaded = {piece.section.name for piece in image.pieces}
    return RangeMap(
        (part.address, part.address + part.size, part.address)
        for section in image.link_map.sections
        for part in section.inputs
        if part.size and section.name in loaded
    )


def is_symbol(piece):
    """Return whether a piece is a function or a variable of the program, and not a label or a linker's stub."""
    return not piece.owner.is_label and not STUB.fullmatch(piece.owner.name)


def symbol_edges(graph):
    """Yield the graph's edges between symbols, passing through stubs, since a relocation names the final target."""
    for number, source in enumerate(graph.nodes):
        if not is_symbol(source):
            continue
        pending, seen = [number], {number}
        while pending:
            for other in graph.edges[pending.pop()].keys() - seen:
                seen.add(other)
                target = graph.nodes[other]
                if STUB.fullmatch(target.owner.name):
                    pending.append(other)
                elif is_symbol(target) and target.owner != source.owner:
                    yield source, target


def read_relocations(path, pieces):
    """Return the relocations that --emit-relocs left for the loaded sections.

    That of an Xtensa literal is moved to each instruction that loads it, which has a relocation too.
    """
    relocations, loads = [], {}
    with open(path, "rb") as file:
        elf = ELFFile(file)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        for table in elf.iter_sections():
            if not isinstance(table, RelocationSection) or table["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                continue
            section = elf.get_section(table["sh_info"])
            if not section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                continue
            resolver = TargetResolver(elf, section, pieces)
            for entry in table.iter_relocations():
                symbol = symbols[entry["r_info_sym"]]
                target = resolver.target(entry, symbol)
                place, is_section = entry["r_offset"], symbol["st_info"]["type"] == "STT_SECTION"
                if literal := resolver.xtensa_literal(entry):
                    loads.setdefault(literal, []).append(place)
                elif target is not None:
                    relocations.append(
                        Relocation(place, target, symbol.name.startswith(".LANCHOR"), is_section)
                    )
    return [
        relocation._replace(place=place)
        for relocation in relocations
        for place in loads.get(relocation.place, [relocation.place])
    ]


class TargetResolver:
    """Works out the addresses that the relocations of one section refer to."""

    def __init__(self, elf, section, pieces):
        self.elf, self.section, self.pieces = elf, section, pieces
        self.content = section.data()
        tls_sections = [other for other in elf.iter_sections() if other["sh_flags"] & SH_FLAGS.SHF_TLS]
        self.tls_address = min((tls["sh_addr"] for tls in tls_sections), default=0)
        self.instruction_ends = {}  # by the start of a piece

    def target(self, entry, symbol):
        """Return the address that a relocation refers to, or None if it is unknown or stands for no bytes."""
        is_undefined_or_absolute = isinstance(symbol["st_shndx"], str)
        if is_undefined_or_absolute or is_marker(symbol, self.pieces):
            return None
        if symbol["st_info"]["type"] == "STT_TLS":
            if self.elf.get_section(symbol["st_shndx"])["sh_type"] == "SHT_NOBITS":
                return None  # .tbss has no addresses of its own
            return self.tls_address + symbol["st_value"]
        if symbol["st_info"]["type"] == "STT_SECTION":
            return self._target_in_section(entry, symbol["st_value"])
        return symbol["st_value"]

    def xtensa_literal(self, entry):
        """Return the address that an L32R loads from, if the relocation is for one."""
        place = entry["r_offset"]
        if self.elf["e_machine"] != "EM_XTENSA" or entry["r_info_type"] != R_XTENSA_SLOT0_OP:
            return None
        code = self._read(place, place + 3)
        if code[0] % 16 != 1:
            return None
        return (place + 3) // 4 * 4 - 4 * (65536 - int.from_bytes(code[1:], "little"))

    def _xtensa_target(self, place, kind):
        """The addend counts from an input section, so take what the linker wrote: a word, a CALL or a J."""
        if kind == R_XTENSA_32:
            return int.from_bytes(self._read(place, place + WORD_SIZE), "little")
        code = int.from_bytes(self._read(place, place + 3), "little", signed=True)
        if kind == R_XTENSA_SLOT0_OP and code % 16 == 5:
            return place // 4 * 4 + 4 + 4 * (code >> 6)
        if kind == R_XTENSA_SLOT0_OP and code % 64 == 6:
            return place + 4 + (code >> 6)
        return None

    def _target_in_section(self, entry, section_address):
        machine, place, kind = self.elf["e_machine"], entry["r_offset"], entry["r_info_type"]
        if machine == "EM_XTENSA":
            return self._xtensa_target(place, kind)
        if machine == "EM_ARM":  # which has no explicit addends
            if kind not in (R_ARM_ABS32, R_ARM_TARGET1):
                return None
            byte_order = "little" if self.elf.little_endian else "big"
            return int.from_bytes(self._read(place, place + WORD_SIZE), byte_order)
        if machine != "EM_X86_64" or kind not in (R_X86_64_PC32, R_X86_64_PLT32):
            return section_address + entry["r_addend"]

        # The processor adds the displacement to the end of the instruction, and the addend allows for that.
        piece = self.pieces.at(place)
        if not piece or not self.section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            return None
        return section_address + entry["r_addend"] + self._x86_instruction_end(piece, place) - place

    def _x86_instruction_end(self, piece, place):
        if piece.start not in self.instruction_ends:
            disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
            instructions = disassembler.disasm_lite(self._read(piece.start, piece.end), piece.start)
            self.instruction_ends[piece.start] = [start + size for start, size, _, _ in instructions]
        for end in self.instruction_ends[piece.start]:
            if end > place:
                return end
        return place + WORD_SIZE

    def _read(self, start, end):
        return self.content[start - self.section["sh_addr"] : end - self.section["sh_addr"]]


def is_marker(symbol, pieces):
    """Return whether a symbol is a name such as __bss_start, which stands for no bytes."""
    if symbol["st_info"]["type"] != "STT_NOTYPE" or symbol["st_size"] or symbol.name.startswith(".L"):
        return False
    piece = pieces.at(symbol["st_value"])
    if not piece or not piece.symbol:
        return True
    # Assembly gives no type to a function's other names and entries.
    is_weak_alias = symbol["st_info"]["bind"] == "STB_WEAK" and symbol["st_value"] == piece.start
    is_entry = piece.symbol.type == STT_FUNC and not SCRIPT_SYMBOL.search(symbol.name)
    return piece.symbol.name != symbol.name and not is_weak_alias and not is_entry
