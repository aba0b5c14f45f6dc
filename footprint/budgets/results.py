"""The result of `check`, with everything that can be worked out from it.

`budgets.check` returns a `CheckResult`. `render.views.check` and `render.junit` only pick from it and word it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from footprint.advice.finding import Finding
from footprint.binary.diff import Change, Diff
from footprint.binary.stack_diff import StackDiff
from footprint.budgets.footers import UsedUpFooter
from footprint.budgets.loosened import LoosenedBudget
from footprint.budgets.rules import BinaryFigures, BudgetResult, Rule, Verdict
from footprint.builder.diagnosis import Failure
from footprint.errors import Status
from footprint.judgement.not_judged import NotJudged, Obstacle
from footprint.judgement.outcome import Judgement, worst
from footprint.store.metrics import MEMORY_PREFIX, REGION_PREFIX
from footprint.store.records import LogName

_WORST_FIRST: tuple[Verdict, ...] = ("failed", "breach", "not_judged", "accepted", "removed", "new", "ok")
_NO_FAULT_OF_A_BUILD = (
    Obstacle.UNPAIRED,
    Obstacle.MAP_AND_IMAGE,
    Obstacle.UNBOUNDED,
    Obstacle.STACK_SETTINGS,
)


@dataclass(frozen=True)
class RegionFill:
    """How full one region of the branch's binary is."""

    name: str
    share: float  # of the region's length; 1.0 is full
    growth: int | None  # None if the base does not have the region


@dataclass(frozen=True)
class RemainingChanges:
    """The symbol changes in one region that are left after the largest have been listed."""

    region: str | None
    changes: Sequence[Change]

    @property
    def delta(self) -> int:
        """The bytes by which these symbols grew together."""
        return sum(change.delta for change in self.changes)


@dataclass(frozen=True)
class CheckedBinary:
    """One binary, compared with its base and judged against its budgets."""

    target: str
    series: str
    binary: str
    budget_results: Sequence[BudgetResult]  # at least one
    old: BinaryFigures | None = None  # None if there is no base
    new: BinaryFigures | None = None  # None if the branch removed the binary or cannot link it
    diff: Diff | None = None  # by symbol; None unless both versions have a snapshot
    failure: Failure | None = None  # of the branch's build or run
    build_log: Path | None = None
    renamed_from: LogName | None = None
    renamed_regions: Mapping[str, str] = field(default_factory=dict)  # the new name, by the old one
    loosened: Sequence[LoosenedBudget] = ()
    stale_settings: Sequence[str] = ()  # what is wrong with each stack setting that matches nothing
    advice: Sequence[Finding] = ()  # for one that is over a budget or does not fit

    @property
    def stack_changes(self) -> StackDiff | None:
        """What changed in the stack, or None if nothing is known to have."""
        stack = self.diff.stack if self.diff else None
        return stack if stack and stack.has_changes else None

    @property
    def not_judged(self) -> list[NotJudged]:
        """Why some or all of the binary's growth is unknown, each reason once."""
        reasons: list[NotJudged] = []
        for result in self.budget_results:
            if result.not_judged and result.not_judged not in reasons:
                reasons.append(result.not_judged)
        return reasons

    @property
    def verdict(self) -> Verdict:
        """The worst of the binary's verdicts."""
        return min((result.verdict for result in self.budget_results), key=_WORST_FIRST.index)

    @property
    def is_unchanged(self) -> bool:
        """Whether the binary passed, and every metric that both versions have is equal.

        Ticks are left out, because they vary between runs. A changed frame counts too, and so does anything that is
        wrong with the stack.
        """
        if self.old is None or self.new is None or self.verdict != "ok":
            return False
        if self.renamed_from or self.renamed_regions:
            return False
        if self.stack_changes or self.stale_settings or self.new.overflowing_stacks:
            return False
        before = self.old.metrics
        return all(
            before.get(name, value) == value for name, value in self.new.metrics.items() if name != "ticks"
        )

    @property
    def total(self) -> int | None:
        """The binary's total size in the branch, or at the base if the branch removed it."""
        figures = self.old if self.verdict == "removed" else self.new
        return figures.metrics.get("total") if figures else None

    def delta(self, metric: str) -> int | None:
        """Return a metric's growth since the base, or None unless both versions have that metric."""
        if self.old and self.new and metric in self.old.metrics and metric in self.new.metrics:
            return self.new.metrics[metric] - self.old.metrics[metric]
        return None

    @property
    def region_fills(self) -> list[RegionFill]:
        """How full the branch's regions and memories are. Those that are empty or of unknown length are left out."""
        if self.new is None:
            return []
        before = self.old.metrics if self.old else {}
        fills = []
        for region in self.new.regions:
            if region.length and region.used:
                old_value = before.get(REGION_PREFIX + region.name)
                growth = None
                if old_value is not None and region.occupied:  # a nested region's bytes count in another
                    growth = region.value_for_growth - old_value
                fills.append(RegionFill(region.name, region.value_for_max / region.length, growth))
        for memory in self.new.memories:
            if memory.length and memory.used:
                growth = self.delta(MEMORY_PREFIX + memory.name)
                fills.append(RegionFill(memory.name, memory.used / memory.length, growth))
        return fills

    @property
    def resized_symbols(self) -> list[Change]:
        """The symbols that grew or shrank, the largest change first."""
        if self.diff is None:
            return []
        return [change for change in self.diff.changes if change.delta]

    def remaining_changes(self, listed: int) -> list[RemainingChanges]:
        """Return what follows the first `listed` of `resized_symbols`, grouped by region."""
        by_region: dict[str | None, list[Change]] = {}
        for change in self.resized_symbols[listed:]:
            by_region.setdefault(change.region, []).append(change)
        return [RemainingChanges(region, changes) for region, changes in by_region.items()]


@dataclass(frozen=True)
class CheckResult:
    """What `check` compared, and the verdicts on every binary."""

    base: str | None  # the merge base's SHA; None with --base-file
    head: str | None  # None only with --base-file, if there is no repository or no commit
    uncommitted: bool  # the working tree has changes
    accepted: str | None  # what the branch's `Binary-Size:` footers say
    binaries: Sequence[CheckedBinary] = field(default_factory=list)
    used_up_footers: Sequence[UsedUpFooter] = ()
    file: Path | None = None  # the binary that was checked in place of the working tree
    base_file: Path | None = None

    @property
    def budget_results(self) -> list[BudgetResult]:
        """The results of all binaries together."""
        return [result for binary in self.binaries for result in binary.budget_results]

    def count(self, verdict: Verdict) -> int:
        """Return the number of budget results with this verdict."""
        return sum(result.verdict == verdict for result in self.budget_results)

    @property
    def passed(self) -> bool:
        """Whether the branch may merge. `judgement` says whether that rests on a comparison."""
        return self.status is Status.OK

    @property
    def judgement(self) -> Judgement:
        """The worst outcome of any budget."""
        return worst(result.judgement for result in self.budget_results)

    @property
    def status(self) -> Status:
        """The exit status. A base that could not be measured counts as a failed build: another run may do better."""
        unjudged = [result.not_judged for result in self.budget_results if result.verdict == "not_judged"]
        if any(binary.failure for binary in self.binaries):
            return Status.BUILD_FAILED
        if any(reason and reason.obstacle not in _NO_FAULT_OF_A_BUILD for reason in unjudged):
            return Status.BUILD_FAILED
        if unjudged or self.count("breach") or self.count("failed"):
            return Status.FLAGGED
        return Status.OK

    @property
    def unjudged_binaries(self) -> list[CheckedBinary]:
        """The binaries whose growth is wholly or partly unknown, the worst verdict first."""
        return [binary for binary in self.changed_binaries if binary.not_judged]

    @property
    def loosened_count(self) -> int:
        """How many limits the branch loosens or drops, over all binaries."""
        return sum(len(binary.loosened) for binary in self.binaries)

    @property
    def breached_rules(self) -> set[Rule]:
        """The kinds of limit that some binary is over. A lost bound is over none in particular."""
        breaches = [result for result in self.budget_results if result.verdict == "breach"]
        return {result.rule for result in breaches if result.rule and result.new is not None}

    @property
    def overflow_count(self) -> int:
        """How many of the breaches are stacks that no longer hold their depth."""
        return sum(
            result.verdict == "breach" and result.rule == "stack_size" for result in self.budget_results
        )

    @property
    def failed_binaries(self) -> list[CheckedBinary]:
        """The binaries that did not build or run, or that lost a metric which has a budget."""
        return [binary for binary in self.binaries if binary.verdict == "failed"]

    @property
    def changed_binaries(self) -> list[CheckedBinary]:
        """The binaries that are not unchanged, the worst verdict first."""
        changed = [binary for binary in self.binaries if not binary.is_unchanged]
        return sorted(changed, key=lambda binary: _WORST_FIRST.index(binary.verdict))

    @property
    def unchanged_binaries(self) -> list[CheckedBinary]:
        """The binaries that passed with the same sizes as at the base."""
        return [binary for binary in self.binaries if binary.is_unchanged]

    @property
    def is_own_base(self) -> bool:
        """Whether a commit was only compared with itself, as happens on the default branch."""
        if not self.base or self.base != self.head or self.uncommitted:
            return False
        return all(binary.is_unchanged for binary in self.binaries)
