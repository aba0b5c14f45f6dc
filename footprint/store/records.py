"""A record of one attempt to measure a binary, and its line of JSON. docs/formats.md gives the keys."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

from footprint.binary.figures import Region, Sizes
from footprint.builder.diagnosis import Failure
from footprint.builder.environment import Environment
from footprint.builder.outcome import BuildOutcome
from footprint.builder.traces import Traces
from footprint.errors import InputError
from footprint.store.dates import format_date

FORMAT_VERSION = 1
NOT_LEAN = '"lean":false'  # how `encode` spells it, for searching a file without parsing every line
EXTERNAL = Environment("external")
Method = Literal["full", "lean", "inherited", "external"]


class NewerFormat(InputError):
    def __init__(self, where: object, version: object) -> None:
        super().__init__(
            f"{where}: has format version {version}, but this footprint reads up to {FORMAT_VERSION}; upgrade footprint"
        )


@dataclass(frozen=True)
class SeriesParts:
    target: str
    arch: str | None = None
    build_type: str | None = None
    vars: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Record:
    date: datetime
    sha: str
    sizes: Sizes | None  # None for a build that failed
    measured_at: datetime
    series: SeriesParts
    method: Method
    environment: Environment
    comment: tuple[str, ...] = ()
    failure: Failure | None = None  # beside sizes, it is the run that failed
    metrics: Mapping[str, int] = field(default_factory=dict)
    regions: tuple[Region, ...] = ()
    ticks_spread: int = 0
    snapshot: str | None = None
    lean: bool = False  # also true of what inherits from a lean build
    inherited_from: str | None = None
    sources_id: str | None = None  # the same for commits that differ only in what no build reads
    components_id: str | None = None
    traces: Traces = field(default_factory=Traces)

    @property
    def outcome(self) -> BuildOutcome:
        if self.sizes is not None:
            return BuildOutcome.SUCCEEDED
        # Of the builds that failed, only one that overflowed has regions, from its map.
        return BuildOutcome.OVERFLOWED if self.regions else BuildOutcome.FAILED

    @property
    def succeeded(self) -> bool:
        return self.outcome is BuildOutcome.SUCCEEDED


@dataclass(frozen=True, slots=True)
class LogEntry:
    """A row with its record, a row alone, or the record of a failed build."""

    date: datetime
    sha: str
    sizes: Sizes | None
    record: Record | None = None

    @classmethod
    def of(cls, record: Record) -> "LogEntry":
        return cls(record.date, record.sha, record.sizes, record)

    @property
    def outcome(self) -> BuildOutcome:
        return self.record.outcome if self.record else BuildOutcome.SUCCEEDED

    @property
    def succeeded(self) -> bool:
        return self.outcome is BuildOutcome.SUCCEEDED

    @property
    def metrics(self) -> Mapping[str, int]:
        if self.sizes is None:
            return {}
        return self.record.metrics if self.record else self.sizes.as_metrics()

    @property
    def failure(self) -> Failure | None:
        return self.record.failure if self.record else None

    @property
    def measured_at(self) -> datetime:
        return self.record.measured_at if self.record else self.date


def encode(record: Record) -> bytes:
    """Return a record's line of JSON. The keys and their order are the stored format."""
    sizes, series, environment, traces = record.sizes, record.series, record.environment, record.traces
    fields = {
        "format_version": FORMAT_VERSION,
        "date": format_date(record.date),
        "sha": record.sha,
        "text": sizes.text if sizes else None,
        "data": sizes.data if sizes else None,
        "bss": sizes.bss if sizes else None,
        "total": sizes.total if sizes else None,
        "measured_at": format_date(record.measured_at),
        "outcome": "ok" if sizes else "failed",
        "failure": _encode_failure(record.failure) if record.failure else None,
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


def _encode_failure(failure: Failure) -> dict[str, object]:
    return {"stage": failure.stage, "message": failure.message, "tail": failure.tail, "retry": failure.retry}


def encode_region(region: Region) -> dict[str, object]:
    return {
        "name": region.name,
        "origin": region.origin,
        "length": region.length,
        "used": region.used,
        "occupied": region.occupied,
        "reserved": region.reserved,
        "elastic": region.elastic,
    }


def decode(line: bytes, where: object) -> Record:
    """Raises ValueError for a line that is no record. Keys that a later release adds are passed over."""
    try:
        fields = json.loads(line)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise NewerFormat(where, version)
        return _record(fields)
    except (KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise ValueError(error) from None


def decode_region(fields: Mapping[str, Any]) -> Region:
    return _region(
        str(fields["name"]), fields["origin"], fields["length"], fields["used"], fields["occupied"],
        fields["reserved"], fields["elastic"],
    )  # fmt: skip


@lru_cache(maxsize=256)
def _region(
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


def _optional_text(value: Any) -> str | None:
    return None if value is None else str(value)


# A long log repeats a few of these; sharing them keeps its memory small.
_shared: dict[object, Any] = {}


def _record(fields: Mapping[str, Any]) -> Record:
    sizes = (
        None
        if fields["text"] is None
        else Sizes(text=int(fields["text"]), data=int(fields["data"]), bss=int(fields["bss"]))
    )
    env, series, traces, failure = (
        fields["environment"],
        fields["series"],
        fields["traces"],
        fields["failure"],
    )
    if not sizes and not failure:
        raise ValueError("neither figures nor a failure")
    key = (env["id"], *env["compilers"].values(), *env["comment"], repr(series), *traces.values())
    if (constants := _shared.get(key)) is None:
        constants = _shared[key] = (
            SeriesParts(
                target=str(series["target"]),
                arch=series["arch"],
                build_type=series["build_type"],
                vars=dict(series["vars"]),
            ),
            Environment(
                id=env["id"],
                compilers=dict(env["compilers"]),
                linker=env["linker"],
                recipe=dict(env["recipe"]),
            ),
            tuple(map(str, env["comment"])),
            Traces(
                source_dir=traces["source_dir"],
                build_dir=traces["build_dir"],
                version=traces["version"],
                dirty=traces["dirty"],
            ),
        )
    metrics = {_shared.setdefault(name, name): int(value) for name, value in fields["metrics"].items()}
    return Record(
        date=datetime.fromisoformat(fields["date"]).replace(tzinfo=None),
        sha=str(fields["sha"]),
        sizes=sizes,
        measured_at=datetime.fromisoformat(fields["measured_at"]).replace(tzinfo=None),
        series=constants[0],
        method=fields["method"],
        environment=constants[1],
        comment=constants[2],
        failure=failure
        and Failure(
            stage=failure["stage"],
            message=str(failure["message"]),
            tail=str(failure["tail"]),
            retry=failure["retry"],
        ),
        metrics=metrics | sizes.as_metrics() if sizes else {},
        regions=tuple(map(decode_region, fields["regions"])),
        ticks_spread=int(fields["ticks_spread"]),
        snapshot=_optional_text(fields["snapshot"]),
        lean=bool(fields["lean"]),
        inherited_from=_optional_text(fields["inherited_from"]),
        sources_id=_optional_text(fields["sources_id"]),
        components_id=_optional_text(fields["components_id"]),
        traces=constants[3],
    )
