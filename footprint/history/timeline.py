"""A binary's log in the order of its repository's history."""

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


@dataclass(frozen=True)
class BinaryHistory:
    series: str
    binary: str
    rows: Sequence[LogEntry]
    failures: Sequence[tuple[int, LogEntry]]  # commits that never built, each after this many rows
    left_out: int  # rows of commits that are off the line

    @property
    def parts(self) -> SeriesParts | None:
        entries = (*reversed(self.rows), *(entry for _, entry in self.failures))
        return next((entry.record.series for entry in entries if entry.record), None)

    def is_of(self, target: str) -> bool:
        """Logs that TFLM's script wrote have no records, so only their folder's name can tell."""
        if target == self.series or (parts := self.parts) is None:
            return f"{self.series}_".startswith(f"{target}_")
        return parts.target == target

    def dates(self) -> list[datetime]:
        """Dates to draw the rows at. A commit that was measured late is not drawn after its successors."""
        dates = [row.date for row in self.rows]
        for index in reversed(range(len(dates) - 1)):
            dates[index] = min(dates[index], dates[index + 1])
        return dates


class Timeline:
    """The first-parent line of a revision. With no repository, or no commit, it is empty."""

    def __init__(self, repository: Repository | None, revision: str | None = None) -> None:
        if repository is None and revision:
            raise InputError(f"{revision!r} needs a git repository; give --repo")
        self.repository = repository
        tip = repository and (repository.resolve(revision) if revision else repository.find("HEAD"))
        self.line: Sequence[str] = repository.first_parents(tip) if repository and tip else []
        self.position: Mapping[str, int] = {sha: index for index, sha in enumerate(self.line)}

    def history(self, series: str, binary: str, entries: Sequence[LogEntry]) -> BinaryHistory:
        others = {entry.sha for entry in entries} - self.position.keys()
        off_line = self.repository.known(others) if self.repository and self.line else set()
        on_line = [entry for entry in entries if entry.sha in self.position]
        on_line.sort(key=lambda entry: (self.position[entry.sha], entry.measured_at))
        unknown = [entry for entry in entries if entry.sha in others and entry.sha not in off_line]
        unknown.sort(key=lambda entry: (entry.date, entry.measured_at))
        built = {entry.sha for entry in entries if entry.succeeded}
        rows: list[LogEntry] = []
        failures = {}
        for entry in heapq.merge(on_line, unknown, key=lambda entry: entry.date):
            if entry.succeeded:
                rows.append(entry)
            elif entry.sha not in built:
                failures[entry.sha] = (len(rows), entry)
        left_out = sum(entry.sha in off_line for entry in entries if entry.succeeded)
        return BinaryHistory(series, binary, rows, list(failures.values()), left_out)

    def histories(
        self,
        store: Store,
        targets: Sequence[str] = (),
        binaries: Sequence[str] = (),
        only_series: str | None = None,
    ) -> list[BinaryHistory]:
        series = [only_series] if only_series else store.series()
        names = [(each, binary) for each in series for binary in store.binaries(each)]
        histories = []
        for each, binary in names:
            if (not binaries or binary in binaries) and (not targets or each.startswith(tuple(targets))):
                history = self.history(each, binary, store.log(each, binary).entries())
                if not targets or any(map(history.is_of, targets)):
                    histories.append(history)
        where = store.folder / series[0] if len(series) == 1 else store.folder
        if not names:
            raise InputError(
                f"no size logs in {where}; `footprint build-and-log` or `footprint log` starts one"
            )
        for target in targets:
            if not any(history.is_of(target) for history in histories) and not binaries:
                raise InputError(
                    f"no log of the target {target!r} in {store.folder}{did_you_mean(target, list(series))}"
                )
        for binary in binaries:
            if not any(history.binary == binary for history in histories):
                known = sorted({name for _, name in names})
                raise InputError(f"no log of the binary {binary!r} in {where}{did_you_mean(binary, known)}")
        return histories

    def rows_up_to(self, history: BinaryHistory, revision: str) -> int:
        """How many rows lie at or before a revision: a commit of the repository, or a SHA that only the log knows."""
        repository = self.repository
        if repository and (sha := repository.find(revision)):
            if sha not in self.position:
                sha = self._fork_point(repository, sha, revision)
            date = repository.commits([sha])[sha].date
            limit = self.position[sha]
            before = [
                self.position[row.sha] <= limit if row.sha in self.position else row.date <= date
                for row in history.rows
            ]
            return max((index + 1 for index, is_before in enumerate(before) if is_before), default=0)
        found = [index for index, row in enumerate(history.rows) if row.sha.startswith(revision.lower())]
        if len(revision) >= 4 and len({history.rows[index].sha for index in found}) == 1:
            return found[-1] + 1
        if repository:
            repository.resolve(revision)
        raise InputError(f"{revision!r} is not a commit in the log of {history.series}/{history.binary}")

    def commits_between(self, old: str, new: str) -> int | None:
        """How many commits the change from one row to another may be due to, where the repository knows both."""
        return (
            self.position[new] - self.position[old] if old in self.position and new in self.position else None
        )

    def _fork_point(self, repository: Repository, sha: str, revision: str) -> str:
        later = repository.first_parents(self.line[-1], after=sha) if self.line else []
        if len(later) == len(self.line):
            raise InputError(f"{revision!r} shares no history with the commits shown")
        return self.line[-len(later) - 1]


class CodeTimeline(Timeline):
    def __init__(self, project: Project, revision: str | None = None) -> None:
        super().__init__(project.repository_if_any, revision)
        self._project = project

    def code_commits(self, start: int, stop: int | None = None) -> list[str]:
        """Those of a stretch of the line that change more than the log."""
        return [sha for sha in self.line[start:stop] if sha not in self._log_commits]

    def code_after(self, old: str, new: str) -> list[str]:
        if old not in self.position or new not in self.position:
            return []
        return self.code_commits(self.position[old] + 1, self.position[new] + 1)

    def causes(self, old: str, new: str) -> list[str]:
        """The commits that the change from one row to the next may be due to. The row's own is always one."""
        shas = self.code_after(old, new)
        is_later = self.position.get(new, -1) > self.position.get(old, len(self.line))
        return [*shas, new] if is_later and new in self._log_commits else shas

    def commits_between(self, old: str, new: str) -> int | None:
        count = super().commits_between(old, new)
        return len(self.causes(old, new)) if count and count > 1 else count

    @property
    def newest_code(self) -> int:
        """The position of the newest commit that changes more than the log."""
        return next((self.position[sha] for sha in reversed(self.line) if sha not in self._log_commits), 0)

    @cached_property
    def _log_commits(self) -> set[str]:
        settings = self._project.settings
        folder = settings.inside(settings.data_dir)
        if not (self.repository and self.line and folder):
            return set()
        changed = self.repository.paths_changed_by(
            self.repository.first_parents_changing(self.line[-1], folder)
        )
        return {sha for sha, paths in changed.items() if paths and all(map(self._project.is_data, paths))}
