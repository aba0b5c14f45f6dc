"""Finds and validates VGF neural statistics records: in raw delegate metadata, in JSON files and in ETDumps.

`parse_vgf_record` and `parse_vgf_records` are part of the Python API, and `readers.detect` calls the functions for
files. All follow one rule: data that claims to be a VGF record and is malformed is an error, and is never skipped
as if it were another backend's. The classes in `schema` do the checking, through pydantic.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from footprint import limits
from footprint.errors import InputError
from footprint.files import OwnFolder
from footprint.runtime.readers.json_text import parse_json_values
from footprint.runtime.readers.vgf.etdump import EtdumpRun
from footprint.runtime.readers.vgf.schema import VgfRecord

VGF_SCHEMA = "executorch.vgf.neural_statistics"  # the value of a record's "schema" key
_VGF_EVENT_NAME = "VGF_NEURAL_STATISTICS"
_SUPPORTED_VERSIONS = (1, 2)
_MAX_PROBLEMS_SHOWN = 4
# By pydantic's error type, where its own message would speak of Python rather than JSON.
_PROBLEM_WORDING = {
    "missing": "is missing",
    "tuple_type": "must be a list",
    "dataclass_type": "must be an object",
}

Metadata = bytes | bytearray | str


@dataclass(frozen=True)
class FoundRecord:
    """A record, and where it was found."""

    source: str  # the file, and the place in it
    record: VgfRecord


def parse_vgf_records(values: Iterable[Metadata | None]) -> list[VgfRecord]:
    """Return the VGF records among raw delegate metadata values. Other backends' values are skipped.

    Raises `InputError` for a value that claims to be a VGF record and is malformed.
    """
    if isinstance(values, Metadata):
        raise InputError("expected a list of metadata values, not one value")
    records = []
    for index, value in enumerate(values):
        if record := _parse_if_vgf(value, f"metadata value {index}"):
            records.append(record)
    return records


def parse_vgf_record(value: Metadata) -> VgfRecord:
    """Return the VGF record in one metadata value.

    Raises `InputError` for anything else, including another backend's data.
    """
    return _parse_required(value, "metadata value")


def records_in_json(values: Sequence[object], source: str) -> list[FoundRecord]:
    """Return the VGF records among a file's JSON values, each of which is one object or an array of them."""
    items: list[object] = []
    for value in values:
        if isinstance(value, list):
            items += value
        else:
            items.append(value)
    found = []
    for number, item in enumerate(items, 1):
        if isinstance(item, dict) and item.get("schema") == VGF_SCHEMA:
            place = source if len(items) == 1 else f"{source}, item {number}"
            found.append(FoundRecord(place, _validate(item, place)))
    return found


def records_in_etdump(runs: Sequence[EtdumpRun], source: str) -> list[FoundRecord]:
    """Return the VGF records in the delegate metadata of an ETDump's runs."""
    found = []
    for run_number, run in enumerate(runs, 1):
        for metadata in run.metadata:
            place = f"{source}, run {run_number}, event {metadata.event_number}"
            # The event's name identifies even a record that is too damaged to name its schema.
            if metadata.event_name == _VGF_EVENT_NAME:
                found.append(FoundRecord(place, _parse_required(metadata.content, place)))
            elif record := _parse_if_vgf(metadata.content, place):
                found.append(FoundRecord(place, record))
    return found


def extract_blobs(records: Sequence[FoundRecord], folder: Path) -> list[Path]:
    """Write every available blob to the folder, and return the paths.

    Files are named by position, never by what a record says, so a record cannot choose where it is written.
    """
    paths = []
    for number, found in enumerate(records, 1):
        for index, segment in enumerate(found.record.segments):
            for name, blob in segment.blobs.items():
                if blob.available:
                    path = folder / f"record{number}-segment{index}-{name}.bin"
                    OwnFolder(folder).write(path, blob.data)
                    paths.append(path)
    return paths


def _parse_required(value: object, place: str) -> VgfRecord:
    record = _parse_if_vgf(value, place)
    if record is None:
        raise InputError(f"{place}: not a VGF neural statistics record; its schema must be {VGF_SCHEMA}")
    return record


def _parse_if_vgf(value: object, place: str) -> VgfRecord | None:
    """Return the record, or None for another backend's data. Any value that names the schema must be valid JSON."""
    if not isinstance(value, Metadata):
        return None
    content = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    limits.require(len(content), limit=limits.TEXT_BYTES, where=place, what="bytes")
    if VGF_SCHEMA.encode() not in content:
        return None
    try:
        text = content.decode("utf-8-sig").rstrip("\0")
    except UnicodeDecodeError:
        raise InputError(f"{place}: a malformed VGF record: it is not UTF-8") from None
    payload, *extra_values = parse_json_values(text, place)
    if extra_values:
        raise InputError(f"{place}: a malformed VGF record: more JSON follows it")
    if isinstance(payload, dict) and payload.get("schema") == VGF_SCHEMA:
        return _validate(payload, place)
    return None


def _validate(payload: dict[str, object], place: str) -> VgfRecord:
    version = payload.get("schema_version")
    if type(version) is not int or version not in _SUPPORTED_VERSIONS:  # isinstance would accept true as 1
        raise InputError(f"{place}: VGF schema_version is {version!r:.20}; footprint reads versions 1 and 2")
    try:
        return _record_adapter().validate_python(payload)
    except ValidationError as error:
        raise InputError(f"{place}: a malformed VGF record: {_describe_problems(error)}") from None


def _describe_problems(error: ValidationError) -> str:
    """Return the first few problems, each after the path of its field, as in "segments.0 must be an object"."""
    descriptions = []
    for problem in error.errors()[:_MAX_PROBLEMS_SHOWN]:
        path = ".".join(map(str, problem["loc"]))
        if problem["type"] in _PROBLEM_WORDING:
            descriptions.append(f"{path} {_PROBLEM_WORDING[problem['type']]}")
        else:
            message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            descriptions.append(f"{path}: {message}")
    return "; ".join(descriptions).lstrip(": ")  # a problem with the whole record has no path


@cache
def _record_adapter() -> TypeAdapter[VgfRecord]:
    """Build pydantic's validator on first use, so that profiles with no VGF record do not pay for it."""
    return TypeAdapter(VgfRecord)
