"""A record as a line of the JSONL file.

`log` calls `encode` and `decode`. The keys and their order are the stored format, which docs/formats.md describes,
so they are written out here and do not follow the names in `records`.
"""

import json
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from footprint.advice.finding import Risk
from footprint.advice.outline import FindingOutline
from footprint.binary.figures import Sizes
from footprint.builder.diagnosis import Failure
from footprint.builder.embedded_paths import Traces
from footprint.builder.environment import Environment
from footprint.store import record_packing, stack_json
from footprint.store.dates import format_date
from footprint.store.json_format import (
    FORMAT_VERSION,
    decode_memories,
    decode_region,
    decode_source,
    encode_optional_keys,
    encode_region,
    require_known_version,
)
from footprint.store.records import Record, SeriesParts
from footprint.store.snapshot_files import is_large

NOT_LEAN = '"lean":false'  # as `encode` writes it, for searching a file without parsing every line
HAS_SNAPSHOT = '"snapshot":"'


class _BuildContext(NamedTuple):
    """The fields of a record that seldom change from one commit to the next."""

    series: SeriesParts
    environment: Environment
    comment: tuple[str, ...]
    traces: Traces


# A long log repeats a few contexts. Sharing them keeps its memory small.
_known_contexts: dict[tuple[object, ...], _BuildContext] = {}


def encode(record: Record) -> bytes:
    """Return a record's line of JSON. The keys and their order are the stored format."""
    series, environment, traces = record.series, record.environment, record.traces
    fields = {
        "format_version": FORMAT_VERSION,
        "date": format_date(record.date),
        "sha": record.sha,
        **_encode_sizes(record.sizes),
        "measured_at": format_date(record.measured_at),
        "outcome": "ok" if record.succeeded else "failed",
        "failure": _encode_failure(record.failure),
        "method": record.method,
        "lean": record.lean,
        "inherited_from": record.inherited_from,
        "metrics": record.metrics,
        "ticks_spread": record.ticks_spread,
        "regions": [encode_region(region) for region in record.regions],
        "snapshot": record.snapshot,
        "series": {
            "target": series.target,
            "arch": series.arch,
            "build_type": series.build_type,
            "vars": dict(series.vars),
        },
        "environment": {
            "id": environment.id,
            "compilers": dict(environment.compilers),
            "linker": environment.linker,
            "recipe": dict(environment.recipe),
            "comment": record.comment,
        },
        "sources_id": record.sources_id,
        "components_id": record.components_id,
        "traces": {
            "source_dir": traces.source_dir,
            "build_dir": traces.build_dir,
            "version": traces.version,
            "dirty": traces.dirty,
        },
        **encode_optional_keys(record.source, record.memories),
    }
    if record.stack:
        fields["stack"] = stack_json.encode_figures(record.stack)
    if record.advice is not None:
        fields["advice"] = [_encode_finding(finding) for finding in record.advice]
    if record.outside:
        fields["inputs"] = {"outside": record.outside, "ignore_holds": record.ignore_holds}
    if record.measured_for:
        fields["measured_for"] = record.measured_for
    return record_packing.pack(fields, is_large_binary=is_large(record.snapshot)) + b"\n"


def decode(line: bytes, where: object) -> Record:
    """Return the record on a line, ignoring any keys that a later release adds.

    Raises ValueError if the line is not a record, and `NewerFormat`, which names `where`, for a later format version.
    """
    try:
        fields = json.loads(line)
        require_known_version(fields, where)
        return _decode_record(record_packing.unpack(fields))
    except (KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise ValueError(error) from None


def _encode_sizes(sizes: Sizes | None) -> dict[str, int | None]:
    if sizes is None:
        return {"text": None, "data": None, "bss": None, "total": None}
    return {"text": sizes.text, "data": sizes.data, "bss": sizes.bss, "total": sizes.total}


def _encode_failure(failure: Failure | None) -> dict[str, object] | None:
    if failure is None:
        return None
    return {"stage": failure.stage, "message": failure.message, "tail": failure.tail, "retry": failure.retry}


def _encode_finding(finding: FindingOutline) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "summary": finding.summary,
        "fix": finding.fix,
        "risk": finding.risk.value,
        "estimate": dict(finding.estimate),
    }


def _decode_finding(fields: Mapping[str, Any]) -> FindingOutline:
    return FindingOutline(
        str(fields["rule"]),
        summary=str(fields["summary"]),
        fix=str(fields["fix"]),
        risk=Risk.NONE if fields["risk"] == "none" else Risk.CHECK,
        estimate={region: int(size) for region, size in fields["estimate"].items()},
    )


def _decode_record(fields: Mapping[str, Any]) -> Record:
    failure = _decode_failure(fields["failure"]) if fields["failure"] else None
    # Interning makes all records share one copy of each metric's name.
    metrics = {sys.intern(name): int(value) for name, value in fields["metrics"].items()}
    if fields["text"] is not None:
        sizes = Sizes(text=int(fields["text"]), data=int(fields["data"]), bss=int(fields["bss"]))
        metrics |= sizes.as_metrics()
    elif failure:
        sizes, metrics = None, {}
    else:
        raise ValueError("neither figures nor a failure")
    context, inputs = _decode_context(fields), fields.get("inputs", {})
    return Record(
        date=datetime.fromisoformat(fields["date"]).replace(tzinfo=None),
        sha=str(fields["sha"]),
        sizes=sizes,
        measured_at=datetime.fromisoformat(fields["measured_at"]).replace(tzinfo=None),
        series=context.series,
        method=fields["method"],
        environment=context.environment,
        comment=context.comment,
        failure=failure,
        metrics=metrics,
        regions=tuple(map(decode_region, fields["regions"])),
        ticks_spread=int(fields["ticks_spread"]),
        snapshot=_optional_text(fields["snapshot"]),
        lean=bool(fields["lean"]),
        inherited_from=_optional_text(fields["inherited_from"]),
        sources_id=_optional_text(fields["sources_id"]),
        components_id=_optional_text(fields["components_id"]),
        traces=context.traces,
        outside=_optional_text(inputs.get("outside")),
        ignore_holds=bool(inputs.get("ignore_holds", True)),
        measured_for=_optional_text(fields.get("measured_for")),
        source=decode_source(fields),
        memories=decode_memories(fields),
        stack=stack_json.decode_figures(fields["stack"]) if "stack" in fields else None,
        advice=tuple(map(_decode_finding, fields["advice"])) if "advice" in fields else None,
    )


def _decode_failure(fields: Mapping[str, Any]) -> Failure:
    return Failure(
        stage=fields["stage"], message=str(fields["message"]), tail=str(fields["tail"]), retry=fields["retry"]
    )


def _decode_context(fields: Mapping[str, Any]) -> _BuildContext:
    environment, series, traces = fields["environment"], fields["series"], fields["traces"]
    # The environment's id covers its linker and recipe. This key is never stored.
    key = (
        environment["id"],
        *environment["compilers"].values(),
        *environment["comment"],
        repr(series),
        *traces.values(),
    )
    if known := _known_contexts.get(key):
        return known
    context = _BuildContext(
        series=SeriesParts(
            target=str(series["target"]),
            arch=series["arch"],
            build_type=series["build_type"],
            vars=dict(series["vars"]),
        ),
        environment=Environment(
            id=environment["id"],
            compilers=dict(environment["compilers"]),
            linker=environment["linker"],
            recipe=dict(environment["recipe"]),
        ),
        comment=tuple(map(str, environment["comment"])),
        traces=Traces(
            source_dir=traces["source_dir"],
            build_dir=traces["build_dir"],
            version=traces["version"],
            dirty=traces["dirty"],
        ),
    )
    _known_contexts[key] = context
    return context


def _optional_text(value: Any) -> str | None:
    return None if value is None else str(value)
