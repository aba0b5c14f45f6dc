"""Finding lines from the end of a log file, without reading or parsing the rest.

`log` and `append_points` use it so that looking up a recent commit, or appending, does not need the whole log to
be parsed. A CSV can be searched like this only while `is_plain_csv` holds; otherwise `size_csv` has to parse it.
"""

import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from footprint.store import size_csv

FileBytes = bytes | mmap.mmap
_PLAIN_ROW = re.compile(rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?,[0-9a-f]{40,64}(?:,\d+){4}\n")


def map_file(path: Path) -> FileBytes:
    """Return a file's bytes, mapped into memory. A missing file counts as empty."""
    if not path.exists():
        return b""
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size == 0:
            return b""  # an empty file cannot be mapped
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def last_line(content: FileBytes) -> bytes:
    """Return the last line, with its newline if it has one."""
    before_final_newline = max(len(content) - 1, 0)
    return content[content.rfind(b"\n", 0, before_final_newline) + 1 :]


def lines_containing(content: FileBytes, text: str, within: int | None = None) -> Iterator[bytes]:
    """Yield the lines that contain the text, last first. `within` limits the search to so many final bytes."""
    wanted = text.encode()
    search_end = len(content)
    search_start = max(search_end - within, 0) if within else 0
    while True:
        position = content.rfind(wanted, search_start, search_end)
        if position < 0:
            return
        line_start = content.rfind(b"\n", 0, position) + 1
        line_end = content.find(b"\n", position)
        if line_end < 0:
            line_end = len(content)
        yield content[line_start:line_end]
        search_end = line_start


def is_plain_csv(content: FileBytes) -> bool:
    """Return whether a CSV looks as footprint and TFLM write it.

    It must start with their header, end in a whole row of theirs, and hold no "<", which might be part of a
    merge-conflict marker. The rows in between are not checked.
    """
    header = size_csv.HEADER.encode()
    return (
        content[: len(header)] == header
        and bool(_PLAIN_ROW.fullmatch(last_line(content)))
        and content.find(b"<") < 0
    )
