"""`footprint tune` from start to end: search, confirm the answer with a clean build, and validate it.

The command line and the Python API call `tune`. Its result is shown by `render.views.tune` and drawn by
`render.charts.tune`.
"""

from footprint.builder.executors import Executor, open_executor
from footprint.config.selection import Selection
from footprint.measure.project import Project
from footprint.tuning.effects import KnobEffect, knob_effect
from footprint.tuning.options import TuneOptions
from footprint.tuning.plan import TunePlan, make_plan
from footprint.tuning.result import TuneResult
from footprint.tuning.search import SearchResult, search
from footprint.tuning.trial import Trial
from footprint.tuning.trial_builder import TrialBuilder
from footprint.tuning.validation import validate_answer

_MAX_CANDIDATES_TO_CONFIRM = 3


def tune(project: Project, selection: Selection, options: TuneOptions) -> TuneResult:
    """Search the knobs of the project's [tune] section for the smallest build that is within its limits."""
    plan = make_plan(project.settings, selection)
    with open_executor(project.repository.root, options.jobs, options.scheduler) as executor:
        return tune_with_plan(project, plan, executor=executor, options=options)


def tune_with_plan(
    project: Project, plan: TunePlan, *, executor: Executor, options: TuneOptions
) -> TuneResult:
    """Carry out a plan.

    The search's trials may use the compiler cache, lean builds and shared evaluations. So a candidate becomes
    the answer only if it is still within the limits when it is built and evaluated without any of these.
    """
    builder = TrialBuilder(project, plan, executor=executor, options=options)
    found = search(plan.space, plan.objective, builder)

    best = best_in_search = validation = None
    unconfirmed = []
    for candidate in _candidates_to_confirm(found):
        clean = builder.clean_build(candidate.variables, "confirming the answer")
        if found.objective.accepts(clean.trial):
            best, best_in_search = clean.trial, candidate
            if plan.validate:
                validation = validate_answer(clean, found.objective, builder)
            break
        unconfirmed.append(clean.trial)

    return TuneResult(
        plan=plan,
        search=found,
        best=best,
        best_in_search=best_in_search,
        unconfirmed=unconfirmed,
        validation=validation,
        effects=_knob_effects(plan, found, best, stopped_early=builder.stopped is not None),
        build_count=builder.build_count,
        stopped=builder.stopped,
    )


def _candidates_to_confirm(found: SearchResult) -> list[Trial]:
    """Return the best few candidates that differ in binary or evaluation, then the baseline as a last resort."""
    candidates = found.candidates
    distinct: dict[tuple[str | None, str | None], Trial] = {}
    for trial in candidates:
        distinct.setdefault((trial.digest, trial.score_key), trial)
    chosen = list(distinct.values())[:_MAX_CANDIDATES_TO_CONFIRM]
    if found.baseline in candidates and found.baseline not in chosen:
        chosen.append(found.baseline)
    return chosen


def _knob_effects(
    plan: TunePlan, found: SearchResult, best: Trial | None, *, stopped_early: bool
) -> list[KnobEffect]:
    """Return the effect of each knob that has more than one setting."""
    if not found.searched:
        return []
    knobs = [knob for knob in plan.space.knobs if len(knob.settings) > 1]
    return [knob_effect(knob, found, best, stopped_early=stopped_early) for knob in knobs]
