"""The GLOBAL SYMBOLS of a TI map, and the symbols that the names of input sections give.

    page  address   name           only some versions have the page, which is `abs` for a plain number
    0     00081760  _main

The list has no sizes, no statics, and no sign of which symbols only mark a place. A compiler that gives each
function a section of its own, such as .text:main or .text.main, names the statics too.
"""

import re
from collections.abc import Iterator, Sequence

from footprint.binary.linkmap.contents import INITIALISERS, InputSection, MapSymbol
from footprint.binary.linkmap.listing import InputsByAddress, MapListing
from footprint.binary.linkmap.ti.allocation import HEX, AllocatedSection

# The oldest versions put a second list beside the first.
_SYMBOL = re.compile(rf"(?:(?P<page>\d{{1,3}})\s+)?(?P<address>{HEX})\s+(?P<name>\S+)(?:\s.*)?")
_MARKER = re.compile(
    r"[.$].*|_*(?:e?text|e?data|e?bss|end|[bcp]init|c_args|stack|sys_memory)_*|_*(?:SYS)?STACK_\w+|\w+_SIZE"
    r"|\w+(?:Load|Run)(?:Start|End|Size)|_*TI_\w+_(?:Base|Limit|BASE)|__(?:start|stop)_\w+|.*\$\$(?:Base|Limit)"
)
_NAMED_AFTER_SYMBOL = re.compile(
    r"(?:\.(?:text|rodata|data|bss)\.|[^:]+:(?:[^:]+:)*)(?P<symbol>[A-Za-z_][\w$.]*)"
)
_NOT_SYMBOLS = re.compile(r"retain|_isr|str\d.*|cst\d+")


def add_symbols(
    listing: MapListing | None, sections: Sequence[AllocatedSection], *, unit: int, is_arm: bool
) -> None:
    """Add each global symbol to its input section. Then name the inputs that start with none after their section."""
    pages: dict[int, list[InputSection]] = {}
    for section in sections:
        pages.setdefault(section.run_page, []).extend(section.inputs)
    inputs = [part for parts in pages.values() for part in parts]
    on_page = {page: InputsByAddress(parts) for page, parts in pages.items()}
    anywhere = InputsByAddress(inputs)
    code = InputsByAddress(part for one in sections if one.content == "code" for part in one.inputs)

    for name, page, address in _read_symbols(listing, unit) if listing else ():
        if is_arm and code.at(address):
            address &= ~1  # the Thumb bit
        part = (anywhere if page is None else on_page.get(page, anywhere)).at(address)
        if part is None or part.label == INITIALISERS or _MARKER.fullmatch(name):
            continue
        if address == part.address or "$$" not in name:  # C$$EXIT is a label, but FS$$DIV is a function
            part.symbols.append(MapSymbol(name, address))

    for part in inputs:
        found = _NAMED_AFTER_SYMBOL.fullmatch(part.name)
        if not found or part.label == INITIALISERS or _NOT_SYMBOLS.fullmatch(found["symbol"]):
            continue
        if all(symbol.address != part.address for symbol in part.symbols):
            part.symbols.append(MapSymbol(found["symbol"], part.address))


def _read_symbols(listing: MapListing, unit: int) -> Iterator[tuple[str, int | None, int]]:
    """Yield the name, page and byte address of each symbol that has an address."""
    has_two_units = "word addr" in listing.text
    for _, line in listing.lines():
        if found := _SYMBOL.fullmatch(line):
            address = int(found["address"], 16) * unit
            # For the C55x, a variable's address is in the column of words, which is next to the name.
            if has_two_units and found.start("name") - found.end("address") < len("00000000"):
                address *= 2
            yield found["name"], int(found["page"]) if found["page"] else None, address
