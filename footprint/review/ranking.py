"""A release's changes to one binary: the ranked steps, and sums that leave no byte out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from footprint.budgets.merge_base import accepted_reason
from footprint.budgets.rules import BudgetResult
from footprint.git.repository import Commit
from footprint.git.web_links import WebLinks
from footprint.history.timeline import CodeTimeline
from footprint.history.trend import Trend
from footprint.review.headroom import BinaryBudgets, MetricSummary
from footprint.store import metrics
from footprint.store.records import LogEntry


@dataclass(frozen=True)
class RankedStep:
    """The change from one row to the next."""

    index: int
    previous: LogEntry
    row: LogEntry
    deltas: Mapping[str, int]
    cause: metrics.Cause
    commit_count: int | None  # more than 1 where the log skipped commits; None where git does not know
    commits: Sequence[Commit]  # of the first-parent line, oldest first; else the row's own, if git knows it
    accepted: str | None
    excesses: Sequence[BudgetResult]  # over a max_growth
    link: str | None

    @property
    def is_range(self) -> bool:
        return self.previous.sha != self.row.sha and self.commit_count != 1

    @property
    def largest(self) -> tuple[str, int]:
        """The metric that changed most, other than time, and its change."""
        sized = (each for each in self.deltas.items() if each[0] != "ticks")
        return max(sized, key=lambda each: abs(each[1]), default=("total", 0))


@dataclass(frozen=True)
class ChangeBreakdown:
    """The parts of one metric's change over the release."""

    code: int
    environment: int
    small: int
    unmeasured: int  # across rows that lack the metric
    total: int


class Authorship:
    """Who made the commits from the oldest of `shas` on, and what they gave as the reason for growth."""

    def __init__(self, timeline: CodeTimeline, forge: WebLinks | None, shas: Collection[str]) -> None:
        self.timeline, self._forge = timeline, forge
        oldest = min((timeline.position[sha] for sha in shas if sha in timeline.position), default=None)
        line = timeline.line[oldest:] if oldest is not None else []
        self.commits = timeline.repository.commits(line) if timeline.repository else {}
        self._footers = self._footers_along(line)

    def accepted(self, shas: Sequence[str]) -> str | None:
        return accepted_reason(commit for sha in shas for commit in self._footers.get(sha, ()))

    def link(self, old: str, new: str) -> str | None:
        if self._forge is None or new not in self.commits:
            return None
        return self._forge.link(new, old if len(self.timeline.causes(old, new)) > 1 else None)

    def _footers_along(self, line: Sequence[str]) -> dict[str, list[Commit]]:
        """The commits with a footer, by the commit of the line that brought each in: itself, or a merge."""
        repository = self.timeline.repository
        if repository is None or len(line) < 2:
            return {}
        with_footer = repository.commits_mentioning("^Binary-Size:", base=line[0], head=line[-1])
        parents = repository.parents_between(line[0], line[-1]) if with_footer else {}
        footers: dict[str, list[Commit]] = {}
        for sha in line:
            waiting = [sha]
            while waiting:
                if (each := waiting.pop()) in parents:
                    waiting += parents.pop(each)
                    if each in with_footer:
                        footers.setdefault(sha, []).insert(0, with_footer[each])
        return footers


def rank(
    trend: Trend,
    start: int,
    measures: Sequence[MetricSummary],
    budgeted: BinaryBudgets,
    authorship: Authorship,
) -> tuple[list[RankedStep], dict[str, ChangeBreakdown]]:
    """Every step after the row `start`, and every change of environment or beyond a budget, largest first."""
    rows = trend.history.rows
    steps = {step.index for step in trend.steps}
    names = [measure.metric for measure in measures]
    sums = {part: dict.fromkeys(names, 0) for part in ("code", "environment", "small")}
    ranked = []
    for index in range(start + 1, len(rows)):
        old, new = rows[index - 1], rows[index]
        changes = metrics.changes(old, new)
        if not (deltas := {name: changes[name] for name in names if name in changes}):
            continue
        cause, shas = metrics.cause(old, new), authorship.timeline.causes(old.sha, new.sha)
        accepted = authorship.accepted(shas)
        # A limit on growth is for one branch, so a range of commits cannot be said to have broken it.
        excesses = budgeted.excesses(old, new, accepted) if len(shas) == 1 and cause == "code" else []
        is_listed = index in steps or excesses or (cause == "environment" and deltas.keys() != {"ticks"})
        for name, delta in deltas.items():
            sums[cause if is_listed else "small"][name] += delta
        if is_listed:
            count = authorship.timeline.commits_between(old.sha, new.sha)
            commits = [authorship.commits[sha] for sha in shas or [new.sha] if sha in authorship.commits]
            link = authorship.link(old.sha, new.sha)
            ranked.append(
                RankedStep(index, old, new, deltas, cause, count, commits, accepted, excesses, link)
            )
    ranked.sort(key=lambda each: (-abs(each.largest[1]), -abs(each.deltas.get("ticks", 0)), each.index))
    accounts = {}
    for measure in measures:
        code, environment, small = (part[measure.metric] for part in sums.values())
        unmeasured = measure.delta - code - environment - small
        accounts[measure.metric] = ChangeBreakdown(code, environment, small, unmeasured, measure.delta)
    return ranked, accounts
