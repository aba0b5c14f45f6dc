"""The references that the linker resolved, read by pyelftools from a file linked with --emit-relocs."""

import re
from bisect import bisect_right
from typing import NamedTuple

import capstone
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.graph import Graph

STUB = re.compile(r"\[dynamic linking\]|.*_veneer|__\w+Thunk_.*|__\w+_from_(?:arm|thumb)")
PERSONALITY = re.compile(r"__aeabi_unwind_cpp_pr\d|__g\w+_personality_v0")
ARM_WORDS, X86_RELATIVE = (2, 38), (2, 4)


class Relocation(NamedTuple):
    place: int
    target: int
    is_anchor: bool = False


class Score(NamedTuple):
    confirmed: set
    wrong: set
    missed: set
    unjudged: set
    symbols: int
    with_chain: int


def score(path):
    """Compare, as pairs of symbols, the graph that ignores the relocations with the relocations."""
    image = open_program(path, ReadOptions())
    graph = Graph(image, use_relocations=False)
    pieces = Ranges((piece.start, piece.end, piece) for piece in image.pieces)
    loaded = {piece.section.name for piece in image.pieces}
    inputs = Ranges(
        (part.address, part.address + part.size, part.address)
        for section in (image.link_map.sections if image.link_map else ())
        for part in section.inputs
        if part.size and section.name in loaded
    )
    true, reached = set(), set()
    for place, address, is_anchor in relocations(path, pieces):
        source, target = pieces.at(place), pieces.at(address)
        if source and target:
            reached.add((source.owner, inputs.at(address)))
            if is_symbol(source) and is_symbol(target) and source.owner != target.owner and not is_anchor:
                true.add((source.owner, target.owner))
    found, unjudged = set(), set()
    for source, target in symbol_edges(graph):
        found.add(pair := (source.owner, target.owner))
        section = inputs.at(target.start)
        is_data = target.symbol is not None and target.symbol.type != 2
        # The assembler resolves what stays in one input section, and an anchor stands for all of its own.
        local = section == inputs.at(source.start) or (is_data and (source.owner, section) in reached)
        if (section is not None and local) or PERSONALITY.fullmatch(target.owner.name):
            unjudged.add(pair)
    symbols = {node.owner for node in graph.nodes if is_symbol(node)}
    chained = symbols & {graph.nodes[node].owner for node in graph.parents}
    return Score(
        found & true, found - true - unjudged, true - found, unjudged - true, len(symbols), len(chained)
    )


def is_symbol(piece):
    return not piece.owner.is_label and not STUB.fullmatch(piece.owner.name)


def symbol_edges(graph):
    """A relocation names the final target, so stubs are seen through."""
    for number, source in enumerate(graph.nodes):
        waiting, seen = [number] if is_symbol(source) else [], {number}
        while waiting:
            for other in graph.edges[waiting.pop()].keys() - seen:
                seen.add(other)
                target = graph.nodes[other]
                if STUB.fullmatch(target.owner.name):
                    waiting.append(other)
                elif is_symbol(target) and target.owner != source.owner:
                    yield source, target


def relocations(path, pieces):
    with open(path, "rb") as file:
        elf = ELFFile(file)
        machine = elf["e_machine"]
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        tls = min((each["sh_addr"] for each in elf.iter_sections() if each["sh_flags"] & 0x400), default=0)
        for table in elf.iter_sections():
            if not isinstance(table, RelocationSection) or table["sh_flags"] & 2:
                continue
            section = elf.get_section(table["sh_info"])
            content, ends = section.data(), {}
            for entry in table.iter_relocations() if section["sh_flags"] & 2 else ():
                symbol, place, kind = symbols[entry["r_info_sym"]], entry["r_offset"], entry["r_info_type"]
                value, offset = symbol["st_value"], place - section["sh_addr"]
                if isinstance(symbol["st_shndx"], str) or is_marker(symbol, pieces):
                    continue
                home = elf.get_section(symbol["st_shndx"]) if symbol["st_info"]["type"] == "STT_TLS" else None
                if home and home["sh_type"] == "SHT_NOBITS":
                    continue  # .tbss has no addresses of its own
                if symbol["st_info"]["type"] != "STT_SECTION":
                    address = value + (tls if symbol["st_info"]["type"] == "STT_TLS" else 0)
                    yield Relocation(place, address, symbol.name.startswith(".LANCHOR"))
                elif machine == "EM_ARM":
                    if kind in ARM_WORDS:
                        yield Relocation(
                            place,
                            int.from_bytes(content[offset:][:4], "little" if elf.little_endian else "big"),
                        )
                elif machine != "EM_X86_64" or kind not in X86_RELATIVE:
                    yield Relocation(place, value + entry["r_addend"])
                elif section["sh_flags"] & 4 and (piece := pieces.at(place)):
                    if piece.start not in ends:
                        code = content[piece.start - section["sh_addr"] : piece.end - section["sh_addr"]]
                        ends[piece.start] = instruction_ends(code, piece.start)
                    end = next((end for end in ends[piece.start] if end > place), place + 4)
                    yield Relocation(place, value + entry["r_addend"] + end - place)


def is_marker(symbol, pieces):
    """A name such as __bss_start, which stands for no bytes."""
    if symbol["st_info"]["type"] != "STT_NOTYPE" or symbol["st_size"] or symbol.name.startswith(".L"):
        return False
    piece = pieces.at(symbol["st_value"])
    return not (piece and piece.symbol and piece.symbol.name == symbol.name)


def instruction_ends(code, address):
    engine = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    return [start + size for start, size, _, _ in engine.disasm_lite(code, address)]


class Ranges:
    def __init__(self, ranges):
        self.ranges = sorted(ranges, key=lambda each: each[0])
        self.starts = [start for start, _, _ in self.ranges]

    def at(self, address):
        index = bisect_right(self.starts, address)
        return self.ranges[index - 1][2] if index and address < self.ranges[index - 1][1] else None
