"""The variables that the user wrote, for the rules about data."""

import re

from footprint.advice.evidence.once import once_per_subject
from footprint.advice.subject import Subject
from footprint.binary.elf import SHF_TLS, STT_OBJECT

_SMALLEST = 16  # bytes
_MADE_BY_COMPILER = re.compile(
    r"_Z(?:T|G[VR])|CSWTCH|__func__|__(?:PRETTY_)?FUNCTION__|_ZZ.*__(?:func|(?:PRETTY_)?FUNCTION)__"
    r"|__compound_literal|__const\.|switch\.table|C\.\d|\.|_ZN.*17h[0-9a-f]{16}E|_R[A-Z]"
)
_ORDINARY_SECTION = re.compile(r"\.s?(?:data|rodata)(?:\.|$)|\.text$")


@once_per_subject
def user_variables(subject: Subject) -> list[int]:
    """Return the variables and constants that are large enough to matter, largest first."""
    found = [
        node
        for node, piece in enumerate(subject.nodes)
        if piece.symbol
        and piece.symbol.type == STT_OBJECT
        and piece.symbol.size == piece.end - piece.start >= _SMALLEST
        and not piece.owner.is_label
        and not piece.section.flags & SHF_TLS
        and not _MADE_BY_COMPILER.match(piece.symbol.name)
        and not subject.is_toolchains(node)
    ]
    return sorted(found, key=subject.size, reverse=True)


def is_copied_to_ram(subject: Subject, node: int) -> bool:
    """Return whether a node takes RAM, and flash for its first value."""
    return {subject.region_kind(stretch.region) for stretch in subject.stretches(node)} == {"flash", "ram"}


def input_section(subject: Subject, node: int) -> str:
    """Return the section in which the compiler put a node. Without a map, only that of the linker is known."""
    piece = subject.nodes[node]
    return subject.space.input_sections.at(piece.start) or piece.section.name


def is_placed_by_hand(subject: Subject, node: int) -> bool:
    """Return whether initialised data has a section of its own choosing, so that its address may matter."""
    name, symbol = input_section(subject, node), subject.nodes[node].symbol
    if node in subject.graph.roots or not _ORDINARY_SECTION.match(name):
        return True
    ending = re.sub(r"^\.\w+(?:\.rel(?:\.ro)?(?:\.local)?)?\.?", "", name)
    return bool(ending and symbol and ending.partition(".")[0] not in symbol.name)


def is_initialised_variable(subject: Subject, node: int) -> bool:
    """Return whether a node is in the ordinary .data, and is no constant that a loader or a script put there."""
    is_constant = any(part in input_section(subject, node) for part in (".rodata", ".rel.ro"))
    return is_copied_to_ram(subject, node) and not is_constant and not is_placed_by_hand(subject, node)
