"""Recognises a profile's format from its content, and passes it to the reader for that format.

`runtime.profile` and `runtime.read_runs` call this for each file. A file's name plays no part. To add a format,
write a reader that returns `FileMeasurements`, and try it in `_read_text`.
"""

import re
from pathlib import Path

from footprint.runtime.measurements import (
    EtdumpWithoutRecords,
    FileMeasurements,
    NoMeasurement,
    OtherBackendRecord,
    Sample,
    UnmeasuredFile,
)
from footprint.runtime.readers.json_text import parse_json_values, refuse_deep_start
from footprint.runtime.readers.nvidia.find_table import read_gpu_csv
from footprint.runtime.readers.tflm.console_log import ConsoleLog, read_console_log
from footprint.runtime.readers.vgf.etdump import is_etdump, read_etdump
from footprint.runtime.readers.vgf.records import VGF_SCHEMA, FoundRecord, records_in_etdump, records_in_json
from footprint.text import read

# The start of an object or an array, but not of a log line such as "[[ Table ]]: Arena".
_JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*[\[{\]"](?!\s*\w+\s*\]))')
# Files that are easily passed by mistake, by their first bytes.
_UNSUPPORTED_FORMATS = {
    b"\x7fELF": "it is an ELF binary; give what it prints when it runs",
    b"SQLite format 3": "it is a profiler's database; export a CSV from it",
    b"NVR\0": "it is an Nsight Compute report; export it with `ncu --import FILE --csv`",
    b"NVIDIA Tegra Profiler": "it is an Nsight Systems report; export it with `nsys stats --format csv`",
    b"PK\x03\x04": "it is a workbook or an archive; save the table as CSV",
    b"\x1f\x8b": "it is compressed; unpack it first",
}
_UNKNOWN_FORMAT = (
    "it has no TFLM operator times or arena, no NVIDIA table of kernel names and times, no VGF record"
)

FileContent = FileMeasurements | list[FoundRecord] | UnmeasuredFile


def read_file(path: Path) -> FileContent:
    """Return what the file at this path holds; see `read_content`."""
    return read_content(read.read_bytes(path), str(path))


def read_content(content: bytes, source: str) -> FileContent:
    """Return a file's measurements, its VGF records, or why it has neither. `source` names the file in messages.

    Raises `InputError` if the file is in a known format but malformed.
    """
    if is_etdump(content):
        return _read_etdump_records(content, source)
    for magic, advice in _UNSUPPORTED_FORMATS.items():
        if content.startswith(magic):
            return NoMeasurement(source, advice)
    return _read_text(read.decode(content), source)


def looks_like_json(text: str) -> bool:
    """Return whether the text starts like a JSON object or array. It may still be invalid."""
    return bool(_JSON_START.match(text))


def _read_text(text: str, source: str) -> FileContent:
    read.refuse_conflict_markers(text, source)
    refuse_deep_start(text, source)
    if VGF_SCHEMA in text:
        return _read_json_records(text, source)
    if gpu_profile := read_gpu_csv(text, source):
        return gpu_profile
    log = read_console_log(text, source)
    if log.inferences or log.arena:
        return _console_measurements(log, source)

    # There is no measurement, and what remains is to say why.
    if looks_like_json(text):
        return _read_json_records(text, source)
    if log.other_events:
        return NoMeasurement(source, f"it times {log.other_events[0].tag}, but no operator")
    if not text.strip():
        return NoMeasurement(source, "it is empty")
    return NoMeasurement(source, _UNKNOWN_FORMAT)


def _read_etdump_records(content: bytes, source: str) -> FileContent:
    runs = read_etdump(content, source)
    if records := records_in_etdump(runs, source):
        return records
    return EtdumpWithoutRecords(source, event_count=sum(run.event_count for run in runs))


def _read_json_records(text: str, source: str) -> FileContent:
    values = parse_json_values(text, source)
    if records := records_in_json(values, source):
        return records
    if any(isinstance(value, dict) and "schema" in value for value in values):
        return OtherBackendRecord(source)
    return NoMeasurement(source, "it is JSON, but holds no VGF record")


def _console_measurements(log: ConsoleLog, source: str) -> FileMeasurements:
    """Make each inference a trial. Without a timer every count is 0, which is no time rather than a time of 0."""
    has_timer = log.has_timer
    trials = []
    for inference in log.inferences:
        launches = 1 if inference.itemised else None
        samples = [
            Sample(event.tag, launches=launches, time=event.ticks if has_timer else None)
            for event in inference.events
        ]
        trials.append(tuple(samples))
    return FileMeasurements(source=source, unit="ticks", trials=tuple(trials), arena=log.arena)
