"""What the JSON of records and of snapshots have in common: the format version, and how memory is written.

`record_json` and `snapshots` use it. The keys and their order are part of the stored format (docs/formats.md).
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from footprint.binary.figures import PhysicalMemory, Region, Source
from footprint.errors import InputError

FORMAT_VERSION = 2


class NewerFormat(InputError):
    """A later release of footprint wrote this record or snapshot, in a format that this one does not know."""

    def __init__(self, where: object, version: object) -> None:
        super().__init__(
            f"{where}: has format version {version}, but this footprint reads up to {FORMAT_VERSION}; "
            "upgrade footprint"
        )


def require_known_version(fields: Mapping[str, Any], where: object) -> None:
    """Raise `NewerFormat` if a record's or snapshot's JSON has a later format version than this release's."""
    version = fields["format_version"]
    if version > FORMAT_VERSION:
        raise NewerFormat(where, version)


def encode_region(region: Region) -> dict[str, object]:
    """Return a region's JSON object."""
    return {
        "name": region.name,
        "origin": region.origin,
        "length": region.length,
        "used": region.used,
        "occupied": region.occupied,
        "reserved": region.reserved,
        "elastic": region.elastic,
    }


def decode_region(fields: Mapping[str, Any]) -> Region:
    """Return the region in a JSON object. Equal regions are shared, because a long log repeats them."""
    # Positional, because keywords would slow the cache down for every region of every record.
    return _shared_region(
        str(fields["name"]),
        fields["origin"],
        fields["length"],
        fields["used"],
        fields["occupied"],
        fields["reserved"],
        fields["elastic"],
    )


def encode_optional_keys(source: Source, memories: Sequence[PhysicalMemory]) -> dict[str, object]:
    """Return the keys that most binaries do without. Leaving them out keeps the ids of stored snapshots."""
    fields: dict[str, object] = {}
    if source is not Source.IMAGE:
        fields["read_from"] = source.value
    if memories:
        fields["memories"] = [
            {"name": memory.name, "used": memory.used, "length": memory.length} for memory in memories
        ]
    return fields


def decode_source(fields: Mapping[str, Any]) -> Source:
    """Return what the figures of a record or a snapshot were read from."""
    return Source(fields["read_from"]) if "read_from" in fields else Source.IMAGE


def decode_memories(fields: Mapping[str, Any]) -> tuple[PhysicalMemory, ...]:
    """Return the physical memories of a record or a snapshot."""
    return tuple(
        PhysicalMemory(str(memory["name"]), int(memory["used"]), _optional_int(memory["length"]))
        for memory in fields.get("memories", ())
    )


@lru_cache(maxsize=256)
def _shared_region(
    name: str, origin: Any, length: Any, used: Any, occupied: Any, reserved: Any, elastic: Any
) -> Region:
    return Region(
        name=name,
        origin=_optional_int(origin),
        length=_optional_int(length),
        used=int(used),
        occupied=int(occupied),
        reserved=int(reserved),
        elastic=int(elastic),
    )


def _optional_int(value: Any) -> int | None:
    return None if value is None else int(value)
