"""Two logged revisions as a pair of runs for `history.compare`: which binaries broke, were fixed, or slowed."""

from footprint.config.selection import Selection
from footprint.errors import InputError
from footprint.history.revisions import resolve_revision
from footprint.history.timeline import Timeline
from footprint.measure.project import Project
from footprint.runtime.comparison import RunPair, RunResult
from footprint.store import metrics
from footprint.store.log import Log
from footprint.store.records import LogEntry

# How far a binary can get, from worst to best.
STAGES = ("build", "link", "run", "PASS")
# A failure at any other stage, such as checkout or setup, counts as "build".
_STAGE_OF_FAILURE = {"link": "link", "measure": "link", "run": "run"}


def logged_runs(project: Project, old: str, new: str, *, selection: Selection) -> RunPair:
    """Return how far each selected binary got at the two revisions, and its ticks. Nothing is built."""
    old_sha, new_sha = resolve_revision(project, old), resolve_revision(project, new)
    old_run, new_run = {}, {}
    for history in Timeline(None).histories(project.store, selection.targets, selection.binaries):
        name = f"{history.series}/{history.binary}"
        before, after = _entries_to_compare(
            project.store.log(history.series, history.binary), old_sha, new_sha
        )
        if before:
            old_run[name] = _run_result(before)
        if after:
            new_run[name] = _run_result(after)
    for revision, run in ((old, old_run), (new, new_run)):
        if not run:
            raise InputError(
                f"{revision} is not in the log; `footprint backfill {revision} --last 1` measures it"
            )
    return RunPair(old_run, new_run, stages=STAGES, unit="ticks")


def _entries_to_compare(log: Log, old: str, new: str) -> tuple[LogEntry | None, LogEntry | None]:
    """Return the newest two entries from one environment, or failing that each commit's newest."""
    old_entries, new_entries = _newest_first(log, old), _newest_first(log, new)
    for before in old_entries:
        for after in new_entries:
            if metrics.cause(before, after) == "code":
                return before, after
    return next(iter(old_entries), None), next(iter(new_entries), None)


def _newest_first(log: Log, sha: str) -> list[LogEntry]:
    return sorted(
        (*log.rows_for_commit(sha), *log.failures_for_commit(sha)), key=lambda entry: entry.measured_at
    )[::-1]


def _run_result(entry: LogEntry) -> RunResult:
    if entry.failure:
        return RunResult(_STAGE_OF_FAILURE.get(entry.failure.stage, "build"))
    spread = entry.record.ticks_spread if entry.record else None
    return RunResult("PASS", entry.metrics.get("ticks"), spread)
