r"""Putting a binary's log in the order of the repository's commits.

The log is in the order in which commits were measured, and may hold commits of any branch. To see how a size
developed, `trend`, `bisect`, `nightly` and `review` need one sequence of commits. That sequence is the *line*: a
revision, its first parent, that commit's first parent and so on, as `git log --first-parent` lists them.

    A---B-------M---E    the line of E is A, B, M, E, at positions 0 to 3
         \     /
          C---D          C and D are off the line; their growth shows at the merge M

An *entry* of the log is one attempt to measure a commit, and a *row* is an entry that has sizes. `Timeline` takes
entries from the `store` and commits from `git`, and returns a `BinaryHistory` for each binary.
"""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from footprint.errors import InputError, did_you_mean
from footprint.git.repository import Repository
from footprint.measure.project import Project
from footprint.store.records import LogEntry, SeriesParts
from footprint.store.store import Store

_SHORTEST_SHA_PREFIX = 4  # as in git


@dataclass(frozen=True)
class BinaryHistory:
    """One binary's rows and failed builds, oldest commit first."""

    series: str
    binary: str
    rows: Sequence[LogEntry]
    # Commits that never built, each with the number of rows before it.
    failures: Sequence[tuple[int, LogEntry]]
    off_line_count: int  # how many rows are missing from `rows` because their commits are off the line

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
    """The first-parent history of a revision, by default HEAD.

    `line` has its SHAs, oldest first, and `position` has each SHA's index in `line`. With no repository or no
    commit both are empty, and logs are ordered by date.
    """

    def __init__(self, repository: Repository | None, revision: str | None = None) -> None:
        self.repository = repository
        self.line: Sequence[str] = _first_parent_line(repository, revision)
        self.position: Mapping[str, int] = {sha: index for index, sha in enumerate(self.line)}

    def history(self, series: str, binary: str, entries: Sequence[LogEntry]) -> BinaryHistory:
        """Return one binary's entries in the order of history.

        - Entries of commits on the line follow the line's order.
        - Entries of the repository's other commits, such as those of a side branch, are left out.
        - Entries of commits that the repository does not know, as in a shallow clone, are merged in by date.

        A failed build is listed only if its commit has no row, and only the commit's newest failure is.
        """
        not_on_line = {entry.sha for entry in entries} - self.position.keys()
        off_line: set[str] = set()
        if self.repository and self.line:
            off_line = self.repository.known(not_on_line)
        unknown_shas = not_on_line - off_line
        unknown = [entry for entry in entries if entry.sha in unknown_shas]
        unknown.sort(key=lambda entry: (entry.date, entry.measured_at))

        shas_with_rows = {entry.sha for entry in entries if entry.succeeded}
        rows: list[LogEntry] = []
        failures = {}
        for entry in heapq.merge(self.entries_on_line(entries), unknown, key=lambda entry: entry.date):
            if entry.succeeded:
                rows.append(entry)
            elif entry.sha not in shas_with_rows:
                failures[entry.sha] = (len(rows), entry)
        return BinaryHistory(
            series=series,
            binary=binary,
            rows=rows,
            failures=list(failures.values()),
            off_line_count=sum(entry.sha in off_line for entry in entries if entry.succeeded),
        )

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
            if not binaries and not any(history.belongs_to(target) for history in histories):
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
                sha = self._fork_point(repository, sha, revision)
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

    def _fork_point(self, repository: Repository, sha: str, revision: str) -> str:
        """Return the newest commit of the line that is an ancestor of `sha`, which the user called `revision`."""
        later = repository.first_parents(self.line[-1], after=sha) if self.line else []
        if len(later) == len(self.line):
            raise InputError(f"{revision!r} shares no history with the commits shown")
        return self.line[-len(later) - 1]


class CodeTimeline(Timeline):
    """A timeline that tells the developers' commits from those that only update footprint's log.

    The log is usually committed to the branch that it measures, so that `nightly` adds a commit to the line with
    every run. Such a *log commit* changes nothing outside the data folder and cannot change a size. It is not
    measured, counted or blamed for growth. Every other commit is a *code commit*.
    """

    def __init__(self, project: Project, revision: str | None = None) -> None:
        super().__init__(project.repository_if_any, revision)
        self._project = project

    def code_commits(self, start: int, stop: int | None = None) -> list[str]:
        """Return the code commits in `line[start:stop]`."""
        return [sha for sha in self.line[start:stop] if sha not in self._log_commits]

    def code_commits_between(self, old: str, new: str) -> list[str]:
        """Return the code commits after `old`, up to and including `new`; none unless both are on the line."""
        if old not in self.position or new not in self.position:
            return []
        return self.code_commits(self.position[old] + 1, self.position[new] + 1)

    def possible_causes(self, old: str, new: str) -> list[str]:
        """Return the commits that the change from a row of `old` to a row of a later commit `new` may be due to.

        These are the code commits after `old`, and `new` itself even if it is a log commit.
        """
        shas = self.code_commits_between(old, new)
        is_later = old in self.position and new in self.position and self.position[new] > self.position[old]
        if is_later and new in self._log_commits:
            shas.append(new)
        return shas

    def count_commits_between(self, old: str, new: str) -> int | None:
        """Like `Timeline.count_commits_between`, but do not count the log commits before `new`."""
        count = super().count_commits_between(old, new)
        if count is None or count <= 1:
            return count
        return len(self.possible_causes(old, new))

    @property
    def newest_code_position(self) -> int:
        """The position of the newest code commit, or 0 if there is none."""
        for sha in reversed(self.line):
            if sha not in self._log_commits:
                return self.position[sha]
        return 0

    @cached_property
    def _log_commits(self) -> set[str]:
        """The commits of the line that change something in the data folder, and nothing else."""
        settings = self._project.settings
        data_folder = settings.relative_path(settings.data_dir)
        if not (self.repository and self.line and data_folder):
            return set()
        candidates = self.repository.first_parents_changing(self.line[-1], data_folder)
        return {
            sha
            for sha, paths in self.repository.paths_changed_by(candidates).items()
            if paths and all(self._project.is_data(path) for path in paths)
        }


def _first_parent_line(repository: Repository | None, revision: str | None) -> list[str]:
    if repository is None:
        if revision:
            raise InputError(f"{revision!r} needs a git repository; pass --repo")
        return []
    if revision:
        return repository.first_parents(repository.resolve(revision))
    head = repository.find("HEAD")
    return repository.first_parents(head) if head else []
