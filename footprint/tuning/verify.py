"""`advise --verify`: building with each finding's flags, and then with all that helped.

The builds are trials as `tune` makes them, with each finding as a knob. So they are run, evaluated and saved in the
same way, and either command resumes from the other's.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from footprint.advice.advise import Advice
from footprint.advice.finding import Finding
from footprint.advice.verification import BuildFault, FixOutcome, MissedLimit, TriedFix, Verification
from footprint.builder.executors import Executor
from footprint.builder.flags.request import ToolchainFlags
from footprint.config.target import Target
from footprint.errors import BuildError
from footprint.measure.project import Project
from footprint.store.metrics import REGION_PREFIX
from footprint.tuning.objective import Objective
from footprint.tuning.options import TuneOptions
from footprint.tuning.plan import TunePlan
from footprint.tuning.space import NO_VARIABLES, Knob, SearchSpace, Variables, sorted_variables
from footprint.tuning.trial import Trial
from footprint.tuning.trial_builder import TrialBuilder

_TESTS = ("run", "evaluate")


def knobs_for(findings: Sequence[Finding], toolchain: str) -> dict[int, Knob]:
    """Return a knob for each finding that has flags, by the finding's index. It is named after the rule."""
    knobs, seen = {}, Counter[str]()
    for index, finding in enumerate(findings):
        change = finding.flags
        if change and (change.compile or change.compile_cpp or change.link or change.remove):
            seen[finding.rule] += 1
            name = finding.rule if seen[finding.rule] == 1 else f"{finding.rule}-{seen[finding.rule]}"
            knobs[index] = Knob.from_flags(name, ToolchainFlags(change, toolchain))
    return knobs


def verify(
    project: Project, target: Target, advice: Advice, *, toolchain: str, executor: Executor
) -> Verification:
    """Try the findings on a target's one binary."""
    knobs = knobs_for(advice.findings, toolchain)
    if not knobs:
        return Verification()
    plan = _plan(project, target, list(knobs.values()))
    builder = TrialBuilder(project, plan, executor=executor, options=TuneOptions())
    (baseline,) = builder.measure([NO_VARIABLES], "without any fix")
    if baseline.failure and not baseline.sizes:
        raise BuildError(f"{target.series}/{plan.binary}: a second build failed: {baseline.failure.message}")
    objective = replace(plan.objective, reference=baseline)

    def try_each(sets: Sequence[Sequence[int]], stage: str) -> list[TriedFix]:
        configurations = [_turning_on([knobs[index] for index in indexes]) for indexes in sets]
        return [_judge(trial, baseline, objective) for trial in builder.measure(configurations, stage)]

    tried = dict(zip(knobs, try_each([[index] for index in knobs], "each fix alone"), strict=True))
    helpful = sorted(
        (index for index in tried if tried[index].outcome is FixOutcome.SAVES),
        key=lambda index: -tried[index].total,
    )
    chosen, best, clashes = helpful, None, {}
    if helpful:
        (best,) = try_each([helpful], "all that helped")
        if best.total < tried[helpful[0]].total:  # they clash, so add one at a time
            chosen, best = helpful[:1], tried[helpful[0]]
            for index in helpful[1:]:
                (together,) = try_each([[*chosen, index]], "finding those that work together")
                if together.total >= best.total:
                    chosen, best = [*chosen, index], together
                else:
                    clashes[index] = together

    failing = _fault(baseline) if baseline.failure and baseline.failure.stage in _TESTS else None
    configured = [name for name, command in zip(_TESTS, (target.run, plan.evaluate), strict=True) if command]
    return Verification(
        tried,
        combined=best.measured if best else None,
        in_combined=sorted(chosen),
        clashes=clashes,
        tests=configured[: configured.index(failing.stage)] if failing else configured,
        failing_test=failing,
    )


def _plan(project: Project, target: Target, knobs: Sequence[Knob]) -> TunePlan:
    """[tune]'s `evaluate` and `limits` apply, unless that section is about another binary."""
    plan = TunePlan(target, SearchSpace(tuple(knobs)), Objective("total", {}), evaluate=None, validate=None)
    section = project.settings.file.tune
    if section and section.target in (None, target.name) and section.binary in (None, plan.binary):
        return replace(plan, objective=Objective("total", section.limits), evaluate=section.evaluate)
    return plan


def _turning_on(knobs: Sequence[Knob]) -> Variables:
    return sorted_variables(dict(variable for knob in knobs for variable in knob.values[-1]))


def _fault(trial: Trial) -> BuildFault | None:
    failure = trial.failure
    return BuildFault(failure.stage, failure.message, tail=failure.tail, log=trial.log) if failure else None


def _judge(trial: Trial, baseline: Trial, objective: Objective) -> TriedFix:
    """Compare a trial with the baseline. A fix is blamed only for what was not wrong before."""
    if failure := trial.failure:
        if failure.stage == "flags":
            return TriedFix(FixOutcome.NOT_APPLIED, fault=_fault(trial))
        failed_before = (
            failure.stage in _TESTS and baseline.failure and baseline.failure.stage == failure.stage
        )
        overflowed_before = trial.essentials is not None and 0 < trial.overflow <= baseline.overflow
        if not (failed_before or overflowed_before):
            return TriedFix(FixOutcome.DROPPED, fault=_fault(trial))
    broken_before = {broken.bound for broken in objective.broken_limits(baseline) if broken.value is not None}
    broken_now = [
        MissedLimit(broken.bound.metric, broken.value, broken.bound.value)
        for broken in objective.broken_limits(trial)
        if broken.bound not in broken_before
        and (broken.value is not None or objective.value(baseline, broken.bound.metric) is not None)
    ]
    if broken_now:
        return TriedFix(FixOutcome.DROPPED, missed_limits=broken_now)
    saved = {
        name.removeprefix(REGION_PREFIX): baseline.sizes.get(name, 0) - trial.sizes.get(name, 0)
        for name in {**baseline.sizes, **trial.sizes}
        if name.startswith(REGION_PREFIX)
    }
    measured = {region: size for region, size in saved.items() if size}
    return TriedFix(FixOutcome.SAVES if sum(measured.values()) > 0 else FixOutcome.NO_SAVING, measured)
