"""Text files as people, Windows and spreadsheets save them."""

import codecs
import os
import re
import stat
from pathlib import Path

from footprint import limits
from footprint.errors import InputError

PathLike = str | os.PathLike[str]
LFS_POINTER = b"version https://git-lfs"
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


def file_size(path: Path) -> int:
    """The size of a file that the user named, or the reason why it cannot be read."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path}: no such file") from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path}: is a folder, not a file")
    return status.st_size


def read_bytes(path: Path, limit: int = limits.TEXT_BYTES) -> bytes:
    size = file_size(path)
    limits.require(size, limit, path, "bytes")
    with path.open("rb") as file:
        # A pipe or a device has no size to check beforehand.
        content = file.read() if size else file.read(limit + 1)
    limits.require(len(content), limit, path, "bytes")
    if content.startswith(LFS_POINTER):
        raise InputError(f"{path}: is a Git LFS pointer, not the file itself; run `git lfs pull`")
    return content


def wide_encoding(content: bytes) -> str | None:
    """The UTF-16 codec of this content, if it has one. The codec keeps a byte-order mark as a character."""
    head = content[:64]
    if head.startswith(codecs.BOM_UTF16_LE) or (len(head) > 3 and all(head[::2]) and not any(head[1::2])):
        return "utf-16-le"
    if head.startswith(codecs.BOM_UTF16_BE) or (len(head) > 3 and all(head[1::2]) and not any(head[::2])):
        return "utf-16-be"
    return None


def encoding_of(content: bytes) -> str:
    """Return the codec in which ASCII text must be appended to this content. It writes no byte-order mark."""
    return wide_encoding(content) or "utf-8"


def decode(content: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252 as text, with no byte-order mark and with every line ending in LF."""
    try:
        text = content.decode(wide_encoding(content) or "utf-8")
    except UnicodeDecodeError:
        text = content.removeprefix(codecs.BOM_UTF8).decode(wide_encoding(content) or "cp1252", "replace")
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def refuse_conflict_markers(text: str, path: object) -> None:
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := _CONFLICT.search(text)):
        line = text.count("\n", 0, marker.start()) + 1
        raise InputError(f"{path}, line {line}: a merge-conflict marker; resolve the conflict first")


def read_text(path: Path, limit: int = limits.TEXT_BYTES) -> str:
    text = decode(read_bytes(path, limit))
    refuse_conflict_markers(text, path)
    return text
