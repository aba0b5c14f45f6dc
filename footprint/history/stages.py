"""Two revisions in the log as the sides of `compare`: what broke, what was fixed and what slowed."""

from collections.abc import Sequence

from footprint.errors import InputError
from footprint.history import metrics
from footprint.history.project import Project
from footprint.history.records import Entry
from footprint.history.revisions import resolve_revision
from footprint.history.timeline import Timeline
from footprint.runtime import comparison

STAGES = ("build", "link", "run", "PASS")


def logged_sides(
    project: Project, old: str, new: str, targets: Sequence[str], binaries: Sequence[str]
) -> comparison.Sides:
    shas = [resolve_revision(project, revision) for revision in (old, new)]
    sides: list[dict[str, comparison.Entry]] = [{}, {}]
    for history in Timeline(None).histories(project.store, targets, binaries):
        log = project.store.log(history.series, history.binary)
        attempts = [
            sorted((*log.rows_of(sha), *log.failures_of(sha)), key=lambda each: each.measured_at)[::-1]
            for sha in shas
        ]
        # Of a commit that was measured in several environments, take the one that the other side shares.
        alike = ([a, b] for a in attempts[0] for b in attempts[1] if metrics.cause(a, b) == "code")
        for side, entry in zip(
            sides, next(alike, [next(iter(each), None) for each in attempts]), strict=True
        ):
            if entry:
                side[f"{history.series}/{history.binary}"] = _status(entry)
    for revision, side in zip((old, new), sides, strict=True):
        if not side:
            raise InputError(
                f"{revision} is not in the log; `footprint backfill {revision} --last 1` measures it"
            )
    return comparison.Sides(sides[0], sides[1], STAGES, "ticks")


def _status(entry: Entry) -> comparison.Entry:
    if failure := entry.failure:
        return comparison.Entry({"link": "link", "measure": "link", "run": "run"}.get(failure.stage, "build"))
    return comparison.Entry(
        "PASS", entry.metrics.get("ticks"), entry.record.ticks_spread if entry.record else None
    )
