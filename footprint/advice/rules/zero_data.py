"""Initialised data that is all or almost all zeros, for which flash holds a copy."""

import re
from collections.abc import Iterator, Sequence

from footprint.advice.evidence.variables import (
    input_section,
    is_copied_to_ram,
    is_initialised_variable,
    user_variables,
)
from footprint.advice.evidence.writes.search import unwritten_variables
from footprint.advice.finding import Finding
from footprint.advice.savings import Saving, together
from footprint.advice.subject import Subject
from footprint.binary.elf import SHF_WRITE

NAME = "zero-data"

_SMALLEST = 128
_WORD = 4
_MOST_WORDS = 8  # that are not zero; each becomes an assignment
_BYTES_PER_WORD = 64  # and no more of them than one in so many bytes
_CODE_PER_VARIABLE, _CODE_PER_WORD = 4, 6
_FOR_ZEROS = re.compile(r"\.s?bss(?:\.|$)|COMMON")
_LINKERS_THAT_COMPRESS = ("armlink", "iar", "ti")


def find(subject: Subject) -> Iterator[Finding]:
    """Whole sections are a matter for the linker script, and single variables for the source."""
    if subject.image.linker in _LINKERS_THAT_COMPRESS:
        return
    by_section: dict[int, list[int]] = {}
    for node, piece in enumerate(subject.nodes):
        if piece.section.has_contents and piece.section.flags & SHF_WRITE:
            by_section.setdefault(piece.section.number, []).append(node)
    reported: set[int] = set()
    for nodes in by_section.values():
        is_unknown_section = not subject.nodes[nodes[0]].section.name.startswith(
            (".data", ".sdata", ".got", ".tdata")
        )
        copied = [
            node for node in nodes if is_copied_to_ram(subject, node) and not subject.is_ignored(NAME, node)
        ]
        if is_unknown_section and copied == nodes and not any(any(subject.content(node)) for node in nodes):
            reported.update(nodes)
            yield _for_section(subject, nodes)
        elif misplaced := [
            node
            for node in copied
            if _FOR_ZEROS.match(input_section(subject, node)) and not any(subject.content(node))
        ]:
            reported.update(misplaced)
            yield _for_misplaced(subject, misplaced)
    yield from _for_variables(subject, [node for node in user_variables(subject) if node not in reported])


def _from_flash(subject: Subject, node: int, size: int) -> Saving:
    share = size / subject.size(node)
    return subject.removing([node], share, where=lambda each: subject.region_kind(each.region) == "flash")


def _finding(subject: Subject, sizes: dict[int, int], *, summary: str, fix: str, to_check: str) -> Finding:
    named = sorted(
        (node for node in sizes if not subject.nodes[node].owner.is_label), key=lambda node: -sizes[node]
    )
    return Finding(
        rule=NAME,
        summary=summary,
        fix=fix,
        to_check=to_check,
        saving=together(_from_flash(subject, node, size) for node, size in sizes.items() if size),
        places=tuple(subject.place(node, sizes[node]) for node in named),
    )


def _for_section(subject: Subject, nodes: Sequence[int]) -> Finding:
    name = subject.nodes[nodes[0]].section.name
    return _finding(
        subject,
        {node: subject.size(node) for node in nodes},
        summary=f"The section {name} holds only zeros, yet flash has a copy of it.",
        fix=f"In the linker script, write `{name} (NOLOAD) : {{ ... }}`, with no AT.",
        to_check="that the start-up code clears the section instead of copying it, or that nothing needs the zeros",
    )


def _for_misplaced(subject: Subject, nodes: Sequence[int]) -> Finding:
    name = subject.nodes[nodes[0]].section.name
    return _finding(
        subject,
        {node: subject.size(node) for node in nodes},
        summary=f"Variables with no initialiser share the section {name} with data, so flash holds their zeros.",
        fix="In the linker script, give *(.bss*) and *(COMMON) a section of their own, marked (NOLOAD).",
        to_check="that the start-up code clears that section",
    )


def _for_variables(subject: Subject, nodes: Sequence[int]) -> Iterator[Finding]:
    sizes = {}
    for node in nodes:
        size = subject.size(node)
        if size < _SMALLEST or not is_initialised_variable(subject, node) or subject.is_ignored(NAME, node):
            continue
        content = subject.content(node)
        if size - content.count(0) > _MOST_WORDS * _WORD:
            continue
        words = sum(any(content[start : start + _WORD]) for start in range(0, size, _WORD))
        is_relocated = not subject.space.has_fixed_addresses and bool(subject.graph.edges[node])
        if words <= min(_MOST_WORDS, size // _BYTES_PER_WORD) and not is_relocated:
            sizes[node] = size - (_CODE_PER_VARIABLE + _CODE_PER_WORD * words if words else 0)
    if sizes:  # one that nothing writes is better made const, and cannot be both
        sizes = {node: size for node, size in sizes.items() if node not in unwritten_variables(subject).nodes}
    if sizes:
        yield _finding(
            subject,
            sizes,
            summary="Initialised variables are almost all zeros, yet flash has a copy of each.",
            fix="Take the initialiser off each, which moves it to .bss, and assign what is not zero at start-up. "
            "If one is all zeros, take -fno-zero-initialized-in-bss out of the flags.",
            to_check="that nothing reads them before the assignments, such as a constructor or an interrupt",
        )
