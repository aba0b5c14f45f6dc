"""Which ESP32 a binary is for, and where that chip has its memories.

The tables are Espressif's own, from the optional package esp-idf-size, so a new chip needs only a newer package.
They are read as data. Importing the package would take longer than all the rest of `footprint size`.
"""

import math
import re
from collections import Counter
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from footprint.binary.elf import Elf
from footprint.errors import InputError
from footprint.text.read import read_text

if TYPE_CHECKING:
    from footprint.binary.linkmap.contents import LinkMap

_TARGET_SYMBOL = re.compile(r"IDF_TARGET_(ESP32[A-Z0-9]*)")
# Where the paths of the linker's inputs name the chip, the surest first.
_CHIP_IN_PATH = [
    re.compile(r"project_elf_src_(esp32[a-z0-9]*)\.c\.o"),  # ESP-IDF 4
    re.compile(r"[/\\]xtensa-(esp32[a-z0-9]*)-elf[/\\]"),  # a toolchain for one chip
    re.compile(
        r"[/\\](esp32[a-z0-9]*)(?:-libs[/\\][\w.]+)?[/\\](?:lib|ld|no-rtti)[/\\]"
    ),  # Arduino's libraries
]


class NoChipTable(Exception):
    """The chip's table cannot be had. The message says what to do."""


class ChipMemory(NamedTuple):
    """One line of a chip's table. Several lines may have one name."""

    name: str
    addresses: tuple[int, ...]  # where it starts on each bus
    length: int


def find_chip(elf: Elf | None, link_map: "LinkMap | None") -> str | None:
    """Return the chip's name as ESP-IDF spells it, such as esp32s3, or None if nothing names one."""
    names = list(link_map.absolute_symbols) if link_map else []
    if elf and not link_map:
        names = [symbol.name for symbol in elf.symbols]
    for name in names:
        if found := _TARGET_SYMBOL.fullmatch(name):
            return found[1].lower()
    for pattern in _CHIP_IN_PATH if link_map else ():
        assert link_map
        if chips := Counter(chip for path in link_map.objects for chip in pattern.findall(path)):
            return str(chips.most_common(1)[0][0])
    return None


def read_chip_table(chip: str) -> tuple[ChipMemory, ...]:
    """Return a chip's memories. Where two have one address, the first is the one that regions lie in."""
    package = find_spec("esp_idf_size")
    if package is None or package.origin is None:
        raise NoChipTable(
            "they need Espressif's tables; in footprint's clone, run: pipx install --force '.[esp-idf]'"
        )
    path = Path(package.origin).parent / "chip_info" / f"{chip}.yaml"
    if not path.is_file():
        raise NoChipTable(
            "the installed esp-idf-size does not know it; try: pip install --upgrade esp-idf-size"
        )
    return _read_table(path)


@cache
def _read_table(path: Path) -> tuple[ChipMemory, ...]:
    import yaml  # type: ignore[import-untyped, unused-ignore]

    try:
        entries = yaml.safe_load(read_text(path))
        return tuple(_read_entry(key, entry) for key, entry in entries.items())
    except (InputError, yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise NoChipTable(f"{path} is not in the form that footprint reads ({error})") from None


def _read_entry(key: str, entry: dict[str, Any]) -> ChipMemory:
    addresses = [entry["primary_address"]]
    if entry.get("secondary_address"):
        addresses.append(entry["secondary_address"])
    return ChipMemory(str(entry.get("name", key)), tuple(map(_number, addresses)), _number(entry["length"]))


def _number(value: object) -> int:
    """Return the value of a number, or of a sum of products such as `0x8000 + 6 * 0x10000`."""
    return sum(math.prod(int(factor, 0) for factor in term.split("*")) for term in str(value).split("+"))
