"""The `StringTable` class: a section of NUL-terminated names, which other tables refer to by their offsets."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from footprint import limits
from footprint.errors import InputError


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
            self._check_limits(longest=length, total=self._bytes_read)
        return self._table[offset:end].decode("utf-8", "replace")

    def names_at(self, offsets: Sequence[int]) -> list[str]:
        """Return the name at each offset. This is much quicker than asking for them one by one."""
        # Only in ASCII is a character a byte. A table of far more names than are wanted is not worth splitting.
        if not self._table.isascii() or self._table.count(0) > 2 * len(offsets):
            return [self[offset] for offset in offsets]
        *whole_names, _ = self._table.decode("ascii").split("\0")
        starts = accumulate([len(name) + 1 for name in whole_names], initial=0)
        by_offset = dict(zip(starts, whole_names, strict=False))
        by_offset.pop(0, None)  # offset 0 means no name
        # A linker stores a name that is the end of another only once, so its offset is inside that other.
        names = [by_offset.get(offset) or self[offset] for offset in offsets]
        lengths = list(map(len, names))
        self._check_limits(longest=max(lengths, default=0), total=sum(lengths))
        return names

    def _check_limits(self, *, longest: int, total: int) -> None:
        limits.require(longest, limits.NAME_BYTES, where=self._where, what="bytes in one name")
        limits.require(total, limits.ALL_NAMES_BYTES, where=self._where, what="bytes of names")
