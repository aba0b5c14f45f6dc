"""Tells a profile's format from its content, and hands it to that reader."""

import re
from pathlib import Path

from footprint.runtime.measurements import NoMeasurement, Reading, Sample
from footprint.runtime.readers.json_text import json_values, refuse_deep_start
from footprint.runtime.readers.nvidia.profiler_csv import read_gpu_csv
from footprint.runtime.readers.tflm.console_log import ConsoleLog, read_console_log
from footprint.runtime.readers.vgf import etdump, records
from footprint.text import read

_JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*[\[{\]"](?!\s*\w+\s*\]))')
_OTHER_FORMATS = {
    b"\x7fELF": "it is an ELF binary; give what it prints when it runs",
    b"SQLite format 3": "it is a profiler's database; export a CSV from it",
    b"NVR\0": "it is an Nsight Compute report; export it with `ncu --import FILE --csv`",
    b"NVIDIA Tegra Profiler": "it is an Nsight Systems report; export it with `nsys stats --format csv`",
    b"PK\x03\x04": "it is a workbook or an archive; save the table as CSV",
    b"\x1f\x8b": "it is compressed; unpack it first",
}

Content = Reading | NoMeasurement | list[records.FoundRecord]


def read_file(path: Path) -> Content:
    return read_content(read.read_bytes(path), str(path))


def read_content(content: bytes, source: str) -> Content:
    if etdump.is_etdump(content):
        runs = etdump.read_etdump(content, source)
        reason = f"this ETDump has no VGF record in its {sum(run.event_count for run in runs):,} events"
        return list(records.records_in_etdump(runs, source)) or NoMeasurement(source, reason, failed=False)
    for magic, advice in _OTHER_FORMATS.items():
        if content.startswith(magic):
            return NoMeasurement(source, advice)
    text = read.decode(content)
    read.refuse_conflict_markers(text, source)
    refuse_deep_start(text, source)
    if records.SCHEMA in text:
        return _from_json(text, source)
    if gpu := read_gpu_csv(text, source):
        return gpu
    log = read_console_log(text, source)
    if log.inferences or log.arena:
        return _from_console(log, source)
    if looks_like_json(text):
        return _from_json(text, source)
    if log.other_events:
        return NoMeasurement(source, f"it times {log.other_events[0].tag}, but no operator")
    known = "it has no TFLM operator times or arena, no NVIDIA table of kernel names and times, no VGF record"
    return NoMeasurement(source, known if text.strip() else "it is empty")


def looks_like_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def _from_json(text: str, source: str) -> Content:
    values = json_values(text, source)
    foreign = any(isinstance(value, dict) and "schema" in value for value in values)
    reason = "it is another backend's record" if foreign else "it is JSON, but holds no VGF record"
    return records.records_in_json(values, source) or NoMeasurement(source, reason, failed=not foreign)


def _from_console(log: ConsoleLog, source: str) -> Reading:
    timed = log.has_timer
    trials = tuple(
        tuple(
            Sample(event.tag, launches=1 if run.itemised else None, time=event.ticks if timed else None)
            for event in run.events
        )
        for run in log.inferences
    )
    return Reading(source, "ticks", trials, log.arena)
