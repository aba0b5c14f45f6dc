"""The gaps in a review's evidence: ends of the release that are not measured, and what cannot be compared.

A binary with a gap is "not judged", whatever its other rows show. `report` makes one `GapFinder` for all binaries,
and `missing_ends` builds what it finds missing. The gaps in budgets are found by `budgets.BinaryBudgets`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from footprint.errors import InputError
from footprint.history.code_timeline import CodeTimeline
from footprint.history.timeline import BinaryHistory
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.predecessors import unpaired_regions
from footprint.measure import reuse
from footprint.measure.project import Project
from footprint.review.configured import ConfiguredBinaries
from footprint.review.release import Release, ReleaseEnd, ReleaseLog
from footprint.store.records import LogEntry

GapPlace = Literal["start", "end", "budget", "names"]


@dataclass(frozen=True)
class Gap:
    """One reason why a binary, or a budget, is not judged."""

    place: GapPlace
    reason: NotJudged
    commit_name: str | None = None  # what the review calls the commit, if it is an end of the release
    can_be_built: bool = False  # it needs a build, and --measure has the commit and a build command

    @property
    def needs_a_build(self) -> bool:
        """Whether building an end of the release could close the gap. Broken code would only fail again."""
        is_in_vain = self.reason.obstacle in (Obstacle.BROKEN_CODE, Obstacle.MAP_AND_IMAGE)
        return self.place in ("start", "end") and not is_in_vain


def why_not_measured(entry: LogEntry) -> NotJudged:
    """Return why an attempt to measure a commit gave no row."""
    if entry.failure is None:
        return NotJudged(Obstacle.UNEXPLAINED_FAILURE, sha=entry.sha)
    return NotJudged.from_failure(entry.failure, entry.sha)


class GapFinder:
    """Says whether each binary's log has the figures of both ends of a release."""

    def __init__(
        self, project: Project, *, timeline: CodeTimeline, release: Release, configured: ConfiguredBinaries
    ) -> None:
        self._project = project
        self._timeline = timeline
        self._release = release
        self._configured = configured
        self._reuse = reuse.Reuse(project, reuse.FOR_BACKFILL, lean=False)
        self._sources: dict[tuple[str, str], tuple[str, str | None]] = {}  # by target and SHA

    def at_ends(self, log: ReleaseLog) -> list[Gap]:
        """Return the gaps at the end and at the start of the release, in that order."""
        end = self._release.end or self._newest_logged(log.history)
        if end is None:
            return [Gap("end", NotJudged(Obstacle.NO_ROWS))]
        gaps = [self._gap_at("end", end, log.history, rows_before=len(log.history.rows)), self._at_start(log)]
        return [replace(gap, can_be_built=self._can_be_built(gap, log.history)) for gap in gaps if gap]

    def _can_be_built(self, gap: Gap, history: BinaryHistory) -> bool:
        repository, sha = self._timeline.repository, gap.reason.sha
        if not (gap.needs_a_build and repository and sha and repository.find(sha)):
            return False
        return self._configured.buildable_target(history, sha) is not None

    def _at_start(self, log: ReleaseLog) -> Gap | None:
        """A binary that the release added has no start to measure, unless it may be another one renamed."""
        history, start, rows_before = log.history, self._release.start, log.rows_before
        if tag := self._release.unlogged_tag:
            start, rows_before = tag, self._timeline.rows_up_to(history, tag.sha)
        if start is None:
            return None
        if rows_before == 0 and (pairing := self._configured.pairing_if_new_since(history, start.sha)):
            if not pairing.gone:
                return None
            gone = [str(binary.name) for binary in pairing.gone]
            appeared = [str(history.name)]
            return Gap("names", NotJudged(Obstacle.UNPAIRED, gone=gone, appeared=appeared))
        return self._gap_at("start", start, history, rows_before=rows_before)

    def _gap_at(
        self, place: GapPlace, end: ReleaseEnd, history: BinaryHistory, *, rows_before: int
    ) -> Gap | None:
        """Return what keeps the last of the first `rows_before` rows from being the figures of `end`."""
        row = history.rows[rows_before - 1] if rows_before else None
        later_failures = [entry for count, entry in history.failures if count == rows_before]
        failed = [entry for entry in later_failures if self._stands_for(entry, end.sha, history)]
        failure = replace(why_not_measured(failed[-1]), sha=end.sha) if failed else None
        if failure and failure.obstacle is Obstacle.BROKEN_CODE:
            return Gap(place, failure, end.name)
        if row and self._stands_for(row, end.sha, history):
            return None
        if failure:
            return Gap(place, failure, end.name)

        commits = 1
        if row and place == "end":
            commits = len(self._timeline.code_commits_between(row.sha, end.sha)) or 1
        return Gap(place, NotJudged(Obstacle.NOT_MEASURED, sha=end.sha, commits=commits), end.name)

    def _newest_logged(self, history: BinaryHistory) -> ReleaseEnd | None:
        """Return where a log should end if git cannot say: at the newest commit that any log has."""
        own = history.newest_entry
        if own is None:
            return None
        last_entries = [log.history.newest_entry for log in self._release.logs]
        newest = max((entry for entry in last_entries if entry), key=lambda entry: entry.date, default=own)
        is_lagging = newest.date > own.date and all(row.sha != newest.sha for row in history.rows)
        return ReleaseEnd.from_sha(newest.sha if is_lagging else own.sha)

    def _stands_for(self, entry: LogEntry, sha: str, history: BinaryHistory) -> bool:
        """Return whether a build of the commit `sha` would give what the log has for `entry`.

        It would if only the log changed in between, or if the two commits have the same sources and the same
        footprint.toml. The second does not hold for a binary that embeds its git version.
        """
        if entry.sha == sha:
            return True
        timeline, repository = self._timeline, self._timeline.repository
        if entry.sha in timeline.position and sha in timeline.position:
            older, newer = sorted((entry.sha, sha), key=timeline.position.__getitem__)
            if not timeline.code_commits_between(older, newer):
                return True
        record = entry.record
        if repository is None or not repository.find(sha) or (record and record.traces.version):
            return False
        try:
            target = self._configured.target_of(history)
        except InputError:  # the folder's name is none that a target could have
            return False

        def sources(commit: str) -> tuple[str, str | None]:
            if (target.name, commit) not in self._sources:
                config_path = self._project.settings.relative_path(self._project.settings.path)
                config = repository.object_at(commit, config_path) if config_path else None
                self._sources[target.name, commit] = self._reuse.sources_id(target, commit), config
            return self._sources[target.name, commit]

        if repository.find(entry.sha):
            return sources(entry.sha) == sources(sha)
        # A shallow clone lacks the logged commit, but its record says what it was built from.
        if record is None or record.sources_id != sources(sha)[0]:
            return False
        return record.environment.recipe == self._reuse.environment(target).recipe


def gaps_in_regions(log: ReleaseLog) -> Iterator[Gap]:
    """Yield a gap if some regions disappeared during the release, others appeared, and no address pairs them."""
    records = [row.record for row in log.history.rows[log.start :] if row.record]
    if records and (reason := unpaired_regions(records[0].regions, records[-1].regions)):
        yield Gap("names", reason)


def gaps_in_sources(whole: ReleaseLog, shown: ReleaseLog) -> list[Gap]:
    """Return a gap if the release's first row is left out, because it was not read like the newest."""
    if not whole.history.rows:
        return []
    sha = whole.history.rows[whole.start].sha
    if shown.history.rows[shown.start].sha == sha:
        return []
    return [Gap("start", NotJudged(Obstacle.MAP_AND_IMAGE, sha=sha))]
