"""Functions with the same code."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from footprint.advice.evidence.calls import references_from
from footprint.advice.evidence.cpp import is_from_standard_header
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_AVR, EM_RISCV, EM_X86_64, EM_XTENSA
from footprint.binary.references.reference import Reference

NAME = "identical-functions"

_SMALLEST_TO_FOLD, _SMALLEST_TO_EDIT = 8, 48
_SMALLEST_SAVING = 128
_BY_HAND = (
    "Keep one function of each group, and call it in place of the others. GNU ld has no --icf to do that."
)


def find(subject: Subject) -> Iterator[Finding]:
    """Folding gives two functions one address, so a program that compares their addresses would notice.

    --icf=safe folds only those whose address is not significant, which only Clang's objects say.
    """
    can_fold = subject.image.linker in ("lld", "gold", "mold")
    is_safe = (
        can_fold and subject.image.linker != "gold" and any("clang" in line for line in subject.elf.comment)
    )
    functions = [
        node
        for node in subject.own_functions
        if subject.size(node) >= (_SMALLEST_TO_FOLD if can_fold else _SMALLEST_TO_EDIT)
        and node in subject.graph.parents
        and node not in subject.graph.roots
        and (
            can_fold or not ("<" in subject.nodes[node].owner.name or is_from_standard_header(subject, node))
        )
        and all(subject.graph.edges[source][node].is_branch for source in subject.graph.referrers[node])
        and not subject.is_ignored(NAME, node)
    ]
    originals = {copy: group[0] for group in _identical(subject, functions) for copy in group[1:]}
    if sum(map(subject.size, originals)) < _SMALLEST_SAVING or subject.sdk == "cargo":
        return
    change = FlagChange(compile=("-ffunction-sections",), link=(f"-Wl,--icf={'safe' if is_safe else 'all'}",))
    if can_fold:
        to_check = "" if is_safe else "that nothing compares the addresses of functions"
    else:
        to_check = (
            "that the functions are meant to stay the same, and that none is weak or placed by its name"
        )
    yield Finding(
        rule=NAME,
        summary="Some functions have the same code as others.",
        fix=describe_flags(subject, change) if can_fold else _BY_HAND,
        to_check=to_check,
        saving=subject.removing(originals),
        places=tuple(
            subject.place(copy, subject.size(copy), f"same as {subject.nodes[originals[copy]].owner.name}")
            for copy in sorted(originals, key=subject.size, reverse=True)
        ),
        related=subject.names(originals.values()),
        flags=change if can_fold else None,
    )


def _identical(subject: Subject, functions: list[int]) -> list[list[int]]:
    """A copy in RAM is not the same as one in flash."""
    by_size: dict[Hashable, list[int]] = defaultdict(list)
    for node in functions:
        by_size[subject.nodes[node].section.number, subject.size(node)].append(node)
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for key, nodes in by_size.items():
        for node in nodes if len(nodes) > 1 else ():
            groups[key, _code_without_position(subject, node)].append(node)
    return list(groups.values())


def _code_without_position(subject: Subject, function: int) -> Hashable:
    """Return a function's bytes without the distances in its calls, and where each of its references leads."""
    piece, code, targets = subject.nodes[function], bytearray(subject.content(function)), []
    for reference in references_from(subject, function):
        if piece.start <= reference.address < piece.end:
            continue
        offset = reference.place - piece.start
        targets.append((offset, reference.address))
        for index in _distance_bytes(subject, reference, bytes(code[offset : offset + 12])):
            code[offset + index] = 0
    return bytes(code), tuple(sorted(targets))


def _distance_bytes(subject: Subject, reference: Reference, instruction: bytes) -> range:
    """Return which bytes of an instruction depend on where it lies."""
    machine = subject.elf.machine
    if machine == EM_X86_64:
        for start in range(len(instruction) - 3):
            distance = int.from_bytes(instruction[start : start + 4], "little", signed=True)
            if reference.place + start + 4 + distance == reference.address:
                return range(start, start + 4)
        return range(0)
    if not reference.is_branch or reference.is_uncertain:
        return range(0)
    is_short = machine == EM_AVR or (machine == EM_RISCV and instruction[0] & 3 != 3)
    return range(min(2 if is_short else 3 if machine == EM_XTENSA else 4, len(instruction)))
