"""The record of one attempt to measure a binary, and its line of JSON.

`measure` makes a `Record` of every attempt, and `log` keeps it in the JSONL file beside the CSV. Everything that
reads the log gets a `LogEntry`, which joins a CSV row with its record. docs/formats.md lists the keys.
"""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from footprint.binary.figures import Region, Sizes
from footprint.builder.diagnosis import Failure
from footprint.builder.environment import Environment
from footprint.builder.outcome import BuildOutcome
from footprint.builder.traces import Traces
from footprint.store.dates import format_date
from footprint.store.json_format import FORMAT_VERSION, decode_region, encode_region, require_known_version

EXTERNAL = Environment("external")  # the environment of a binary that something else built
# Where the figures came from: a clean build, a `--lean` build, a commit with the same sources, or `footprint log`.
Method = Literal["full", "lean", "inherited", "external"]


@dataclass(frozen=True)
class SeriesParts:
    """What a series' name was made from. The name alone cannot be split, since each part may hold underscores."""

    target: str
    arch: str | None = None
    build_type: str | None = None
    vars: Mapping[str, str] = field(default_factory=dict)  # those passed with --var


@dataclass(frozen=True, slots=True)
class Record:
    """All that is stored about one attempt to measure one binary at one commit, apart from its symbols."""

    date: datetime  # the row's: when it was measured, or for a past commit its committer date
    sha: str
    sizes: Sizes | None  # only a build that succeeded has them
    measured_at: datetime
    series: SeriesParts
    method: Method
    environment: Environment
    comment: tuple[str, ...] = ()  # the binary's .comment section, which names its compilers
    failure: Failure | None = None  # if the build succeeded, it is running the binary that failed
    metrics: Mapping[str, int] = field(default_factory=dict)  # by the names of `store.metrics`
    regions: tuple[Region, ...] = ()
    ticks_spread: int = 0  # how much the ticks varied between runs
    snapshot: str | None = None  # the name of the file that holds the symbols
    lean: bool = False  # also true of a record that inherits from a lean build
    inherited_from: str | None = None  # the commit that was really built
    sources_id: str | None = None  # the same for commits that differ only in files that no build reads
    components_id: str | None = None  # the same under the same `[components]` patterns
    traces: Traces = field(default_factory=Traces)

    @property
    def succeeded(self) -> bool:
        """Return whether the binary was built and measured. Running it may still have failed."""
        return self.sizes is not None

    @property
    def outcome(self) -> BuildOutcome:
        """Return whether the build succeeded, overflowed its regions or failed."""
        if self.succeeded:
            return BuildOutcome.SUCCEEDED
        # Of the builds that did not succeed, only one that overflowed has regions, from its map.
        return BuildOutcome.OVERFLOWED if self.regions else BuildOutcome.FAILED


@dataclass(frozen=True, slots=True)
class LogEntry:
    """One item of a binary's log.

    It is a CSV row with its record, a row that has no record (as in the logs that TFLM's scripts wrote), or the
    record of a build that did not succeed, which has no row.
    """

    date: datetime
    sha: str
    sizes: Sizes | None
    record: Record | None = None

    @classmethod
    def of(cls, record: Record) -> "LogEntry":
        """Return the entry for a record, with the record's own date, SHA and sizes."""
        return cls(date=record.date, sha=record.sha, sizes=record.sizes, record=record)

    @property
    def succeeded(self) -> bool:
        """Return whether the binary was built and measured, which is so for every row."""
        return self.record is None or self.record.succeeded

    @property
    def outcome(self) -> BuildOutcome:
        """Return whether the build succeeded, overflowed its regions or failed."""
        return self.record.outcome if self.record else BuildOutcome.SUCCEEDED

    @property
    def metrics(self) -> Mapping[str, int]:
        """Return the figures by name: none for a failed build, and only the CSV's four for a row alone."""
        if self.record:
            return self.record.metrics if self.record.succeeded else {}
        return self.sizes.as_metrics() if self.sizes else {}

    @property
    def failure(self) -> Failure | None:
        """Return why building or running the binary failed, if it did."""
        return self.record.failure if self.record else None

    @property
    def measured_at(self) -> datetime:
        """Return when the binary was measured. For a row alone, the row's date is all that is known."""
        return self.record.measured_at if self.record else self.date


# The rest of this file is the JSON.

NOT_LEAN = '"lean":false'  # as `encode` writes it, for searching a file without parsing every line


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
    }
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes, where: object) -> Record:
    """Return the record on a line, ignoring any keys that a later release adds.

    Raises ValueError if the line is not a record, and `NewerFormat`, which names `where`, for a later format version.
    """
    try:
        fields = json.loads(line)
        require_known_version(fields, where)
        return _decode_record(fields)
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
    context = _decode_context(fields)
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
