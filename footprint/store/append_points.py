"""Where the next row or record goes in a log's files.

A file may end in a torn line that a killed writer left, or lack its last newline because an editor saved it so.
A torn line is to be cut off, and a whole one to be ended. These functions only decide; `Log.append` writes. They
raise `InputError` for a file that must be fixed before anything is added to it.
"""

from dataclasses import dataclass
from pathlib import Path

from footprint.errors import InputError
from footprint.store import record_json, size_csv
from footprint.store.line_search import is_plain_csv, last_line, map_file
from footprint.store.size_csv import LogLayout

_DOS_END_OF_FILE = b"\x1a"


@dataclass(frozen=True)
class AppendPoint:
    """How to prepare a file for a new line."""

    keep: int  # the number of bytes to keep; any after them are cut off
    prefix: bytes = b""  # what must be written first: the header, or a missing newline


def find_in_csv(path: Path) -> tuple[AppendPoint, LogLayout]:
    """Return where the next row goes, and the form in which to write it."""
    content = map_file(path)
    if is_plain_csv(content):
        return AppendPoint(keep=len(content)), LogLayout()
    table = size_csv.read(path)
    dialect = table.dialect
    if dialect is None:
        return AppendPoint(keep=0, prefix=size_csv.HEADER.encode()), LogLayout()

    carriage_return, line_feed = "\r".encode(dialect.encoding), "\n".encode(dialect.encoding)
    after_last_break = max(content.rfind(carriage_return), content.rfind(line_feed)) + len(line_feed)
    unterminated = content[after_last_break:]
    if table.torn or unterminated == _DOS_END_OF_FILE:
        return AppendPoint(keep=after_last_break), dialect
    if unterminated:
        return AppendPoint(keep=len(content), prefix=dialect.newline.encode(dialect.encoding)), dialect
    return AppendPoint(keep=len(content)), dialect


def find_in_jsonl(path: Path) -> AppendPoint:
    """Return where the next record goes. An unterminated last line is kept only if it is a whole record."""
    content = map_file(path)
    line = last_line(content)
    if line.startswith(b">>>>>>>"):
        raise InputError(f"{path}: ends in a merge-conflict marker; resolve the conflict first")
    is_record = _is_record(line, path)  # even for a terminated line, so that a newer format is refused
    if line.endswith(b"\n"):
        return AppendPoint(keep=len(content))
    if is_record:
        return AppendPoint(keep=len(content), prefix=b"\n")
    return AppendPoint(keep=len(content) - len(line))


def _is_record(line: bytes, path: Path) -> bool:
    try:
        record_json.decode(line, path)
    except ValueError:
        return False
    return True
