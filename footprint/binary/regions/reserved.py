"""Which bytes are set aside for stacks and heaps.

A GNU linker script gives each an output section. Other toolchains put them among the variables:

    Keil      the input sections STACK and HEAP, which the ELF file keeps as section symbols
    IAR       the blocks CSTACK and HEAP, which the ELF file marks with CSTACK$$Base and CSTACK$$Limit
    Zephyr    arrays in the section noinit, such as z_main_stack and kheap__system_heap

Only memory without content counts. The target's `reserved` globs must match the name in every case, so an empty
list reserves nothing. layout.py sums the result, and attribution.py labels with it.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from footprint.binary.elf import STT_SECTION, Elf, Section, Symbol
from footprint.binary.regions.ranges import common, merge

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import InputSection, LinkMap

# By section number: the run-time addresses that are reserved in it, in order and apart.
Reservations = Mapping[int, Sequence[range]]

_SYMBOL_PREFIX = "symbol:"  # a glob that starts so is for variables, wherever they lie
# An input section or block that is a stack or a heap, unlike .bss.stack_depth, which holds a variable.
_AREA = re.compile(
    r"\.?(?:[a-z0-9]+_)*[a-z]?(?:stacks?|heap)(?:_?\d+|_mem|_dummy)?|\.bss\.(?-i:STACK|HEAP)", re.IGNORECASE
)
_TI_HEAPS = (".sysmem", ".esysmem")
_SECTION_OF_ONE_VARIABLE = re.compile(r"\.s?bss\.(?!_*(?:stack|heap)$)", re.IGNORECASE)
_NO_INIT = re.compile(r"no_?init", re.IGNORECASE)
# Keil, IAR and Zephyr name their sections without a dot. TF-M is the secure firmware of Zephyr's applications.
_MAY_HOLD_STACKS = re.compile(r"^[^.]|no_?init|^\.TFM_", re.IGNORECASE)
# An array that is a stack or a heap, unlike stack_trace or heap_statistics.
_ARRAY = re.compile(
    r"(?:stacks?|heap)(?:_?(?:area|mem|memory|buf|buffer|storage|space|data|array|pool))?(?:_?\d+|_[a-z])?$"
    r"|^_k_thread_stack_|^kheap_|^stacks?_(?!trace|dump|log|usage|info|stat|depth|size|high|guard|canary)",
    re.IGNORECASE,
)
_KERNEL_ARRAY = re.compile(
    r"z_(?:main_stack|idle_stacks|interrupt_stacks)|tfm_\w+_stack|(?:ns_agent_tz|idle_sp)_stack"
)
# Zephyr names an input section after its source file. These files have only static stacks in noinit.
_KERNEL_FILE = re.compile(r'\.noinit\..*(?:kernel/(?:init|system_work_q)|logging/log_core)\.c"?\.\d+')
_NUMBERED_INPUT = re.compile(r'\.noinit\..*\.(?:c|cc|cpp)"?\.\d+')
_STARTUP_ARRAYS = ("Stack_Mem", "Heap_Mem", "pui32Stack", "pulStack")  # of Keil, and of TI's TivaWare
_SMALLEST_ARRAY = 64  # bytes; anything smaller is a pointer or a descriptor


def is_reserved(section: Section, patterns: Sequence[str]) -> bool:
    """Return whether a whole section only sets memory aside, like a heap: it has no content, and its name matches."""
    if section.has_contents:
        return False
    if _SECTION_OF_ONE_VARIABLE.match(section.name):  # XC32 gives each variable an output section
        patterns = [pattern for pattern in patterns if not pattern.startswith("*")]
    return _matches(section.name, patterns)


def find_reservations(
    sections: Sequence[Section], *, elf: Elf | None, link_map: "LinkMap | None", patterns: Sequence[str]
) -> Reservations:
    """Return the addresses of the stacks and heaps, from whichever of the ELF file and the map there is."""
    empty = [section for section in sections if section.takes_memory and not section.has_contents]
    mixed = [section for section in empty if not is_reserved(section, patterns)]
    found: dict[int, list[range]] = {section.number: [] for section in mixed}

    if link_map and mixed:
        listed = {(output.name, output.address): output.inputs for output in link_map.sections}
        for section in mixed:
            inputs = listed.get((section.name, section.address))
            if inputs is None:  # Keil and IAR name or divide their sections differently in the two files
                inputs = [
                    part
                    for output in link_map.sections
                    if output.address < section.end and section.address < output.address + output.size
                    for part in output.inputs
                ]
            has_symbols = elf is not None and not elf.is_stripped
            found[section.number] += _in_inputs(inputs, section, patterns, with_arrays=not has_symbols)
    if elf and _is_worth_reading_symbols(mixed, patterns):
        by_number = {section.number: section for section in mixed}
        for symbol in elf.named_symbols:
            if symbol.section in by_number and _is_reserved_symbol(
                symbol, by_number[symbol.section], patterns
            ):
                found[symbol.section].append(range(symbol.address, symbol.address + symbol.size))
        for block in _marked_blocks(elf.named_symbols, patterns):
            for section in mixed:
                found[section.number].append(block)

    reservations = {}
    for section in empty:
        addresses = range(section.address, section.end)
        inside = merge(common(part, addresses) for part in found.get(section.number, [addresses]))
        if inside:
            reservations[section.number] = inside
    return reservations


def notes_on_unnamed_arrays(elf: Elf | None, link_map: "LinkMap | None") -> tuple[str, ...]:
    """Say how much of Zephyr's noinit may be stacks, where there are no symbols to tell."""
    if link_map is None or (elf and not elf.is_stripped):
        return ()
    size = sum(
        part.size
        for output in link_map.sections
        if _NO_INIT.search(output.name)
        for part in output.inputs
        if not part.symbols and _NUMBERED_INPUT.fullmatch(part.name) and not _KERNEL_FILE.fullmatch(part.name)
    )
    if not size:
        return ()
    return (
        f"reserved is a lower bound: the map does not name {size:,} bytes of static arrays in noinit, "
        "which may be thread stacks; the ELF file's symbols would tell",
    )


def _matches(name: str, patterns: Iterable[str]) -> bool:
    name = ".heap" if name in _TI_HEAPS and "*heap*" in patterns else name.lower()
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns)


def _is_area(name: str, patterns: Sequence[str]) -> bool:
    lower = name.lower()
    if "stack" not in lower and "heap" not in lower:  # spares nearly every input section the slow pattern
        return name in _TI_HEAPS and _matches(name, patterns)
    return _AREA.fullmatch(name) is not None and _matches(name, patterns)


def _is_array(name: str, size: int, section: Section, patterns: Sequence[str]) -> bool:
    """Return whether a variable is a stack or a heap. Outside noinit, a name like ble_stack proves nothing."""
    for pattern in patterns:
        if pattern.startswith(_SYMBOL_PREFIX) and fnmatchcase(name, pattern.removeprefix(_SYMBOL_PREFIX)):
            return True
    if size < _SMALLEST_ARRAY:
        return False
    name = name.partition(".")[0]  # a static in a function has a suffix
    is_known = name in _STARTUP_ARRAYS or _KERNEL_ARRAY.fullmatch(name)
    return bool(is_known or (_NO_INIT.search(section.name) and _ARRAY.search(name))) and _matches(
        name, patterns
    )


def _in_inputs(
    inputs: Iterable["InputSection"], section: Section, patterns: Sequence[str], *, with_arrays: bool
) -> Iterator[range]:
    """Yield the input sections that are stacks or heaps, and if asked, such arrays within the others."""
    for part in inputs:
        end = part.address + part.size
        if _is_area(part.name, patterns):
            yield range(part.address, end)
        elif with_arrays and part.symbols:
            symbols = sorted(part.symbols, key=lambda symbol: symbol.address)
            for symbol in reversed(symbols):  # one with no size reaches to the next
                size = symbol.size or end - symbol.address
                if _is_array(symbol.name, size, section, patterns):
                    yield range(symbol.address, symbol.address + size)
                end = symbol.address
        elif with_arrays and _is_array(part.name.rpartition(".")[2], part.size, section, patterns):
            yield range(part.address, end)  # a static, which only its section names
        elif with_arrays and _KERNEL_FILE.fullmatch(part.name) and _matches("stack", patterns):
            yield range(part.address, end)


def _is_worth_reading_symbols(sections: Sequence[Section], patterns: Sequence[str]) -> bool:
    """The symbol table is slow to read, and a program with only the usual sections has no stack to find there."""
    if any(pattern.startswith(_SYMBOL_PREFIX) for pattern in patterns):
        return True
    return any(_MAY_HOLD_STACKS.search(section.name) for section in sections)


def _is_reserved_symbol(symbol: Symbol, section: Section, patterns: Sequence[str]) -> bool:
    if not symbol.size:
        return False
    if symbol.type == STT_SECTION:
        return _is_area(symbol.name, patterns)
    return _is_array(symbol.name, symbol.size, section, patterns)


def _marked_blocks(symbols: Sequence[Symbol], patterns: Sequence[str]) -> Iterator[range]:
    """Yield the stacks and heaps that lie between two symbols, such as CSTACK$$Base and CSTACK$$Limit."""
    marks = {symbol.name: symbol.address for symbol in symbols if "$$" in symbol.name}
    for name, start in marks.items():
        block = name.removesuffix("$$Base")
        end = marks.get(block + "$$Limit")
        if end is not None and _is_area(block.removeprefix("Image$$").removesuffix("$$ZI"), patterns):
            yield range(start, end)
