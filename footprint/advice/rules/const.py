"""Initialised variables that nothing writes, which need no copy in RAM."""

from collections.abc import Iterator, Sequence

from footprint.advice.evidence.declarations import declarations
from footprint.advice.evidence.variables import (
    input_section,
    is_copied_to_ram,
    is_placed_by_hand,
    user_variables,
)
from footprint.advice.evidence.writes.search import unwritten_variables
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject
from footprint.binary.dwarf.codes import DwarfError
from footprint.binary.elf import EM_AVR

NAME = "const"

_FIX = (
    "Declare each of these const, here and in any header. In an array of pointers, write `T *const name[]`."
)
_NO_TYPE = "that none is volatile, or is changed by a debugger or a boot loader"
_DROPPED_CODE = "that the functions which the linker drops do not write them, or those will not compile"
_NEIGHBOURS = "that nothing writes them through a pointer to their end, or with an index such as [i - 10]"


def find(subject: Subject) -> Iterator[Finding]:
    """Report what is proved apart from what needs a look."""
    if subject.elf.machine == EM_AVR:
        yield from _for_avr(subject)
        return
    unwritten = unwritten_variables(subject)
    if not unwritten.nodes or _has_constants_in_ram(subject):
        return
    by_doubt: dict[str, list[int]] = {}
    for node in user_variables(subject):
        if (
            node in unwritten.nodes
            and _can_move(subject, node)
            and (doubt := _doubt(subject, node)) is not None
        ):
            by_doubt.setdefault(doubt or (_NEIGHBOURS if node in unwritten.doubted else ""), []).append(node)
    for doubt, nodes in by_doubt.items():
        summary = "Initialised variables that nothing writes are copied to RAM."
        yield _finding(subject, nodes, summary=summary, fix=_FIX, to_check=doubt)


def _has_constants_in_ram(subject: Subject) -> bool:
    """Some linker scripts copy all constants to RAM, and others only those of a few libraries."""
    sizes = {"flash": 0, "ram": 0}
    for node in range(len(subject.nodes)):
        if input_section(subject, node).startswith(".rodata"):
            sizes["ram" if is_copied_to_ram(subject, node) else "flash"] += subject.size(node)
    return sizes["ram"] > sizes["flash"]


def _copied(subject: Subject) -> Iterator[int]:
    return (node for node in user_variables(subject) if is_copied_to_ram(subject, node))


def _can_move(subject: Subject, node: int) -> bool:
    """Code that runs from RAM may do so because flash is busy. And a loader must be able to write pointers."""
    is_read_from_ram = any(is_copied_to_ram(subject, reader) for reader in subject.graph.referrers[node])
    is_relocated = not subject.space.has_fixed_addresses and bool(subject.graph.edges[node])
    return not (is_read_from_ram or is_relocated or subject.is_ignored(NAME, node))


def _doubt(subject: Subject, node: int) -> str | None:
    """Return what to check, or None for a variable whose type says that it is meant to be in RAM."""
    known = declarations(subject)
    entry = known.entry(node)
    try:
        if entry is None or known.types.type_of(entry) is None:
            return _NO_TYPE
        if known.types.is_const(entry) or known.types.is_volatile(entry):
            return None
    except DwarfError:
        return _NO_TYPE
    return _DROPPED_CODE if known.has_dropped_functions(entry.unit) else ""


def _for_avr(subject: Subject) -> Iterator[Finding]:
    """Any 16-bit number may be an address, so only a declaration can show that a variable is never written."""
    nodes = [
        node
        for node in _copied(subject)
        if not is_placed_by_hand(subject, node)
        and not subject.is_ignored(NAME, node)
        and _is_const(subject, node)
    ]
    if nodes:
        yield _finding(
            subject,
            nodes,
            summary="Constants are copied to RAM, as they are on AVR unless they are marked for flash.",
            fix="Declare each of these `const __flash` in C; or PROGMEM, "
            "and read it with pgm_read_byte() or memcpy_P().",
            to_check="that no ordinary pointer leads to them, since it would read RAM",
        )


def _is_const(subject: Subject, node: int) -> bool:
    entry = declarations(subject).entry(node)
    try:
        return entry is not None and declarations(subject).types.is_const(entry)
    except DwarfError:
        return False


def _finding(subject: Subject, nodes: Sequence[int], *, summary: str, fix: str, to_check: str) -> Finding:
    return Finding(
        rule=NAME,
        summary=summary,
        fix=fix,
        to_check=to_check,
        saving=subject.removing(nodes, where=lambda stretch: subject.region_kind(stretch.region) == "ram"),
        places=tuple(subject.place(node, subject.size(node)) for node in nodes),
    )
