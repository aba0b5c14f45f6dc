"""Finding a binary's map, and making sure that it is that binary's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from footprint.binary.elf import ET_REL, STB_LOCAL, Elf
from footprint.binary.linkmap import gnu, lld
from footprint.binary.linkmap.contents import Label, LinkMap, OutputSection
from footprint.errors import InputError
from footprint.progress import logger
from footprint.text.read import read_text


def parse_map(text: str, source: object) -> LinkMap:
    if found := lld.HEADING.search(text, 0, 4096):
        return lld.parse(text, found, source)
    if found := gnu.DEFAULT_REGION.search(text):
        return gnu.parse(text, found, source)
    raise InputError(f"{source}: is not a link map of GNU ld or lld; link with -Wl,-Map=FILE to get one")


def read_map(path: Path) -> LinkMap:
    return parse_map(read_text(path), path)


def find_map(
    elf: Elf, given: Path | None, beside: Sequence[Path], elsewhere: Sequence[Path]
) -> LinkMap | None:
    """The first candidate that belongs to the file. Only maps from elsewhere are rejected in silence."""
    complaints = []
    for path in [given] if given else [*beside, *elsewhere]:
        try:
            link_map = read_map(path)
        except InputError as error:
            if given:
                raise
            complaint = f"{error}; it is not used"
        else:
            if elf.type == ET_REL:
                link_map = _moved_to(elf, link_map)
            if not (reason := mismatch(link_map, elf)):
                return link_map
            if not mismatch(underscored := _with_underscores(link_map, elf), elf):
                return underscored
            complaint = f"{path}: this map does not belong to {elf.name} ({reason}), so it is not used"
        if given or path in beside:
            complaints.append(complaint)
    for complaint in complaints:
        logger.warning("%s", complaint)
    return None


def _moved_to(elf: Elf, link_map: LinkMap) -> LinkMap:
    """The map of ld -r, with each section at the address that footprint gives it in the object."""
    addresses: dict[tuple[str, int], list[int]] = {}
    for section in reversed(elf.sections):
        addresses.setdefault((section.name, section.size), []).append(section.address)

    def moved(section: OutputSection) -> OutputSection:
        if not (free := addresses.get((section.name, section.size))):
            return section
        address = free.pop()
        shift = address - section.address
        inputs = [
            part._replace(
                address=part.address + shift,
                labels=[label._replace(address=label.address + shift) for label in part.labels],
            )
            for part in section.inputs
        ]
        return replace(section, address=address, load_address=address, inputs=inputs)

    return replace(link_map, sections=[moved(section) for section in link_map.sections])


def _with_underscores(link_map: LinkMap, elf: Elf) -> LinkMap:
    """Where C names begin with an underscore, as on RL78, RX and H8, GNU ld prints them without it."""
    defined = {(symbol.name, symbol.address) for symbol in elf.symbols}

    def as_linked(label: Label) -> Label:
        return (
            label._replace(name="_" + label.name) if ("_" + label.name, label.address) in defined else label
        )

    def restored(section: OutputSection) -> OutputSection:
        inputs = [part._replace(labels=list(map(as_linked, part.labels))) for part in section.inputs]
        return replace(section, inputs=inputs)

    return replace(link_map, sections=list(map(restored, link_map.sections)))


def mismatch(link_map: LinkMap, elf: Elf) -> str | None:
    """How the map differs from the file. Sections added or removed after the link are no difference."""
    listed = {(section.name, section.address, section.size) for section in link_map.sections}
    names = {section.name for section in link_map.sections}
    real = [section for section in elf.sections if section.takes_memory and section.size]
    for section in real:
        if section.name in names and (section.name, section.address, section.size) not in listed:
            return f"{section.name} has another size or address"
    if 2 * sum(section.size for section in real if section.name in names) <= sum(s.size for s in real):
        return "it lists other sections"
    return _symbol_mismatch(link_map, elf)


def _symbol_mismatch(link_map: LinkMap, elf: Elf) -> str | None:
    """Two builds can have sections of equal size and still differ inside."""
    labels: dict[str, set[int]] = {}
    for section in link_map.sections:
        for part in section.inputs:
            for label in part.labels:
                labels.setdefault(label.name, set()).add(label.address & ~1)
    if not labels:
        return None
    defined = [symbol for symbol in elf.symbols if symbol.section > 0]
    known = {symbol.name for symbol in defined}
    unknown = {
        address for name in labels if name.isidentifier() and name not in known for address in labels[name]
    }
    for symbol in defined:
        if symbol.binding == STB_LOCAL or not symbol.size or not symbol.name.isidentifier():
            continue
        if symbol.name in labels:
            if symbol.address & ~1 not in labels[symbol.name]:
                return f"{symbol.name} is at another address"
        elif symbol.address in unknown and not symbol.name.startswith(("_Z", "__Z")) and not elf.is_stripped:
            return f"it does not list {symbol.name}"
    return None
