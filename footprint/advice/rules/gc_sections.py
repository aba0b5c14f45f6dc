"""Code and data that nothing refers to, and that the linker would drop if each had a section of its own."""

import re
import struct
from collections.abc import Iterator

from footprint.advice.evidence.compiler_flags import CompilerFlags
from footprint.advice.evidence.toolchain import is_assembly
from footprint.advice.finding import Finding, FlagChange
from footprint.advice.fixes import describe_flags
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_ARM
from footprint.binary.figures import CONSTANTS, STRINGS
from footprint.binary.references.address_space import THUMB_BIT
from footprint.binary.references.pointers import TINY_NUMBER_LIMIT, is_common_number

NAME = "gc-sections"

_SPLIT, _COLLECT = ("-ffunction-sections", "-fdata-sections"), ("-Wl,--gc-sections",)
# The sections in which a compiler puts all of a file's functions or variables.
_SHARED_SECTION = re.compile(r"\.(?:text(?:\.startup|\.unlikely)?|s?(?:ro)?data|s?bss|progmem\.data)|COMMON")
# With no proof of the flags, a little unused code may be kept on purpose, or be reached in a way that is not seen.
_SHARE_THAT_IS_PROOF = 0.05
_SHARE_THAT_IS_DOUBT = 0.95  # then it is a root that was not found
_WORD = 4
_FEWEST_FUNCTIONS = 3
_SDK_SETTINGS = {"pico-sdk": "Take PICO_NO_GC_SECTIONS out of the CMake variables."}


def find(subject: Subject) -> Iterator[Finding]:
    """Leave out what would stay: the rest of a library's section, and what survived a collection in its own."""
    graph = subject.graph
    unused = [
        node
        for node, piece in enumerate(subject.nodes)
        if node not in graph.parents and not piece.owner.is_label
    ]
    if not unused or subject.sdk == "cargo" or not subject.named("main").isdisjoint(unused):
        return
    perhaps_used = subject.linker.reach(_perhaps_in_tables(subject, unused))
    unused = [node for node in unused if node not in perhaps_used]
    collects = subject.linker.drops_unused_sections
    if collects is False:
        removable = set(unused)
    elif subject.image.link_map and (collects or _in_shared_sections(subject, unused)):
        removable = _in_shared_sections(subject, unused)
    else:
        removable = _without_proof_from_map(subject, unused)
    removable = {node for node in removable if not subject.is_ignored(NAME, node)}
    if not removable:
        return
    kept = subject.linker.reach(
        [*graph.roots, *perhaps_used, *(set(unused) - subject.linker.reach(removable))]
    )
    kept |= subject.linker.reach(node for node in unused if subject.is_ignored(NAME, node))
    gone = [
        node
        for node in subject.linker.reach(removable - kept, avoiding=kept)
        if not subject.nodes[node].owner.is_label or subject.nodes[node].owner.name in (STRINGS, CONSTANTS)
    ]
    named = sorted(
        (node for node in gone if not subject.nodes[node].owner.is_label), key=subject.size, reverse=True
    )
    change = FlagChange(compile=_SPLIT, link=() if collects else _COLLECT, sdk_settings=_SDK_SETTINGS)
    yield Finding(
        rule=NAME,
        summary="Code and data that nothing refers to are linked in.",
        fix=describe_flags(subject, change),
        to_check=(
            "that the linker script has KEEP around the vector table and all else that only the hardware, "
            "a boot loader or a debugger reads"
        ),
        saving=subject.removing(gone),
        places=tuple(subject.place(node, subject.size(node)) for node in named),
        flags=change,
    )


def _perhaps_in_tables(subject: Subject, unused: list[int]) -> list[int]:
    """Return the functions whose address is a word of a constant or variable that is used.

    Where flash starts at 0, the graph takes such a word for a number if there are many small numbers beside it.
    """
    thumb_bit = THUMB_BIT if subject.elf.machine == EM_ARM else 0
    low = {
        subject.nodes[node].start | thumb_bit: node
        for node in unused
        if is_common_number(subject.nodes[node].start)
        and subject.is_code(node)
        and _is_compiled(subject, node)
    }
    words: set[int] = set()
    for node in subject.graph.parents if low and subject.space.word_size == _WORD else ():
        piece = subject.nodes[node]
        if piece.section.has_contents and not piece.start % _WORD and not subject.is_code(node):
            content = subject.content(node)
            words.update(struct.unpack_from(f"{subject.elf.byte_order}{len(content) // _WORD}I", content))
    return [node for address, node in low.items() if address in words and address >= TINY_NUMBER_LIMIT]


def _is_compiled(subject: Subject, node: int) -> bool:
    return not subject.is_toolchains(node) and not is_assembly(subject.nodes[node])


def _in_shared_sections(subject: Subject, unused: list[int]) -> set[int]:
    """Return those that share a section with others."""
    linker = subject.linker
    parts = {node: linker.input_section(node) for node in unused if _is_compiled(subject, node)}
    shared = {node: part for node, part in parts.items() if part and _SHARED_SECTION.fullmatch(part.name)}
    return {node for node, part in shared.items() if part.size > subject.size(node) + 3}


def _without_proof_from_map(subject: Subject, unused: list[int]) -> set[int]:
    """The debug data may show that a file's functions share a section. Failing that, much must be unused."""
    own = [node for node in unused if _is_compiled(subject, node)]
    functions = [node for node in own if subject.is_code(node)]
    if not functions:
        return set()
    unused_share = sum(map(subject.size, functions)) / sum(map(subject.size, subject.own_functions))
    if unused_share > _SHARE_THAT_IS_DOUBT:
        return set()
    flags = CompilerFlags(subject)
    if any(_SPLIT[0] not in (flags.of(node) or _SPLIT) for node in functions):
        return {node for node in own if not subject.is_code(node) or _SPLIT[0] not in (flags.of(node) or ())}
    if subject.sdk or len(functions) < _FEWEST_FUNCTIONS or unused_share < _SHARE_THAT_IS_PROOF:
        return set()
    return set(own)
