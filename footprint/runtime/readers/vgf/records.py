"""Finding and validating VGF neural statistics: in raw metadata, in JSON files and in ETDumps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from footprint import limits
from footprint.errors import InputError
from footprint.files import OwnFolder
from footprint.runtime.readers.json_text import json_values
from footprint.runtime.readers.vgf.etdump import Run
from footprint.runtime.readers.vgf.schema import VgfRecord

SCHEMA = "executorch.vgf.neural_statistics"
_EVENT_NAME = "VGF_NEURAL_STATISTICS"
_VERSIONS = (1, 2)
_PROBLEMS_SHOWN = 4

Metadata = bytes | bytearray | str


@dataclass(frozen=True)
class FoundRecord:
    source: str  # the file, and the place in it
    record: VgfRecord


def parse_vgf_records(values: Iterable[Metadata | None]) -> list[VgfRecord]:
    """The VGF records among raw delegate metadata values. Other backends' values are skipped.

    Raises InputError for a value that claims to be a VGF record and is malformed.
    """
    if isinstance(values, Metadata):
        raise InputError("expected a list of metadata values, not one value")
    records = (_own_record(value, f"metadata value {index}") for index, value in enumerate(values))
    return [record for record in records if record]


def parse_vgf_record(value: Metadata) -> VgfRecord:
    """One VGF record. Raises InputError for anything else, another backend's data included."""
    return _strict_record(value, "metadata value")


def records_in_json(values: Sequence[object], source: str) -> list[FoundRecord]:
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    places = [f"{source}, item {number}" for number in range(1, len(items) + 1)] if items[1:] else [source]
    return [
        FoundRecord(place, _validated(item, place))
        for place, item in zip(places, items, strict=False)
        if isinstance(item, dict) and item.get("schema") == SCHEMA
    ]


def records_in_etdump(runs: Sequence[Run], source: str) -> Iterator[FoundRecord]:
    for number, run in enumerate(runs, 1):
        for metadata in run.metadata:
            place = f"{source}, run {number}, event {metadata.event}"
            # The event's name claims even a record that is too damaged to name its schema.
            read = _strict_record if metadata.name == _EVENT_NAME else _own_record
            if record := read(metadata.content, place):
                yield FoundRecord(place, record)


def extract_blobs(records: Sequence[FoundRecord], folder: Path) -> list[Path]:
    """Write every available blob. Files are named by position, never by what a record says."""
    paths = []
    for number, found in enumerate(records, 1):
        for index, segment in enumerate(found.record.segments):
            for name, blob in segment.blobs.items():
                if blob.available:
                    paths.append(folder / f"record{number}-segment{index}-{name}.bin")
                    OwnFolder(folder).write(paths[-1], blob.data)
    return paths


def _strict_record(value: object, place: str) -> VgfRecord:
    if record := _own_record(value, place):
        return record
    raise InputError(f"{place}: not a VGF neural statistics record; its schema must be {SCHEMA}")


def _own_record(value: object, place: str) -> VgfRecord | None:
    if not isinstance(value, Metadata):
        return None
    content = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    limits.require(len(content), limits.TEXT_BYTES, place, "bytes")
    if SCHEMA.encode() not in content:
        return None
    try:
        payload, *more = json_values(content.decode("utf-8-sig").rstrip("\0"), place)
    except UnicodeDecodeError:
        raise InputError(f"{place}: a malformed VGF record: it is not UTF-8") from None
    if more:
        raise InputError(f"{place}: a malformed VGF record: more JSON follows it")
    return (
        _validated(payload, place) if isinstance(payload, dict) and payload.get("schema") == SCHEMA else None
    )


def _validated(payload: dict[str, object], place: str) -> VgfRecord:
    version = payload.get("schema_version")
    if type(version) is not int or version not in _VERSIONS:
        raise InputError(f"{place}: VGF schema_version is {version!r:.20}; footprint reads versions 1 and 2")
    try:
        return _adapter().validate_python(payload)
    except ValidationError as error:
        problems = [
            ".".join(map(str, problem["loc"])) + _wording(problem["type"], problem["msg"])
            for problem in error.errors()[:_PROBLEMS_SHOWN]
        ]
        raise InputError(f"{place}: a malformed VGF record: {'; '.join(problems).lstrip(': ')}") from None


def _wording(kind: str, message: str) -> str:
    known = {
        "missing": " is missing",
        "tuple_type": " must be a list",
        "dataclass_type": " must be an object",
    }
    return known.get(kind) or ": " + message.removeprefix("Value error, ").removeprefix("Input ")


@cache
def _adapter() -> TypeAdapter[VgfRecord]:
    return TypeAdapter(VgfRecord)
