"""`tune` from start to end: search, confirm the answer, validate it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from footprint.builder.executors import Executor, open_executor
from footprint.config.selection import Selection
from footprint.measure.project import Project
from footprint.tuning.attempt import Attempt
from footprint.tuning.builds import Builds, Stop, TuneOptions
from footprint.tuning.effects import Effect, effect_of
from footprint.tuning.judge import Breach, Judge
from footprint.tuning.plan import Plan, plan_of
from footprint.tuning.search import SearchResult, search
from footprint.tuning.trial import Fault, Trial

_MOST_CONFIRMATIONS = 3


@dataclass(frozen=True)
class Validation:
    numbers: Mapping[str, float]
    reference_numbers: Mapping[str, float]
    breaches: Sequence[Breach] = ()
    unchecked: Sequence[str] = ()  # limits on what `evaluate` prints and `validate` does not
    fault: Fault | None = None
    log: str | None = None

    @property
    def passed(self) -> bool:
        return not self.fault and not self.breaches


@dataclass(frozen=True)
class TuneResult:
    plan: Plan
    findings: SearchResult
    best: Trial | None  # as its clean build measured it
    as_searched: Trial | None  # the same configuration, as the search measured it
    refuted: Sequence[Trial]  # clean builds of better candidates that did not hold
    validation: Validation | None
    effects: Sequence[Effect]
    build_count: int
    stopped: Stop | None

    @property
    def judge(self) -> Judge:
        return self.findings.judge

    @property
    def trials(self) -> list[Trial]:
        """The search's, and the reference."""
        trials, reference = list(self.findings.trials), self.judge.reference
        return [reference, *trials] if reference and reference not in trials else trials

    @property
    def separate_reference(self) -> Trial | None:
        """The reference, unless it is the baseline."""
        reference = self.judge.reference
        return reference if reference and reference.config != self.findings.baseline.config else None

    @property
    def taken_as_unread(self) -> list[str]:
        """The variables in which trials differ that shared one evaluation."""
        first: dict[str, Trial] = {}
        names: set[str] = set()
        for trial in self.trials:
            if trial.score_key:
                other = first.setdefault(trial.score_key, trial)
                names.update(name for name, _ in set(trial.config) ^ set(other.config))
        return sorted(names)

    @property
    def limits_are_out_of_reach(self) -> bool:
        """Some configurations work, but none is good enough."""
        findings = self.findings
        return (
            findings.searched and not findings.candidates and not all(each.fault for each in findings.trials)
        )

    @property
    def saved(self) -> int | None:
        before = self.judge.size(self.findings.baseline)
        after = self.judge.size(self.best) if self.best else None
        return None if before is None or after is None else before - after


def tune(project: Project, selection: Selection, options: TuneOptions) -> TuneResult:
    plan = plan_of(project.settings, selection)
    with open_executor(project.repository.root, options.jobs, options.scheduler) as executor:
        return tune_with_plan(project, plan, executor, options)


def tune_with_plan(project: Project, plan: Plan, executor: Executor, effort: TuneOptions) -> TuneResult:
    builds = Builds(project, plan, executor, effort)
    findings = search(plan.space, plan.judge, builds)
    best = as_searched = validation = None
    refuted = []
    for candidate in _to_confirm(findings):
        clean = builds.clean_build(candidate.config, "confirming the answer")
        if findings.judge.accepts(clean.trial):
            best, as_searched = clean.trial, candidate
            validation = _validated(clean, findings.judge, builds) if plan.validate else None
            break
        refuted.append(clean.trial)
    knobs = plan.space.knobs if findings.searched else ()
    effects = [
        effect_of(knob, findings, best, bool(builds.stopped)) for knob in knobs if len(knob.settings) > 1
    ]
    return TuneResult(
        plan, findings, best, as_searched, refuted, validation, effects, builds.build_count, builds.stopped
    )


def _to_confirm(findings: SearchResult) -> list[Trial]:
    """The best few distinct binaries, and the baseline as the last resort."""
    distinct: dict[object, Trial] = {}
    for trial in findings.candidates:
        distinct.setdefault((trial.digest, trial.score_key), trial)
    chosen = list(distinct.values())[:_MOST_CONFIRMATIONS]
    if findings.baseline in findings.candidates and findings.baseline not in chosen:
        chosen.append(findings.baseline)
    return chosen


def _validated(answer: Attempt, judge: Judge, builds: Builds) -> Validation:
    """The same limits on held-out data, with loss measured from the reference on that data too."""
    assert answer.held_out and judge.reference
    numbers = answer.held_out.numbers
    if answer.held_out.fault:
        return Validation({}, {}, fault=answer.held_out.fault, log=answer.trial.log)
    reference_numbers: Mapping[str, float] = {}
    if any(name in numbers for name in judge.losses):
        reference = answer
        if judge.reference.config != answer.trial.config:
            reference = builds.clean_build(judge.reference.config, "validating the reference")
        if fault := reference.trial.fault or (reference.held_out and reference.held_out.fault):
            fault = replace(fault, message=f"for the reference: {fault.message}")
            return Validation(numbers, {}, fault=fault, log=reference.trial.log)
        reference_numbers = reference.held_out.numbers if reference.held_out else {}
    limits = {
        name: limit
        for name, limit in judge.limits.items()
        if name in numbers and (limit.max_loss is None or name in reference_numbers)
    }
    held_out = replace(judge, limits=limits, reference=replace(judge.reference, numbers=reference_numbers))
    unchecked = [name for name in judge.limits if name in answer.trial.numbers and name not in limits]
    breaches = held_out.breaches(replace(answer.trial, numbers=numbers))
    return Validation(numbers, reference_numbers, breaches, unchecked)
