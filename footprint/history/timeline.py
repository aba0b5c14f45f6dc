"""Putting a binary's log in the order of the repository's commits.

The log is in the order in which commits were measured, and may hold commits of any branch. To see how a size
developed, `trend`, `bisect`, `nightly` and `review` need one sequence of commits. That sequence is the branch's
*line*, which `line` finds. A commit's *position* is its index there.

An *entry* of the log is one attempt to measure a commit, and a *row* is an entry that has sizes. `Timeline` takes
entries from the `store` and commits from `git`, and returns a `BinaryHistory` for each binary.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from footprint.errors import InputError, did_you_mean
from footprint.git.repository import Commit, Repository
from footprint.history.line import branch_line
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.store import metrics
from footprint.store.records import LogEntry, LogName, SeriesParts
from footprint.store.stack_figures import are_comparable
from footprint.store.store import Store

_SHORTEST_SHA_PREFIX = 4  # as in git


@dataclass(frozen=True)
class Predecessor:
    """A binary's rows from before it was renamed, oldest first. `name` is the log that holds the last of them."""

    name: LogName
    rows: Sequence[LogEntry]


@dataclass(frozen=True)
class BinaryHistory:
    """One binary's rows and failed builds, oldest commit first."""

    series: str
    binary: str
    rows: Sequence[LogEntry]
    # Commits that never built, each with the number of rows before it.
    failures: Sequence[tuple[int, LogEntry]]
    off_line_count: int  # how many rows are missing from `rows` because their commits are off the line
    later_count: int = 0  # how many are missing because their commits come after the line's end
    # By the index of the first row under a new name: what it continues, or why that is not known.
    predecessors: Mapping[int, Predecessor] = field(default_factory=dict)
    unpaired: Mapping[int, NotJudged] = field(default_factory=dict)
    is_retired: bool = False  # footprint.toml has renamed or removed the binary
    # In a shallow clone: the row that is compared with the one before it only because of their dates.
    first_after_gap: int | None = None

    @property
    def name(self) -> LogName:
        """The name of the log."""
        return LogName(self.series, self.binary)

    @property
    def newest_entry(self) -> LogEntry | None:
        """The last row, or the last failed build if that comes after it."""
        if self.failures and self.failures[-1][0] == len(self.rows):
            return self.failures[-1][1]
        return self.rows[-1] if self.rows else None

    @property
    def series_parts(self) -> SeriesParts | None:
        """The target, architecture, build type and variables of the series, or None if no entry has a record."""
        failed_builds = [entry for _, entry in self.failures]
        for entry in (*reversed(self.rows), *failed_builds):
            if entry.record:
                return entry.record.series
        return None

    def belongs_to(self, target: str) -> bool:
        """Return whether this history belongs to a target. The name of its series matches too.

        Logs that TFLM's script wrote have no records, so for them the name of the series decides: it is the
        target's name, or starts with that name and an underscore.
        """
        if target == self.series:
            return True
        if parts := self.series_parts:
            return parts.target == target
        return self.series.startswith(f"{target}_")

    def dates(self) -> list[datetime]:
        """Return the date at which to draw each row.

        A row that is dated after its successor, as when its commit was measured late, takes the successor's
        date. The dates therefore never run backwards.
        """
        dates = [row.date for row in self.rows]
        for index in reversed(range(len(dates) - 1)):
            dates[index] = min(dates[index], dates[index + 1])
        return dates


class Timeline:
    """The line of a revision, by default HEAD.

    `line` has its SHAs, oldest first, and `position` has each SHA's index in `line`. With no repository or no
    commit both are empty, and logs are ordered by date. `branch_line` explains the other arguments.
    """

    def __init__(
        self,
        repository: Repository | None,
        revision: str | None = None,
        *,
        store: Store | None = None,
        branch: str | None = None,
        heed_rows: bool = True,
    ) -> None:
        self.repository = repository
        self._store = store
        self.line: Sequence[str] = []
        if (tip := _tip(repository, revision)) and repository:
            branch = branch or _branch_name(repository, revision)
            self.line = branch_line(repository, tip, branch=branch, store=store, heed_rows=heed_rows)
        self.position: Mapping[str, int] = {sha: index for index, sha in enumerate(self.line)}

    def history(self, series: str, binary: str, entries: Sequence[LogEntry]) -> BinaryHistory:
        """Return one binary's entries in the order of history.

        - Entries of commits on the line follow the line's order.
        - Entries of the repository's other commits, such as those of a side branch, are left out.
        - Entries of commits that the repository does not know come first, by date, if they are older than all
          of those on the line. They are from before a shallow clone's end, or from another repository.
        - Any other unknown commit was squashed, rebased or force-pushed away, or is not fetched yet. It is left
          out, or its row would take the step that belongs to the commit which replaced it.

        A commit may be logged both from its map and from its image. The row that was read like the one before the
        commit then comes first, so that both can be compared with a neighbour.

        A failed build is listed only if its commit has no row, and only the commit's newest failure is.
        """
        on_line = self.entries_on_line(entries)
        others = [entry for entry in entries if entry.sha not in self.position]
        known: set[str] = set()
        if self.repository and self.line:
            known = self.repository.known(entry.sha for entry in others)
        earlier, is_order_known = self._before_the_line([e for e in others if e.sha not in known], on_line)

        shas_with_rows = {entry.sha for entry in entries if entry.succeeded}
        rows: list[LogEntry] = []
        failures = {}
        for entry in (*earlier, *on_line):
            if entry.succeeded:
                rows.append(entry)
            elif entry.sha not in shas_with_rows:
                failures[entry.sha] = (len(rows), entry)

        later = self._after_the_line(known)
        later_count = sum(entry.succeeded and entry.sha in later for entry in others)
        earlier_count = sum(entry.succeeded for entry in earlier)
        return BinaryHistory(
            series=series,
            binary=binary,
            rows=_with_like_beside_like(rows),
            failures=list(failures.values()),
            off_line_count=sum(entry.succeeded for entry in others) - earlier_count - later_count,
            later_count=later_count,
            first_after_gap=None if is_order_known else earlier_count,
        )

    def _before_the_line(
        self, unknown: Sequence[LogEntry], on_line: Sequence[LogEntry]
    ) -> tuple[list[LogEntry], bool]:
        """Return the entries of unknown commits that precede the line, and whether the last is sure to be right.

        It is not sure in a shallow clone, which cannot tell an ancestor from a commit of some squashed branch. The
        exception is the parent of its oldest commit.
        """
        by_date = sorted(unknown, key=lambda entry: (entry.date, entry.measured_at))
        if not (by_date and on_line and self.repository):
            return by_date, True
        start = min(entry.date for entry in on_line)
        older = [entry for entry in by_date if entry.date <= start]
        if not self.repository.is_shallow:
            return older, True
        parent = self.repository.first_parent_as_committed(self.line[0])
        of_parent = [entry for entry in by_date if entry.sha == parent and entry.succeeded]
        if of_parent:
            return [entry for entry in by_date if entry.date < of_parent[0].date] + of_parent, True
        return older, not older

    def _after_the_line(self, shas: set[str]) -> set[str]:
        """Return those of these commits that came later on the checked-out branch, if the line ends before it."""
        if not (shas and self.repository):
            return set()
        head = self.repository.find("HEAD")
        if head is None or head == self.line[-1]:
            return set()
        return shas.intersection(self.repository.first_parents(head, after=self.line[-1]))

    def commits_after(self, sha: str) -> list[str]:
        """Return the commits of the line that `sha` does not contain, oldest first."""
        if sha in self.position:
            return list(self.line[self.position[sha] + 1 :])
        if not (self.repository and self.line):
            return []
        newer = self.repository.parents_between(sha, self.line[-1])
        return [commit for commit in self.line if commit in newer]

    def cause(self, old: LogEntry, new: LogEntry) -> metrics.Cause:
        """Return what the change between two rows is put down to."""
        if self._store and self._store.environments_differ(old, new):
            return "environment"
        return metrics.cause(old, new)

    def sole_author(self, commit: Commit) -> str | None:
        """Return who wrote a commit of the line. For a merge, that is the author of all that it brings, or None."""
        position = self.position[commit.sha]
        if not (commit.is_merge and self.repository and position):
            return commit.author
        merged = self.repository.commits_between(self.line[position - 1], commit.sha)
        authors = {brought.author for brought in merged if not brought.is_merge} or {commit.author}
        return authors.pop() if len(authors) == 1 else None

    def not_judged_at_end(self, history: BinaryHistory) -> NotJudged | None:
        """Return why a history's last row does not stand for the end of the line, if it does not."""
        newest = history.newest_entry
        if newest is None:
            return NotJudged(Obstacle.NOT_MEASURED, sha=self.line[-1]) if self.line else None
        if newest.failure is None:
            return None
        if newest.succeeded:
            return NotJudged(Obstacle.METRIC_MISSING, sha=newest.sha, detail="what the binary's run reports")
        return NotJudged.from_failure(newest.failure, newest.sha)

    def entries_on_line(self, entries: Sequence[LogEntry]) -> list[LogEntry]:
        """Return the entries whose commits are on the line, ordered by commit and then by time of measurement."""
        on_line = [entry for entry in entries if entry.sha in self.position]
        return sorted(on_line, key=lambda entry: (self.position[entry.sha], entry.measured_at))

    def histories(
        self,
        store: Store,
        targets: Sequence[str] = (),
        binaries: Sequence[str] = (),
        only_series: str | None = None,
    ) -> list[BinaryHistory]:
        """Return the history of every logged binary, or only of these targets and binaries.

        `only_series` restricts the search to one folder of the store. It is an error if there is no log at all,
        or none for a target or binary that was asked for.
        """
        all_series = [only_series] if only_series else list(store.series())
        logs = [(series, binary) for series in all_series for binary in store.binaries(series)]
        searched = store.folder / all_series[0] if len(all_series) == 1 else store.folder
        if not logs:
            raise InputError(
                f"no size logs in {searched}; `footprint build-and-log` or `footprint log` starts one"
            )

        histories = []
        for series, binary in logs:
            if binaries and binary not in binaries:
                continue
            # A series' name starts with its target's, so most other targets' logs need not be read.
            if targets and not series.startswith(tuple(targets)):
                continue
            history = self.history(series, binary, store.log(series, binary).entries())
            if not targets or any(history.belongs_to(target) for target in targets):
                histories.append(history)

        for target in targets:
            # With `binaries`, a target may rightly have no history: it may lack those binaries.
            has_log = any(history.belongs_to(target) for history in histories)
            if not has_log and not (binaries and any(series.startswith(target) for series in all_series)):
                hint = did_you_mean(target, all_series)
                raise InputError(f"no log of the target {target!r} in {store.folder}{hint}")
        for binary in binaries:
            if not any(history.binary == binary for history in histories):
                hint = did_you_mean(binary, sorted({name for _, name in logs}))
                raise InputError(f"no log of the binary {binary!r} in {searched}{hint}")
        return histories

    def rows_up_to(self, history: BinaryHistory, revision: str) -> int:
        """Return how many of a history's rows lie at or before a revision.

        The revision is a commit of the repository, or a SHA (or a unique prefix of one) that only the log knows.
        For a commit off the line, the count ends where its branch left the line.
        """
        repository = self.repository
        if repository and (sha := repository.find(revision)):
            if sha not in self.position:
                sha = self._fork_point(sha, revision)
            return self._rows_up_to_commit(history, sha, repository.commits([sha])[sha].date)

        prefix = revision.lower()
        matches = [index for index, row in enumerate(history.rows) if row.sha.startswith(prefix)]
        matching_shas = {history.rows[index].sha for index in matches}
        if len(revision) >= _SHORTEST_SHA_PREFIX and len(matching_shas) == 1:
            return matches[-1] + 1
        if repository:
            repository.resolve(revision)  # raises an error that says why git has no such commit
        raise InputError(f"{revision!r} is not a commit in the log of {history.series}/{history.binary}")

    def count_commits_between(self, old: str, new: str) -> int | None:
        """Return how many commits come after `old`, up to and including `new`, or None unless both are on the line.

        The change in size from a row of `old` to a row of `new` may be due to any of them.
        """
        if old not in self.position or new not in self.position:
            return None
        return self.position[new] - self.position[old]

    def _rows_up_to_commit(self, history: BinaryHistory, sha: str, date: datetime) -> int:
        """Count up to the last row at or before a commit of the line. Rows of unknown commits go by their date."""
        limit = self.position[sha]
        count = 0
        for number, row in enumerate(history.rows, start=1):
            if row.sha in self.position:
                if self.position[row.sha] <= limit:
                    count = number
            elif row.date <= date:
                count = number
        return count

    def _fork_point(self, sha: str, revision: str) -> str:
        """Return the newest commit of the line that is an ancestor of `sha`, which the user called `revision`."""
        later = self.commits_after(sha)
        if len(later) == len(self.line):
            raise InputError(f"{revision!r} shares no history with the commits shown")
        return self.line[-len(later) - 1]


def _with_like_beside_like(rows: Sequence[LogEntry]) -> list[LogEntry]:
    ordered: list[LogEntry] = []
    for _, group in groupby(rows, key=lambda row: row.sha):
        of_commit = list(group)
        source = ordered[-1].source if ordered else of_commit[0].source
        if ordered and len(of_commit) > 1:
            of_commit[0] = _with_stack_like(ordered[-1], of_commit)
        ordered += [row for row in of_commit if row.source is source]
        ordered += [row for row in of_commit if row.source is not source]
    return ordered


def _with_stack_like(previous: LogEntry, of_commit: Sequence[LogEntry]) -> LogEntry:
    """Return a commit's first row, with a later one's stack depths if only those can be compared with `previous`.

    A `backfill` after the `[stack]` table has changed gives each commit a second row. Without this, the settings
    would alternate from row to row, and no two commits could be compared.
    """
    first = of_commit[0]
    for row in of_commit:
        if row.sizes == first.sizes and are_comparable(previous.stack, row.stack):
            return first if row is first else first.with_stack_of(row)
    return first


def _tip(repository: Repository | None, revision: str | None) -> str | None:
    if repository is None:
        if revision:
            raise InputError(f"{revision!r} needs a git repository; pass --repo")
        return None
    return repository.resolve(revision) if revision else repository.find("HEAD")


def _branch_name(repository: Repository, revision: str | None) -> str | None:
    """Return the branch that a revision may name. origin/main is the branch main too."""
    if revision in (None, "HEAD"):
        return repository.current_branch()
    return str(revision).removeprefix("origin/")
