"""Which rows of each log a release covers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from footprint.errors import InputError
from footprint.history.timeline import BinaryHistory, CodeTimeline, Timeline


@dataclass(frozen=True)
class ReleaseEnd:
    name: str  # a tag, a branch or a short SHA
    sha: str


@dataclass(frozen=True)
class Release:
    start: ReleaseEnd | None  # None for the whole log
    end: ReleaseEnd | None  # None where only the logs tell
    histories: Sequence[BinaryHistory]  # each cut off at the end
    rows_before: Sequence[int]  # for each, how many rows lie at or before the start


def release_of(
    timeline: CodeTimeline,
    histories: Sequence[BinaryHistory],
    tags: Mapping[str, Sequence[str]],
    start: str | None,
    end: str | None,
) -> Release:
    """The timeline ends at `end`, if the repository knows it."""
    last = _end(timeline, histories, tags, end) if end else None
    first = _end(timeline, histories, tags, start) if start else None
    if first and last and first.sha != last.sha and _is_after(timeline, histories, first.sha, last.sha):
        raise InputError(f"--from {start} comes after --to {end}; swap them")
    counts = [_rows_up_to(timeline, histories, each, first.sha) if first else 0 for each in histories]
    if last:
        histories = [
            _cut(timeline, each, _rows_up_to(timeline, histories, each, last.sha)) for each in histories
        ]
        counts = [min(count, len(each.rows)) for count, each in zip(counts, histories, strict=True)]
    elif any(row.sha in timeline.position for each in histories for row in each.rows):
        last = _end(timeline, histories, tags, "HEAD")
    tagged = next((sha for sha in reversed(timeline.line[: timeline.newest_code]) if sha in tags), None)
    if first is None and tagged:
        before = [timeline.rows_up_to(each, tagged) for each in histories]
        if any(
            _reaches(timeline, each, count, tagged) for each, count in zip(histories, before, strict=True)
        ):
            first, counts = ReleaseEnd(tags[tagged][-1], tagged), before
    return Release(first, last, histories, counts)


def _reaches(timeline: Timeline, history: BinaryHistory, rows_before: int, sha: str) -> bool:
    """Whether a log has begun by this commit, and has not yet ended."""
    if not any(row.sha in timeline.position for row in history.rows):
        return False
    return rows_before > 0 and (rows_before < len(history.rows) or history.rows[-1].sha == sha)


def _end(
    timeline: Timeline, histories: Sequence[BinaryHistory], tags: Mapping[str, Sequence[str]], revision: str
) -> ReleaseEnd:
    repository = timeline.repository
    if repository and (sha := repository.find(revision)):
        if revision == "HEAD":
            revision = repository.current_branch() or sha
            revision = tags.get(sha, [revision])[-1]
        # HEAD~3 means nothing to whoever reads the review later.
        return ReleaseEnd(
            sha[:8] if sha.startswith(revision) or re.search(r"[~^:]|@(\{|$)", revision) else revision, sha
        )
    logged = {row.sha for each in histories for row in each.rows if row.sha.startswith(revision.lower())}
    if len(revision) >= 4 and len(logged) == 1:
        sha = logged.pop()
        return ReleaseEnd(sha[:8], sha)
    if repository:
        repository.resolve(revision)
    raise InputError(f"{revision!r} is not a commit in the logs; give a SHA from them, or --repo")


def _is_after(timeline: Timeline, histories: Sequence[BinaryHistory], one: str, other: str) -> bool:
    if timeline.repository and (base := timeline.repository.merge_base(one, other)):
        return base == other
    return any(
        _rows_up_to(timeline, histories, each, one) > _rows_up_to(timeline, histories, each, other)
        for each in histories
    )


def _rows_up_to(
    timeline: Timeline, histories: Sequence[BinaryHistory], history: BinaryHistory, sha: str
) -> int:
    """A commit that only another binary's log knows is placed by its date."""
    if any(row.sha == sha for row in history.rows) or (timeline.repository and timeline.repository.find(sha)):
        return timeline.rows_up_to(history, sha)
    date = max(row.date for each in histories for row in each.rows if row.sha == sha)
    return sum(each <= date for each in history.dates())


def _cut(timeline: Timeline, history: BinaryHistory, count: int) -> BinaryHistory:
    failures = [
        (after, entry)
        for after, entry in history.failures
        if after < count or (after == count and entry.sha in timeline.position)
    ]
    return replace(history, rows=history.rows[:count], failures=failures)
