"""Whether each region is flash, RAM or something else, such as EEPROM or fuses.

No linker records this, and the attributes of a region table mislead: flash is often `rwx`, and the ESP32's
instruction RAM is `rx`. So `find_kinds` weighs the evidence in a fixed order. It needs only a region table and the
sections in each region, so it serves every linker. docs/memories.md gives the order for users.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

from footprint.binary.elf import SHF_WRITE, Section
from footprint.binary.figures import RegionKind
from footprint.config.rules import Memory

# These are matched against each word of a name. "program" and "param" do not end in RAM in this sense.
_RAM_WORD = re.compile(
    r"(?!(?:f|fe|m|r|re|nv)ram$)\w*(?<!prog)(?<!pa)(?<!diag)ram|ram(?!p)\w*|[sid]ram\w*|\w*tcm|ccm|[id]ccm"
    r"|\w*ddr(?<!addr)|ocm|ocmc|[id]lm|scratch"
)
_FLASH_WORD = re.compile(
    r"\w*flash\w*|[idxpe]?rom|rom\w+|bootrom|(?:f|fe|m|r|re)ram|nor|xip|nvm|info[a-d]|infomem"
)
_OTHER_WORD = re.compile(
    r"eeprom|eep|eemem|e?fuses?|lock|lockbits|signatures?|otp|uicr|ficr|ob|opt|options?|optbytes|optionbytes"
    r"|\w*sfrs?|regs|registers?|periph\w*|mmio|mmr|ioport|devcfg|dcsm|userrow|idloc\w*|ofs"
)
# Whole names whose words would mislead.
_KNOWN_NAMES: list[tuple[re.Pattern[str], RegionKind]] = [
    (re.compile(r"iram0_2_seg"), "flash"),  # ESP-IDF: the window through which code in flash runs
    (re.compile(r"(?:rtc|lp)_\w*seg"), "ram"),
    (re.compile(r"kseg\d_(?:program|boot)_mem\w*|(?:debug_exec|exception)_mem"), "flash"),  # XC32
    (re.compile(r"kseg\d_data_mem\w*"), "ram"),
    (re.compile(r"(?:\w+_)?config(?:\d+|_[0-9a-f]{8})|(?:bcr|bsl)_config"), "other"),  # configuration words
    (re.compile(r"idt_list"), "other"),  # Zephyr: a table for its build tools, which no chip holds
]
# Words that only hint, since they name what a region is for and not what it is made of.
_HINTS: list[tuple[re.Pattern[str], RegionKind]] = [
    (re.compile(r"data|bss|heap|stacks?|noinit|uninit|retained|retention|shared|ncache"), "ram"),
    (re.compile(r"text|code|boot|bootloader|app|program|vect|vectors?|interrupts|rodata|[qo]spi"), "flash"),
]
_ZEROED_VARIABLES = (".bss", "bss", ".sbss", ".ebss")
_REGISTER_FILE = re.compile(r"[A-Z]\w+File\d*")  # TI lays structures such as AdcRegsFile over peripherals
_NEIGHBOURHOOD = 1 << 24  # chips keep their kinds of memory at least this far apart
_NEIGHBOURS_TRIED = 8  # on each side


def find_kinds(
    memories: Sequence[Memory],
    *,
    running: Mapping[str, Iterable[Section]],
    stored: Mapping[str, Iterable[Section]],
) -> dict[str, RegionKind]:
    """Return the kind of each region, by its name.

    `running` has the sections that run in each region, and `stored` the copied ones whose content it keeps.
    A region that neither has a telling name nor holds anything takes after the regions around it.
    """
    known: dict[Memory, RegionKind] = {}
    for memory in memories:
        sections, images = list(running.get(memory.name, ())), list(stored.get(memory.name, ()))
        if kind := memory.kind or _kind_by_own_evidence(memory.name, sections, has_load_images=bool(images)):
            known[memory] = kind
    landmarks = sorted((memory for memory in known if known[memory] != "other"), key=_origin)
    kinds = {}
    for memory in memories:
        position = bisect_left(landmarks, memory.origin, key=_origin)
        around = landmarks[max(position - _NEIGHBOURS_TRIED, 0) : position + _NEIGHBOURS_TRIED]
        kinds[memory.name] = known.get(memory) or _kind_of_empty_region(
            memory, {other: known[other] for other in around}
        )
    return kinds


def _origin(memory: Memory) -> int:
    return memory.origin


def kind_by_name(name: str) -> RegionKind | None:
    """Return the kind that a region's name states, as SRAM1 and ER_IROM1 do. None if it states none, or two."""
    for pattern, kind in _KNOWN_NAMES:
        if pattern.fullmatch(name.lower()):
            return kind
    words = _words(name)
    others = [word for word in words if not _FLASH_WORD.fullmatch(word)]
    is_flash = len(others) < len(words)
    is_ram = any(_RAM_WORD.fullmatch(word) for word in others)
    if is_flash != is_ram:
        return "flash" if is_flash else "ram"
    if not is_flash and any(_OTHER_WORD.fullmatch(word) for word in words):
        return "other"
    return None


def _words(name: str) -> list[str]:
    """Split RW_IRAM1 into rw and iram, and SramLoc32 into sram and loc."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _kind_by_own_evidence(name: str, sections: Sequence[Section], has_load_images: bool) -> RegionKind | None:
    if any(section.name in _ZEROED_VARIABLES for section in sections):
        return "ram"  # whatever it is called, and even if the code is there too
    if named := kind_by_name(name):
        return named
    if sections and all(_REGISTER_FILE.fullmatch(section.name) for section in sections):
        return "other"
    if any(section.is_copied for section in sections):
        return "ram"
    if has_load_images:
        return "flash"
    read_only = sum(section.size for section in sections if not section.flags & SHF_WRITE)
    writable = sum(section.size for section in sections if section.flags & SHF_WRITE)
    if writable > read_only:
        return "ram"
    return "flash" if read_only else None


def _kind_of_empty_region(memory: Memory, known: Mapping[Memory, RegionKind]) -> RegionKind:
    """Go by a region that it overlaps or touches, its name's hint, its attributes, and last the regions nearby."""
    gaps = {other: max(other.origin - memory.end, memory.origin - other.end) for other in known}
    nearest = min(gaps, key=lambda other: gaps[other], default=None)
    if nearest and gaps[nearest] <= 0:
        return known[nearest]
    for pattern, kind in _HINTS:
        if any(pattern.fullmatch(word) for word in _words(memory.name)):
            return kind
    allowed = memory.attributes.lower().partition("!")[0]
    if allowed and "w" not in allowed:
        return "flash"
    if allowed and "x" not in allowed:
        return "ram"
    if nearest and gaps[nearest] < _NEIGHBOURHOOD:
        return known[nearest]
    return "ram" if allowed else "other"
