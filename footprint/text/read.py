"""Reading the user's text files: logs, maps, linker scripts, profiles and footprint.toml.

Every reader gets its text from here, so all of them accept the same encodings and line endings, enforce a size
limit, and give the same errors for a missing file, a Git LFS pointer or a merge conflict.
"""

import codecs
import os
import re
import stat
from pathlib import Path

from footprint import limits
from footprint.errors import InputError

PathLike = str | os.PathLike[str]
LFS_POINTER = b"version https://git-lfs"

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"


def read_text(path: Path, limit: int = limits.TEXT_BYTES) -> str:
    """Return a file's text, with every line ending in LF. Raises `InputError` if it cannot be used."""
    text = decode(read_bytes(path, limit))
    refuse_conflict_markers(text, path)
    return text


def read_bytes(path: Path, limit: int = limits.TEXT_BYTES) -> bytes:
    """Return a file's content, unless it is over `limit` bytes or is a Git LFS pointer."""
    size = file_size(path)
    limits.require(size, limit, path, "bytes")
    with path.open("rb") as file:
        # A pipe or a device has no size to check beforehand.
        content = file.read() if size else file.read(limit + 1)
    limits.require(len(content), limit, path, "bytes")
    if content.startswith(LFS_POINTER):
        raise InputError(f"{path}: is a Git LFS pointer, not the file itself; run `git lfs pull`")
    return content


def file_size(path: Path) -> int:
    """Return the size of a file that the user named, or raise an error if it is missing or is a folder."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path}: no such file") from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path}: is a folder, not a file")
    return status.st_size


def decode(content: bytes) -> str:
    """Return UTF-8, UTF-16 or Windows-1252 as text, with no byte-order mark and every line ending in LF.

    The rule is fixed, not statistical: charset-normalizer and chardet both misread files that footprint has to
    read, such as a serial log that starts with line noise, or a UTF-16 log whose last write was cut short.
    tests/text/test_read.py has those files.
    """
    encoding = encoding_of(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        if encoding == "utf-8":
            encoding = "cp1252"
        text = content.removeprefix(codecs.BOM_UTF8).decode(encoding, "replace")
    text = text.removeprefix(_BYTE_ORDER_MARK).rstrip(_DOS_END_OF_FILE)
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def encoding_of(content: bytes) -> str:
    """Return the codec in which ASCII text must be appended to this content. It writes no byte-order mark.

    UTF-16 is known by its byte-order mark, or by every other byte at its start being zero.
    """
    head = content[:64]
    even, odd = head[::2], head[1::2]
    is_long_enough = len(head) > 3
    if head.startswith(codecs.BOM_UTF16_LE) or (is_long_enough and all(even) and not any(odd)):
        return "utf-16-le"
    if head.startswith(codecs.BOM_UTF16_BE) or (is_long_enough and all(odd) and not any(even)):
        return "utf-16-be"
    return "utf-8"


def refuse_conflict_markers(text: str, path: object) -> None:
    """Raise an error that names the line if the text has an unresolved merge conflict."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:  # much faster than the pattern, on a large map
        return
    if marker := _CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise InputError(f"{path}, line {line}: a merge-conflict marker; resolve the conflict first")
