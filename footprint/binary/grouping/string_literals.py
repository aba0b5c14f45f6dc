"""Finding the strings in a program's bytes, and spelling them. strings.py makes rows of them.

Where the link says that a section holds only strings, they are simply cut at each NUL. Among other constants, text
counts as a string if it is long enough, and sooner if something refers to its first byte.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from string import hexdigits
from typing import NamedTuple

_ASCII = rb"[\a\b\t\n\f\r\x1b\x20-\x7e]"
_OTHER_UTF8 = rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
_TEXT = re.compile(rb"(?:%s|%s)+" % (_ASCII, _OTHER_UTF8))
_ANY_STRING = re.compile(rb"[^\0]+\0?")
_WIDE_STRINGS = {
    4: re.compile(rb"(?:[\t\n\r\x20-\xff]\0\0\0){3,}\0\0\0\0"),
    2: re.compile(rb"(?:[\t\n\r\x20-\xff]\0){3,}\0\0"),
}
_WIDE_ENCODINGS = {4: "utf-32-le", 2: "utf-16-le"}
_SHORTEST_USED = 4  # characters; anything shorter is as likely to be a number
_SHORTEST_UNUSED = 8
_LARGEST_ALIGNMENT = 8
_WORD_BYTES = 4
_FEWEST_CASES = 3  # in a jump table
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_UNDECODED_BYTES = range(0xDC80, 0xDD00)  # where surrogateescape puts them

AddressTest = Callable[[bytes], bool]  # takes the bytes of a word


class FoundString(NamedTuple):
    """A string at the offsets from `start` up to `end`, which include its NUL."""

    start: int
    end: int
    character_bytes: int = 1

    def text(self, content: bytes) -> str:
        """Return its text. A byte that is not UTF-8 becomes a lone surrogate, which `quoted` shows as that byte."""
        encoding = _WIDE_ENCODINGS.get(self.character_bytes, "utf-8")
        return content[self.start : self.end].decode(encoding, "surrogateescape").rstrip("\0")

    def quoted(self, content: bytes) -> str:
        """Return it as C would spell it: in quotes, with an escape for each character that does not print."""
        prefix = {4: "U", 2: "u"}.get(self.character_bytes, "")
        text = self.text(content)
        return f'{prefix}"{"".join(map(_escaped, text, text[1:] + " "))}"'


def _escaped(character: str, following: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    if code < 0x80 or code in _UNDECODED_BYTES:
        # In C, a hexadecimal escape takes every digit that follows it. An octal one ends after three.
        return f"\\{code & 0xFF:03o}" if following in hexdigits else f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def split_pool(content: bytes, used: Sequence[int], is_code_address: AddressTest) -> Iterator[FoundString]:
    """Yield the strings of bytes that hold nothing else. `used` has the offsets that are referred to, in order."""
    position = 0
    while found := _ANY_STRING.search(content, position):
        if table_end := _jump_table_end(content, found.start(), used, is_code_address):
            position = table_end  # a section with no name for strings is taken for a pool by its look
            continue
        string = _wide_string_at(content, found.start(), used) or FoundString(*found.span())
        yield string
        position = string.end


def _wide_string_at(content: bytes, start: int, used: Sequence[int]) -> FoundString | None:
    """A wide string looks like aligned strings of one letter each, but its letters are not each referred to.

    The second may be: a loop over the string often starts there, with the first letter as a constant.
    """
    if content[start + 1 : start + 2] != b"\0":
        return None
    for width, pattern in _WIDE_STRINGS.items():
        found = pattern.match(content, start)
        if found and _first_used(used, start + width + 1, start + 2 * width + 1) is None:
            return FoundString(start, found.end(), width)
    return None


def has_text(content: bytes) -> bool:
    """Return whether there is enough text among other bytes for it to be a string."""
    return any(len(found[0]) >= _SHORTEST_USED for found in _TEXT.finditer(content))


def is_one_string(content: bytes) -> bool:
    """Return whether a variable is an array of characters that holds one string, and has no room to spare."""
    return (
        len(content) > _SHORTEST_USED
        and content[-1] == 0
        and bool(_TEXT.fullmatch(content, 0, len(content) - 1))
    )


def find_among_constants(
    content: bytes, used: Sequence[int], *, may_be_code: bool, is_code_address: AddressTest
) -> Iterator[FoundString]:
    """Yield the strings that end in a NUL among other bytes. Instructions often look like text, so they need more."""
    previous_end = None
    for found in _TEXT.finditer(content):
        start, end = found.span()
        if content[end : end + 1] != b"\0" or start < (previous_end or 0):
            continue
        if _jump_table_end(content, start, used, is_code_address):
            continue
        gap = (
            content[previous_end:start]
            if previous_end is not None and start - previous_end < _LARGEST_ALIGNMENT
            else None
        )
        follows_string = gap is not None and not any(gap)
        first_used = _first_used(used, start, end)
        if follows_string and (first_used == start or end - start >= _SHORTEST_USED):
            pass
        elif first_used is not None and end - first_used >= _SHORTEST_USED:
            start = first_used
        elif may_be_code or end - start < _SHORTEST_UNUSED:
            continue
        string = _wide_string_at(content, start, used) or FoundString(start, end + 1)
        yield string
        previous_end = string.end


def _jump_table_end(
    content: bytes, start: int, used: Sequence[int], is_code_address: AddressTest
) -> int | None:
    """Return the end of a table of code addresses, if one starts here.

    An address such as 0x2162 reads as "b!". But only a table's first entry is referred to.
    """
    if _first_used(used, start, start + 1) is None or _wide_string_at(content, start, used):
        return None
    limit = _first_used(used, start + 1, len(content)) or len(content)
    end = start
    while end + _WORD_BYTES <= limit and is_code_address(content[end : end + _WORD_BYTES]):
        end += _WORD_BYTES
    return end if end - start >= _FEWEST_CASES * _WORD_BYTES else None


def find_rust_strings(content: bytes, used: Sequence[int]) -> Iterator[FoundString]:
    """Yield Rust's strings, which have no NUL, so that one ends where the next is referred to."""
    for start, end in pairwise(sorted({0, *used, len(content)})):
        for found in _TEXT.finditer(content, start, end):
            has_nul = found.end() < end and content[found.end()] == 0
            # The pieces of a format string each follow a byte with their length.
            shortest = _SHORTEST_USED if found.start() <= start + 1 else _SHORTEST_UNUSED
            if len(found[0]) >= shortest:
                yield FoundString(found.start(), found.end() + has_nul)


def _first_used(used: Sequence[int], start: int, end: int) -> int | None:
    index = bisect_left(used, start)
    return used[index] if index < len(used) and used[index] < end else None
