"""The result of `tune` as lines and tables, for a terminal and for Markdown.

From top to bottom: where the search started, each knob's effect, the failures, the baseline beside the answer,
and the variables to paste.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import tomlkit

from footprint.advice.fixes import word_flags
from footprint.config.writer import inline_table
from footprint.render.document import (
    Block,
    Cell,
    Code,
    FormattedNumber,
    Heading,
    Line,
    StyledText,
    Table,
    Verbatim,
    plural,
)
from footprint.render.views.tune.phrases import (
    arguments_text,
    broken_limits_text,
    failure_text,
    number_text,
    variables_text,
)
from footprint.tuning.effects import KnobOutcome
from footprint.tuning.objective import MetricBound
from footprint.tuning.result import ScaleSweep, TuneResult
from footprint.tuning.space import build_variables
from footprint.tuning.suggest import Suggestion
from footprint.tuning.trial import Trial
from footprint.tuning.validation import Validation

_MAX_CAUSES_SHOWN = 5
_OUTCOME_CELLS = {
    KnobOutcome.KEPT: StyledText("kept", "good"),
    KnobOutcome.SKIPPED: StyledText("skipped", "warn"),
    KnobOutcome.NOT_COMBINED: StyledText("not combined", "dim"),
    KnobOutcome.BREAKS_A_LIMIT: StyledText("breaks a limit", "warn"),
    KnobOutcome.NO_SAVING: StyledText("no saving", "dim"),
    KnobOutcome.NO_EFFECT: StyledText("no effect", "dim"),
    KnobOutcome.FAILS: StyledText("fails", "bad"),
    KnobOutcome.NOT_TRIED: StyledText("not tried", "dim"),
}


def suggestion_blocks(suggestion: Suggestion) -> list[Block]:
    """Return the output of `tune --suggest`."""
    return [Line(f"Added to {suggestion.path}:"), Verbatim(suggestion.text), Line("Next: `footprint tune`.")]


def tune_blocks(result: TuneResult, chart: Path | None) -> Iterator[Block]:
    """Yield the whole report of a search."""
    plan = result.plan
    counts = f"{plural(len(result.trials), 'configuration')}, {plural(result.build_count, 'build')}"
    yield Heading(f"{plan.target.series}/{plan.binary}: {counts}")
    yield from _opening_notes(result)
    if result.effects:
        yield Heading("Each knob alone, from the baseline")
        yield _effects_table(result)
    if unread := result.variables_assumed_unread:
        yield Line(
            f"Identical binaries that differ in {', '.join(unread)} shared an evaluation. "
            "If `evaluate` reads one of these, add {vars} to it.",
            "dim",
        )
    yield from _failures([trial for trial in result.trials if trial.failure])
    if result.search.searched:
        yield Heading("Result")
        yield _comparison_table(result)
        yield from _answer(result)
    if chart:
        yield Line(f"Chart: {chart}", "dim")


def _opening_notes(result: TuneResult) -> Iterator[Block]:
    objective, baseline = result.objective, result.baseline
    if not result.plan.evaluate:
        aim = "only size and its limits count" if objective.limits else "this minimises size alone"
        yield Line(f"There is no `evaluate`, so {aim}: test the answer before you use it.", "warn")
    if sweep := result.scale_sweep:
        yield _scale_line(sweep)
    if baseline.failure:
        yield Line(f"The baseline fails: {failure_text(baseline.failure)}", "bad")
        if baseline.failure.tail and not result.search.searched:
            yield Verbatim(baseline.failure.tail)
    elif broken_limits := objective.broken_limits(baseline):
        yield Line(f"The baseline itself breaks the limits: {broken_limits_text(broken_limits)}.", "bad")
    if result.stopped:
        yield Line(f"--{result.stopped} stopped the search; run it again to go on from here.", "warn")


def _scale_line(sweep: ScaleSweep) -> Line:
    if sweep.is_range:
        values = f"from {sweep.built_values[0]} to {sweep.built_values[-1]}"
    else:
        values = "at " + ", ".join(str(value) for value in sweep.built_values)
    if sweep.untried_count:
        values += f" ({plural(sweep.untried_count, 'value')} not tried)"
    return Line(f"{sweep.name} builds {values}; the baseline takes {sweep.baseline_value}.")


def _effects_table(result: TuneResult) -> Table:
    metrics = list(result.objective.limits)
    rows: list[list[Cell]] = []
    for effect in result.effects:
        changes = [
            FormattedNumber(number_text(effect.changes.get(metric), signed=True)) for metric in metrics
        ]
        setting = None
        if effect.setting is not None:
            setting = Code(variables_text(effect.setting))
        rows.append([effect.knob, effect.saved, *changes, _OUTCOME_CELLS[effect.outcome], setting])
    return Table(["knob", "saved", *metrics, "outcome", "setting"], rows)


def _failures(failed: Sequence[Trial]) -> Iterator[Block]:
    """Yield the first few causes of failure, each with one configuration that shows it."""
    if not failed:
        return
    by_cause: dict[str, list[Trial]] = {}
    for trial in failed:
        by_cause.setdefault(failure_text(trial.failure), []).append(trial)
    causes = list(by_cause)

    yield Heading(f"{plural(len(failed), 'configuration')} failed")
    for cause in causes[:_MAX_CAUSES_SHOWN]:
        first, *others = by_cause[cause]
        example = variables_text(first.variables)
        if others:
            example += f" (and {len(others)} more)"
        if first.log:
            example += f"\n{first.log}"
        yield Line(cause)
        yield Verbatim(example)
    if hidden := causes[_MAX_CAUSES_SHOWN:]:
        yield Line(f"and {plural(len(hidden), 'other cause')}; --format json lists all", "dim")


def _comparison_table(result: TuneResult) -> Table:
    """Return the reference, the baseline and the answer side by side, above the limits."""
    objective = result.objective
    printed_names = (result.best or result.baseline).numbers
    metrics = list(dict.fromkeys([objective.minimize, *objective.limits, *printed_names]))
    trials = {"reference": result.separate_reference, "baseline": result.baseline, "best": result.best}
    rows: list[list[Cell]] = []
    for label, trial in trials.items():
        if trial:
            values = [FormattedNumber(number_text(objective.value(trial, metric))) for metric in metrics]
            rows.append([label, *values])
    if bounds := objective.bounds:
        rows.append(["limit", *(_limit_cell(metric, bounds) for metric in metrics)])
    return Table(["build", *metrics], rows)


def _limit_cell(metric: str, bounds: Sequence[MetricBound]) -> FormattedNumber:
    texts = []
    for bound in bounds:
        if bound.metric == metric:
            relation = "≤" if bound.is_upper else "≥"
            texts.append(f"{relation} {number_text(bound.value)}")
    return FormattedNumber(", ".join(texts))


def _answer(result: TuneResult) -> Iterator[Block]:
    objective = result.objective
    for trial in result.unconfirmed:
        cause = failure_text(trial.failure) or broken_limits_text(objective.broken_limits(trial))
        yield Line(f"A clean build did not confirm {variables_text(trial.variables)}: {cause}.", "warn")
    if result.best is None or result.best_in_search is None:
        yield Line("There is no answer within the limits.", "bad")
        return
    yield _saving_line(result)
    if result.clean_build_changed_size:
        size = number_text(objective.size(result.best_in_search))
        yield Line(f"The search had measured {size}; the clean build's figure is shown.", "warn")
    if result.validation:
        yield from _validation(result.validation)
    if result.best.variables:
        yield from _how_to_use(result, result.best)


def _saving_line(result: TuneResult) -> Line:
    if result.best_is_baseline:
        return Line("Nothing tried is better than the baseline, which a clean build confirms.")
    if result.saved_share is None:
        return Line(
            "The best is within the limits, but no smaller than the baseline; a clean build confirms it."
        )
    metric = result.objective.minimize
    unit = metric if metric == "ticks" else f"bytes of {metric}"
    return Line(
        f"Saves {result.saved:,} {unit} ({result.saved_share:.1%}); a clean build confirms it.", "good"
    )


def _validation(validation: Validation) -> Iterator[Block]:
    if validation.failure:
        yield Line(f"The answer is not validated: {failure_text(validation.failure)}", "bad")
        if validation.log:
            yield Verbatim(validation.log)
        return
    scores = _numbers_text(validation.numbers)
    if validation.reference_numbers:
        scores += f" (the reference: {_numbers_text(validation.reference_numbers)})"
    yield Line(f"On held-out data: {scores}.")
    if validation.broken_limits:
        yield Line(f"It misses the limits there: {broken_limits_text(validation.broken_limits)}.", "bad")
    if validation.unchecked:
        names = ", ".join(validation.unchecked)
        yield Line(f"`validate` printed no {names}, so that is not checked.", "warn")
    elif validation.passed:
        yield Line("It meets the limits there too.", "good")


def _numbers_text(numbers: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {number_text(value)}" for name, value in numbers.items())


def _how_to_use(result: TuneResult, best: Trial) -> Iterator[Block]:
    target = result.plan.target
    yield Heading("To use it")
    if flags := result.plan.space.flags_in(best.variables):
        yield Line("In the build's own files:")
        yield Verbatim(
            "\n".join(word_flags(result.plan.build_system, each.change) for each in flags.values())
        )
    if variables := build_variables(best.variables):
        yield Line("On the build's command line:")
        yield Verbatim(arguments_text(target, variables))
        yield Line(f"Or for the target {target.name} in footprint.toml:")
        # The line replaces the target's `vars`, so it has to repeat them.
        yield Verbatim(tomlkit.dumps({"vars": inline_table({**target.vars, **variables})}).rstrip("\n"))
