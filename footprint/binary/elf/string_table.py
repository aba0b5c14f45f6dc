"""The `StringTable` class: a section of NUL-terminated names, which other tables refer to by their offsets."""

import re
from collections.abc import Callable, Sequence

from footprint import limits
from footprint.errors import InputError

_NAMES_AT_ONCE = 1024  # between two checks of the limits


class StringTable:
    """The names in `table`. `where` is what messages call the file, and `damaged` makes the error for a cause."""

    def __init__(self, table: bytes, *, where: str, damaged: Callable[[str], InputError]) -> None:
        self._table = table
        self._where = where
        self._damaged = damaged
        # Names may overlap, so a small table can spell far more text than it holds.
        self._bytes_read = 0

    def __getitem__(self, offset: int) -> str:
        if not offset or not self._table:
            return ""
        end = self._table.find(b"\0", offset)
        if end < 0:
            raise self._damaged("a name lies outside its string table")
        length = end - offset
        self._bytes_read += length
        if length > limits.NAME_BYTES or self._bytes_read > limits.ALL_NAMES_BYTES:
            limits.require(length, limits.NAME_BYTES, where=self._where, what="bytes in one name")
            limits.require(self._bytes_read, limits.ALL_NAMES_BYTES, where=self._where, what="bytes of names")
        return self._table[offset:end].decode("utf-8", "replace")

    def names_at(self, offsets: Sequence[int]) -> list[str]:
        """Return the name at each offset. This is much quicker than asking for them one by one."""
        if (
            not self._table.startswith(b"\0") or not self._table.isascii()
        ):  # only in ASCII is a character a byte
            return [self[offset] for offset in offsets]
        text, reach = self._table.decode("ascii"), limits.NAME_BYTES + 1
        names = []
        for first in range(0, len(offsets), _NAMES_AT_ONCE):
            starts = offsets[first : first + _NAMES_AT_ONCE]
            ends = [text.find("\0", start, start + reach) for start in starts]
            total = self._bytes_read + sum(ends) - sum(starts)
            if -1 in ends or total > limits.ALL_NAMES_BYTES:
                names += [self[start] for start in starts]  # which raises the right error
            else:
                names += [text[start:end] for start, end in zip(starts, ends, strict=True)]
                self._bytes_read = total
        return names

    def offsets_of(self, pattern: bytes) -> set[int]:
        """Return the offsets at which a name is all of a regular expression."""
        return {found.start() for found in re.finditer(pattern + b"\0", self._table)}
