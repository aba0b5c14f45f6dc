"""Finding each object file's share of a pool of merged strings, from the strings that it refers to.

`linkmap.pools` divides a pool in proportion where duplicates were dropped. The ELF file tells more: a string lies
in the share of the first object that has it, and an object that has a string nearly always refers to it. So the
shares are moved to fit the references. attribution.py calls this module.
"""

import re
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from footprint.binary.elf import EM_RISCV, EM_X86_64, SHF_EXECINSTR, Elf, Section
from footprint.binary.linkmap.contents import InputSection, LinkMap
from footprint.binary.linkmap.pools import pools_in

_STRING_OF_BYTES = re.compile(r"\.str1\.\d+$")
_STRING = re.compile(rb"[^\0]+")
_X86_LEA_FROM_RIP = re.compile(rb"(?=\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](....))", re.DOTALL)
_RISCV_LUI, _RISCV_AUIPC, _RISCV_ADDI = 0x37, 0x17, 0x13
_WORD_MASK = 0xFFFFFFFF


def fit_shares_to_references(link_map: LinkMap, elf: Elf) -> LinkMap:
    """Return the map with the shares of each pool of strings moved to where the program's references put them."""
    elf_sections = {(section.name, section.address): section for section in elf.sections if section.size}
    pools = []  # each with the offsets at which its strings start
    for listed in link_map.sections:
        section = elf_sections.get((listed.name, listed.address))
        if section is None or not section.takes_memory:
            continue
        for pool in filter(_is_estimated, pools_in(listed)):
            start = pool[0].address - section.address
            content = elf.contents(section)[start : start + sum(share.size for share in pool)]
            pools.append((pool, [found.start() for found in _STRING.finditer(content)]))
    if not pools:
        return link_map

    strings = {(pool[0].address + start) & _WORD_MASK for pool, starts in pools for start in starts}
    objects = {share.object for pool, _ in pools for share in pool}
    used: dict[str, set[int]] = {}  # the strings' addresses, by object
    for listed in link_map.sections:
        section = elf_sections.get((listed.name, listed.address))
        if section and section.takes_memory and section.has_contents:
            for name, address in _references(elf, section, listed.inputs, objects=objects, strings=strings):
                used.setdefault(name, set()).add(address)

    fitted = {
        id(old): new
        for pool, starts in pools
        for old, new in zip(pool, _fit(pool, starts, used), strict=True)
    }
    sections = [
        replace(listed, inputs=[fitted.get(id(part), part) for part in listed.inputs])
        for listed in link_map.sections
    ]
    return replace(link_map, sections=sections)


def _is_estimated(pool: Sequence[InputSection]) -> bool:
    was_cut = any(share.size < share.unmerged_size for share in pool[:-1])
    return was_cut and bool(_STRING_OF_BYTES.search(pool[0].name))


def _references(
    elf: Elf, section: Section, inputs: Sequence[InputSection], objects: Container[str], strings: set[int]
) -> Iterator[tuple[str, int]]:
    """Yield an object and a string's address, wherever one of the objects mentions one of the strings."""
    content = elf.contents(section)
    is_code = bool(section.flags & SHF_EXECINSTR)
    for part in inputs:
        if part.size and not part.unmerged_size and part.object in objects:
            start = part.address - section.address
            numbers = _possible_addresses(elf, content[start : start + part.size], part.address, is_code)
            for address in strings.intersection(numbers):
                yield part.object, address


def _possible_addresses(elf: Elf, content: bytes, address: int, is_code: bool) -> Iterator[int]:
    """Yield the low 32 bits of each address that these bytes may hold or compute.

    Words cover all tables of pointers, and the literal pools of Arm and Xtensa.
    """
    is_x86_code = is_code and elf.machine == EM_X86_64
    for first in range(4) if is_x86_code else [-address % 4]:
        if len(content) >= first + 4:
            yield from struct.unpack_from(f"{elf.byte_order}{(len(content) - first) // 4}I", content, first)
    if is_x86_code:
        for found in _X86_LEA_FROM_RIP.finditer(content):
            yield (address + found.end(1) + int.from_bytes(found[1], "little")) & _WORD_MASK
    elif is_code and elf.machine == EM_RISCV:
        yield from _riscv_addresses(content, address)


def _riscv_addresses(code: bytes, address: int) -> Iterator[int]:
    """Yield the result of each addi to a register that lui or auipc has loaded."""
    upper_bits: dict[int, int] = {}  # by register
    position = 0
    while position + 4 <= len(code):
        if code[position] & 3 != 3:  # a compressed instruction
            position += 2
            continue
        instruction = int.from_bytes(code[position : position + 4], "little", signed=True)
        opcode, destination, source = instruction & 0x7F, instruction >> 7 & 31, instruction >> 15 & 31
        if opcode == _RISCV_LUI:
            upper_bits[destination] = instruction & ~0xFFF
        elif opcode == _RISCV_AUIPC:
            upper_bits[destination] = address + position + (instruction & ~0xFFF)
        elif instruction & 0x707F == _RISCV_ADDI and source in upper_bits:
            yield (upper_bits[source] + (instruction >> 20)) & _WORD_MASK
        position += 4


def _fit(pool: list[InputSection], starts: list[int], used: dict[str, set[int]]) -> list[InputSection]:
    """Return the shares of a pool whose strings start at these offsets, given the addresses that each object uses.

    Between the strings that references give to one object and to the next, the earlier object takes as much as it
    had before merging. If most strings have no reference that can be seen, the shares stay as they are.
    """
    base, size = pool[0].address, sum(share.size for share in pool)
    first_user: dict[int, int] = {}  # the share's position in the pool, by address
    for position, share in enumerate(pool):
        for address in used.get(share.object, ()):
            first_user.setdefault(address, position)
    addresses = [(base + start) & _WORD_MASK for start in starts]
    known = _longest_rising_run(
        [(first_user[address], index) for index, address in enumerate(addresses) if address in first_user]
    )
    if 2 * len(known) <= len(starts):
        return pool

    bounds = [*starts, size]
    later_room = sum(share.unmerged_size for share in pool)
    fitted, start = [], 0
    for position, share in enumerate(pool):
        later_room -= share.unmerged_size
        later = bisect_left(known, (position + 1, 0))
        end = min(start + share.unmerged_size, starts[known[later][1]] if later < len(known) else size)
        end = bounds[max(bisect_right(bounds, end) - 1, 0)]  # no string is split
        end = min(max(end, start, size - later_room), start + share.unmerged_size)
        fitted.append(share._replace(address=base + start, size=end - start))
        start = end
    return fitted


def _longest_rising_run(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the longest subsequence that is in order. The rest are chance numbers, or strings with an unseen user."""
    ends: list[tuple[int, int]] = []  # the least last pair of a run of each length
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair)
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = []
    last = ends[-1] if ends else None
    while last is not None:
        run.append(last)
        last = before[last]
    return run[::-1]
