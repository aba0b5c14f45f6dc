"""The names and the compression of snapshots' files. `snapshot_folder` does the reading and writing.

    ID.json.gz            a whole snapshot of format version 1
    ID-CHECK.json.gz      a small whole one
    ID-CHECK.json.bz2     a larger whole one
    ID-BASE-CHECK.zst     a difference from the whole one whose id starts with BASE

ID is the snapshot's, however it is stored. CHECK is a hash of the file's bytes, which vary with the compressor's
version. So two branches never add different files under one name, which git could not merge.
"""

import bz2
import gzip
import hashlib
import re
import zlib
from dataclasses import dataclass
from functools import cached_property

from footprint import limits
from footprint.binary.figures import Owner
from footprint.binary.snapshot import Snapshot
from footprint.store import snapshot_lines, snapshots

SNAPSHOT_SUFFIXES = (".gz", ".bz2", ".zst")
SMALL_BYTES = 1000  # a file of this size is not worth making smaller
BASE_DIGITS = 12
_CHECK_DIGITS = 8
_WHOLE_NAME = re.compile(r"[0-9a-f]{24}(\.json\.gz|-[0-9a-f]{8}\.json\.(gz|bz2))")
_DIFFERENCE_NAME = re.compile(r"[0-9a-f]{24}-(?P<base>[0-9a-f]{12})-[0-9a-f]{8}\.zst")
_GZIP_FORMAT = 16 + zlib.MAX_WBITS  # zlib's way to ask for a gzip header and trailer
# Above this size of text, the strongest compression would take seconds.
_LARGE_TEXT_BYTES = 2 * limits.MIB


@dataclass(frozen=True)
class SnapshotFile:
    """A file's name and content."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Base:
    """A whole snapshot, as the starting point of differences."""

    id: str
    snapshot: Snapshot

    @cached_property
    def owner_index(self) -> dict[Owner, int]:
        """Return the numbers by which differences refer to its owners."""
        return snapshots.index_owners(self.snapshot)

    @cached_property
    def dictionary(self) -> bytes:
        """Return the text that differences copy from."""
        return snapshot_lines.encode(self.snapshot, self.owner_index)


def id_in(name: str | None) -> str | None:
    """Return the snapshot's id in a file's name. Two files with one id hold the same snapshot."""
    return name and name[: snapshots.ID_DIGITS]


def base_in(name: str) -> str | None:
    """Return how the id of a difference's base starts, or None if the name is not that of a difference."""
    found = _DIFFERENCE_NAME.fullmatch(name)
    return found["base"] if found else None


def is_whole(name: str) -> bool:
    """Return whether a name is that of a whole snapshot."""
    return bool(_WHOLE_NAME.fullmatch(name))


def is_large(name: str | None) -> bool:
    """Return whether a name is that of a snapshot with too many symbols for a small file."""
    return name is not None and name.endswith((".bz2", ".zst"))


def encode_whole(text: bytes) -> SnapshotFile:
    """Return the file that holds a snapshot's text by itself. Except for short texts, bzip2 beats gzip, xz and zstd."""
    content = gzip.compress(text, compresslevel=6, mtime=0)
    if len(content) <= SMALL_BYTES:
        return _named(snapshots.id_for(text), content, ".json.gz")
    return _named(snapshots.id_for(text), bz2.compress(text), ".json.bz2")


def decode_whole(file: SnapshotFile, where: object) -> Snapshot:
    """Return the snapshot in a whole file.

    Raises ValueError if the content is damaged or does not match the file's name, and `NewerFormat`, which names
    `where`, for a later format version.
    """
    _require_check(file)
    try:
        if file.name.endswith(".bz2"):
            decompressor = bz2.BZ2Decompressor()
            text = decompressor.decompress(file.content, limits.SNAPSHOT_BYTES)
            is_complete = decompressor.eof
        else:
            declared_size = int.from_bytes(
                file.content[-4:], "little"
            )  # gzip ends in the size of its content
            _require_within_limit(declared_size)
            inflater = zlib.decompressobj(_GZIP_FORMAT)
            text = inflater.decompress(file.content, declared_size + 1)
            is_complete = inflater.eof
    except (zlib.error, OSError) as error:  # bz2 raises OSError for bad data
        raise ValueError(error) from None
    if not is_complete or snapshots.id_for(text) != id_in(file.name):
        raise ValueError("its content does not match its name")
    return snapshots.decode(text, where)


def encode_difference(snapshot: Snapshot, snapshot_id: str, base: Base) -> SnapshotFile:
    """Return the file that holds a snapshot as a difference from a base."""
    import zstandard

    text = snapshot_lines.encode(snapshot, base.owner_index)
    reach = len(base.dictionary) + len(text)  # how far back a copy may have to look
    parameters = zstandard.ZstdCompressionParameters.from_level(
        9 if len(text) > _LARGE_TEXT_BYTES else 19,
        source_size=len(text),
        dict_size=len(base.dictionary),
        window_log=min(max(reach.bit_length(), zstandard.WINDOWLOG_MIN), zstandard.WINDOWLOG_MAX),
        write_checksum=True,
        write_content_size=True,
    )
    dictionary = zstandard.ZstdCompressionDict(base.dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
    content = zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters).compress(text)
    return _named(f"{snapshot_id}-{base.id[:BASE_DIGITS]}", content, ".zst")


def decode_difference(file: SnapshotFile, base: Base, where: object) -> Snapshot:
    """Return the snapshot in a difference. Raises the same errors as `decode_whole`."""
    import zstandard

    _require_check(file)
    dictionary = zstandard.ZstdCompressionDict(base.dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
    try:
        # zstandard makes no more than the size that the frame declares.
        _require_within_limit(zstandard.frame_content_size(file.content))
        text = zstandard.ZstdDecompressor(dict_data=dictionary).decompress(file.content)
    except zstandard.ZstdError as error:
        raise ValueError(error) from None
    return snapshot_lines.decode(text, base.owner_index, where)


def check_for(stem: str, content: bytes) -> str:
    """Return the CHECK of a file's name. `stem` is the part before it, which the hash ties to the content."""
    return hashlib.sha256(stem.encode() + content).hexdigest()[:_CHECK_DIGITS]


def _named(stem: str, content: bytes, suffix: str) -> SnapshotFile:
    return SnapshotFile(f"{stem}-{check_for(stem, content)}{suffix}", content)


def _require_check(file: SnapshotFile) -> None:
    stem, _, check = file.name.partition(".")[0].rpartition("-")
    if stem and check != check_for(stem, file.content):  # a name of version 1 has no CHECK
        raise ValueError("its content does not match its name")


def _require_within_limit(declared_size: int) -> None:
    if not 0 < declared_size <= limits.SNAPSHOT_BYTES:
        raise ValueError("it is empty or over the limit")
