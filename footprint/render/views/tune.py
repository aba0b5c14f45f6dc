"""The result of `tune`."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from footprint.config.writer import toml_value
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Figure,
    Heading,
    Line,
    Table,
    Tone,
    Toned,
    Verbatim,
    View,
    plural,
)
from footprint.tuning.effects import Effect
from footprint.tuning.judge import Breach
from footprint.tuning.space import Config
from footprint.tuning.trial import Fault, Trial
from footprint.tuning.tune import TuneResult, Validation

_FAULTS_SHOWN = 5
_TONES: dict[str, Tone] = {"kept": "good", "fails": "bad", "breaks a limit": "warn", "skipped": "warn"}


def tune_view(tuning: TuneResult, chart: Path | None) -> View:
    return View(lambda: _json(tuning, chart), lambda: list(_blocks(tuning, chart)), lambda: _csv(tuning))


def why_no_answer(tuning: TuneResult) -> str:
    findings, reference, scale = tuning.findings, tuning.judge.reference, tuning.plan.space.scale
    baseline = findings.baseline
    early = f" before --{tuning.stopped} stopped the search" if tuning.stopped else ""
    if findings.searched:
        if tuning.refuted:
            return "no answer: the best configurations did not hold in a clean build"
        if all(each.fault for each in findings.trials):
            return f"no answer: no configuration builds and runs{early}"
        return f"no answer: no configuration met the limits{early}; loosen them or add knobs"
    name, trial = "the baseline fails", baseline
    if tuning.separate_reference:
        name, trial = "the reference fails", tuning.separate_reference
    elif reference:
        name = "max_loss needs a `reference` that builds, since the baseline fails"
    elif scale:
        name = f"no value of {scale.name} {'works' if baseline.was_built else 'builds'}{early}"
    return f"{name}: {_fault_text(trial.fault)}" + (f"\nIts log: {trial.log}" if trial.log else "")


def assignments(config: Config) -> str:
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in config) or "no variables set"


def number(value: float | None, signed: bool = False) -> str:
    if value is None:
        return ""
    sign = "+" if signed and value else ""
    return f"{value:{sign},.0f}" if abs(value) >= 100_000 else f"{value:{sign},.6g}"


def _json(tuning: TuneResult, chart: Path | None) -> dict[str, object]:
    judge, validation = tuning.judge, tuning.validation

    def described(trial: Trial | None) -> dict[str, object] | None:
        if trial is None:
            return None
        return {
            "vars": dict(trial.config),
            "size": judge.size(trial),
            "metrics": dict(trial.numbers),
            "sizes": dict(trial.sizes),
            "within_limits": judge.accepts(trial),
            "failure": _fault_json(trial.fault, trial.log),
        }

    return {
        "series": tuning.plan.target.series,
        "binary": tuning.plan.binary,
        "metric": judge.minimize,
        "build_count": tuning.build_count,
        "stopped": tuning.stopped,
        "baseline": described(tuning.findings.baseline),
        "reference": described(judge.reference),
        "best": described(tuning.best),
        "validation": validation
        and {
            "passed": validation.passed,
            "metrics": dict(validation.numbers),
            "reference_metrics": dict(validation.reference_numbers),
            "failure": _fault_json(validation.fault, validation.log),
        },
        "trials": [described(trial) for trial in tuning.trials],
        "charts": [str(chart)] if chart else [],
    }


def _fault_json(fault: Fault | None, log: str | None) -> dict[str, object] | None:
    return {"stage": fault.stage, "message": fault.message, "build_log": log} if fault else None


def _csv(tuning: TuneResult) -> Table:
    judge, trials = tuning.judge, tuning.trials
    names = list(dict.fromkeys([*(name for each in trials for name in each.numbers), *judge.limits]))
    rows: list[list[Cell]] = [
        [
            assignments(trial.config) if trial.config else "",
            judge.size(trial),
            *(judge.value(trial, name) for name in names),
            str(judge.accepts(trial)).lower(),
            str(trial == tuning.as_searched).lower(),
            _fault_text(trial.fault),
        ]
        for trial in trials
    ]
    return Table(["vars", "size", *names, "within_limits", "best", "failure"], rows)


def _blocks(tuning: TuneResult, chart: Path | None) -> Iterator[Block]:
    plan, judge = tuning.plan, tuning.judge
    counts = f"{plural(len(tuning.trials), 'configuration')}, {plural(tuning.build_count, 'build')}"
    yield Heading(f"{plan.target.series}/{plan.binary}: {counts}")
    yield from _start(tuning)
    if tuning.effects:
        yield Heading("Each knob alone, from the baseline")
        columns = ["knob", "saved", *judge.limits, "outcome", "setting"]
        yield Table(columns, [_effect_row(effect, list(judge.limits)) for effect in tuning.effects])
    if unread := tuning.taken_as_unread:
        yield Line(
            f"Identical binaries that differ in {', '.join(unread)} shared an evaluation. "
            "If `evaluate` reads one of these, add {vars} to it.",
            "dim",
        )
    yield from _failures([trial for trial in tuning.trials if trial.fault])
    if tuning.findings.searched:
        yield Heading("Result")
        yield _comparison(tuning)
        yield from _answer(tuning)
    if chart:
        yield Line(f"Chart: {chart}", "dim")


def _start(tuning: TuneResult) -> Iterator[Block]:
    judge, findings, scale = tuning.judge, tuning.findings, tuning.plan.space.scale
    baseline = findings.baseline
    if not tuning.plan.evaluate:
        aim = "only size and its limits count" if judge.limits else "this minimises size alone"
        yield Line(f"There is no `evaluate`, so {aim}: test the answer before you use it.", "warn")
    if scale and (values := [dict(each.config)[scale.name] for each in findings.sweep if each.was_built]):
        is_range = len(values) == abs(int(values[0]) - int(values[-1])) + 1 > 1
        which = f"from {values[0]} to {values[-1]}" if is_range else f"at {', '.join(values)}"
        if untried := len(scale.values) - len(findings.sweep):
            which += f" ({plural(untried, 'value')} not tried)"
        yield Line(f"{scale.name} builds {which}; the baseline takes {dict(baseline.config)[scale.name]}.")
    if baseline.fault:
        yield Line(f"The baseline fails: {_fault_text(baseline.fault)}", "bad")
        yield from [Verbatim(baseline.fault.tail)] if baseline.fault.tail and not findings.searched else []
    elif breaches := judge.breaches(baseline):
        yield Line(f"The baseline itself breaks the limits: {_breaches_text(breaches)}.", "bad")
    if tuning.stopped:
        yield Line(f"--{tuning.stopped} stopped the search; run it again to go on from here.", "warn")


def _effect_row(effect: Effect, limited: Sequence[str]) -> list[Cell]:
    changes = (Figure(number((effect.changes or {}).get(name), signed=True)) for name in limited)
    setting = None if effect.setting is None else Code(assignments(effect.setting))
    return [
        effect.knob,
        effect.saved,
        *changes,
        Toned(effect.verdict, _TONES.get(effect.verdict, "dim")),
        setting,
    ]


def _failures(failed: Sequence[Trial]) -> Iterator[Block]:
    by_cause: dict[str, list[Trial]] = {}
    for trial in failed:
        by_cause.setdefault(_fault_text(trial.fault), []).append(trial)
    if failed:
        yield Heading(f"{plural(len(failed), 'configuration')} failed")
    for cause, (first, *others) in list(by_cause.items())[:_FAULTS_SHOWN]:
        yield Line(cause)
        more = f" (and {len(others)} more)" if others else ""
        yield Verbatim(assignments(first.config) + more + (f"\n{first.log}" if first.log else ""))
    if len(by_cause) > _FAULTS_SHOWN:
        yield Line(
            f"and {plural(len(by_cause) - _FAULTS_SHOWN, 'other cause')}; --format json lists all", "dim"
        )


def _comparison(tuning: TuneResult) -> Table:
    judge, baseline = tuning.judge, tuning.findings.baseline
    named = {"reference": tuning.separate_reference, "baseline": baseline, "best": tuning.best}
    names = list(dict.fromkeys([judge.minimize, *judge.limits, *(tuning.best or baseline).numbers]))
    rows: list[list[Cell]] = [
        [label, *(Figure(number(judge.value(trial, name))) for name in names)]
        for label, trial in named.items()
        if trial
    ]
    if bounds := judge.bounds:
        texts = (
            ", ".join(
                f"{'≤' if each.is_upper else '≥'} {number(each.value)}"
                for each in bounds
                if each.metric == name
            )
            for name in names
        )
        rows.append(["limit", *map(Figure, texts)])
    return Table(["build", *names], rows)


def _answer(tuning: TuneResult) -> Iterator[Block]:
    judge, best, baseline = tuning.judge, tuning.best, tuning.findings.baseline
    for trial in tuning.refuted:
        cause = _fault_text(trial.fault) or _breaches_text(judge.breaches(trial))
        yield Line(f"A clean build did not confirm {assignments(trial.config)}: {cause}.", "warn")
    if best is None or tuning.as_searched is None:
        yield Line("There is no answer within the limits.", "bad")
        return
    saved, before = tuning.saved, judge.size(baseline)
    unit = "" if judge.minimize == "ticks" else " bytes of"
    if best.config == baseline.config:
        yield Line("Nothing tried is better than the baseline, which a clean build confirms.")
    elif saved and before and saved > 0:
        yield Line(
            f"Saves {saved:,}{unit} {judge.minimize} ({saved / before:.1%}); a clean build confirms it.",
            "good",
        )
    else:
        yield Line(
            "The best is within the limits, but no smaller than the baseline; a clean build confirms it."
        )
    if (searched := judge.size(tuning.as_searched)) != judge.size(best):
        yield Line(f"The search had measured {number(searched)}; the clean build's figure is shown.", "warn")
    if tuning.validation:
        yield from _validation(tuning.validation)
    if best.config:
        target = tuning.plan.target
        yield Heading("To use it")
        yield Line("On the build's command line:")
        yield Verbatim(assignments(best.config))
        yield Line(f"Or for the target {target.name} in footprint.toml:")
        yield Verbatim(f"vars = {toml_value({**target.vars, **dict(best.config)})}")


def _validation(validation: Validation) -> Iterator[Block]:
    if validation.fault:
        yield Line(f"The answer is not validated: {_fault_text(validation.fault)}", "bad")
        yield from [Verbatim(validation.log)] if validation.log else []
        return
    scores = _numbers_text(validation.numbers)
    if validation.reference_numbers:
        scores += f" (the reference: {_numbers_text(validation.reference_numbers)})"
    yield Line(f"On held-out data: {scores}.")
    if validation.breaches:
        yield Line(f"It misses the limits there: {_breaches_text(validation.breaches)}.", "bad")
    if validation.unchecked:
        yield Line(
            f"`validate` printed no {', '.join(validation.unchecked)}, so that is not checked.", "warn"
        )
    elif not validation.breaches:
        yield Line("It meets the limits there too.", "good")


def _numbers_text(numbers: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {number(value)}" for name, value in numbers.items())


def _fault_text(fault: Fault | None) -> str:
    return f"{fault.stage} failed: {fault.message}" if fault else ""


def _breaches_text(breaches: Sequence[Breach]) -> str:
    return "; ".join(
        f"{each.bound.metric} is missing"
        if each.value is None
        else f"{each.bound.metric} is {number(each.value)}, "
        f"{'above' if each.bound.is_upper else 'below'} {number(each.bound.value)}"
        for each in breaches
    )
