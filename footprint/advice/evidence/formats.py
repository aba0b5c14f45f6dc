"""The format strings of printf and scanf in a program, and whether there may be others that cannot be seen."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from footprint.advice.evidence.calls import is_library, own_callers, references_from
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_ARM, EM_AVR, SHF_WRITE
from footprint.binary.references.address_space import DATA

PRINTF = (
    r"(?:__wrap_|__[dfil]_)?_?v?(?:f|s|sn|as|d|fct)?i?printf(?:_|_P|_r)?"
    r"|v?(?:sn)?printk|cbv?printf|z_cbvprintf_impl"
)
SCANF = r"(?:__wrap_|__[dfil]_)?_?v?[fs]?i?scanf(?:_P|_r)?"

# In "100%% full" and "5% error", the space is no flag.
_NOT_PER_CENT = rb"(?!(?<=[^%]%)% |% +[a-zA-Z][a-z]{2})"
# "%%.%df" is a format that makes a format.
_WIDTH = _NOT_PER_CENT + rb"%[-+ #0']*(?:\d+|\*|%[du])?(?:\.(?:\d+|\*|%[du])?)?"
FLOAT = re.compile(_WIDTH + rb"[lL]?[aAeEfFgG]")
NOT_IN_NANO = re.compile(
    _WIDTH + rb"(?:ll|hh|[jzt])[diouxXn]|%[-+#0\d.*]*[lL]?[aA](?![a-zA-Z])|%\d+\$|%l[sc]"
)
LONG_LONG = re.compile(_WIDTH + rb"(?:ll|j)[diouxX]")

_TEXT = re.compile(rb"[\t\n\r\x1b\x20-\x7e\x80-\xff]*\0")
_ASCII = re.compile(rb"[\t\n\r\x1b\x20-\x7e]{2}|[\t\n\r\x20-\x7e]\0")
_TAKES_LIST = re.compile(r"v(?:f|s|sn|as|d|fct)?i?(?:print|scan)")
_LONGEST_TEXT = 2048


class FormatString(NamedTuple):
    """A conversion, such as %lld, and the node that holds its string."""

    conversion: str
    node: int


def find_formats(subject: Subject, conversion: re.Pattern[bytes]) -> Iterator[FormatString]:
    """Yield each match in any text of the program, whether or not it is known to reach printf."""
    space = subject.space
    for section in {piece.section for piece in space.pieces if piece.section.has_contents}:
        content = space.read(section, section.address, section.end)
        for match in conversion.finditer(content):
            address = section.address + match.start()
            piece = space.piece_at(address, prefer=section)
            is_text = _TEXT.match(content, match.end(), match.end() + _LONGEST_TEXT)
            if piece is not None and is_text and not _is_instruction(subject, piece, address):
                yield FormatString(match.group().decode(), subject.graph.node_at(piece, address))


def _is_instruction(subject: Subject, number: int, address: int) -> bool:
    """Strings may lie in .text with nothing to mark them as data, but then no function covers them."""
    piece = subject.space.pieces[number]
    return not piece.owner.is_label and subject.space.mode_at(piece, address) != DATA


def may_need_floats(subject: Subject, function: str) -> bool:
    """Return whether printf or scanf may be given a format for a float.

    Any text in the program may reach printf. scanf is seldom wrapped, so its callers' own strings can decide.
    """
    family = PRINTF if function == "printf" else SCANF
    if _has_unseen_format(subject, family):
        return True
    if function == "scanf":
        callers = own_callers(subject, subject.named(family))
        called = {subject.nodes[node].owner.name for nodes in callers.values() for node in nodes}
        texts = [[text for _, text in texts_of(subject, node) if b"%" in text] for node in callers]
        if all(texts) and not any(map(_TAKES_LIST.search, called)):
            return any(FLOAT.search(text) for own in texts for text in own)
    return any(find_formats(subject, FLOAT))


def _has_unseen_format(subject: Subject, family: str) -> bool:
    """Return whether a function of the user's calls one of a family with a format that may not be in the file.

    That is a caller which refers to no text. One that passes on a `va_list` is judged by its own callers.
    """
    functions = subject.named(family)
    pending = [
        (source, bool(_TAKES_LIST.search(subject.nodes[function].owner.name)))
        for function in functions
        for source in subject.graph.referrers[function]
        if source not in functions and not is_library(subject, source) and subject.is_code(source)
    ]
    seen = set(pending)
    while pending:
        node, may_pass_on = pending.pop()
        if node not in subject.graph.parents or any(texts_of(subject, node)):
            continue
        callers = {(source, True) for source in subject.graph.referrers[node] if subject.is_code(source)}
        if not may_pass_on or not callers:
            return True
        pending += callers - seen
        seen |= callers
    return False


def texts_of(subject: Subject, function: int) -> Iterator[tuple[int, bytes]]:
    """Yield the address and the bytes of each string that a function refers to."""
    space = subject.space
    for address in _addresses_in(subject, function):
        number = space.piece_at(address)
        if number is None or _is_instruction(subject, number, address):
            continue
        piece = space.pieces[number]
        content = space.read(piece.section, address, address + _LONGEST_TEXT)
        is_variable = piece.symbol and piece.section.flags & SHF_WRITE and subject.elf.machine != EM_AVR
        if not is_variable and _ASCII.match(content) and (text := _TEXT.match(content)):
            yield address, text.group()[:-1]


def _addresses_in(subject: Subject, function: int) -> set[int]:
    """With no map, strings that follow Thumb code are taken for code, and the graph has no references to them."""
    space = subject.space
    addresses = {
        reference.address for reference in references_from(subject, function) if not reference.is_branch
    }
    if subject.image.link_map is None and subject.elf.machine == EM_ARM:
        for pool in space.spans(subject.nodes[function]):
            for place in range(pool.start + -pool.start % 4, pool.end, 4) if pool.mode == DATA else ():
                word = space.word_at(place) or 0
                number = space.piece_at(word)
                if number is not None and space.pieces[number].owner.is_label:
                    addresses.add(word)
    return addresses
