"""The sentences that the review's page and its Markdown share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from footprint.binary.snapshot import MachineLearning
from footprint.render.document import Tone, Toned, clipped, plural, short_sha, signed
from footprint.review import forecast
from footprint.review.forecast import Growth
from footprint.review.headroom import Limit, MetricSummary
from footprint.review.ranking import RankedStep
from footprint.review.report import BinaryReview, Review
from footprint.store import metrics
from footprint.store.metrics import unit_of
from footprint.text.phrases import join_names

_MONTH_DAYS = 30
_NAMES_LISTED = 16
_STATES = {
    "failed": Toned("does not build", "bad"),
    "breach": Toned("over budget", "bad"),
    "ok": Toned("within budget", "good"),
    "none": Toned("no size budget", "dim"),
}


@dataclass(frozen=True)
class Headline:
    topic: str
    answer: str
    detail: str
    tone: Tone = "plain"


def title(review: Review) -> str:
    return "Release review" + (f": {review.name}" if review.name else "")


def span(review: Review) -> str:
    if review.start:
        return f"{review.start.name} → {review.end.name if review.end else 'the newest row'}"
    return "The whole log" + (f", up to {review.end.name}" if review.end else "")


def facts(review: Review) -> str:
    dates = [row.date for each in review.binaries for row in each.history.rows[each.start :]]
    return " · ".join(
        [
            *([f"{min(dates):%Y-%m-%d} to {max(dates):%Y-%m-%d}"] if dates else []),
            *([plural(review.commit_count, "commit")] if review.commit_count else []),
            plural(len(review.binaries), "binary", "binaries"),
        ]
    )


def findings(review: Review) -> list[Headline]:
    return [_budgets(review), _largest_growth(review), _first_to_run_out(review)]


def name_of(binary: BinaryReview) -> str:
    return f"{binary.history.series}/{binary.history.binary}"


def label(metric: str) -> str:
    if metric.startswith(metrics.COMPONENT):
        return f"{metrics.component_of(metric)} in {metrics.region_of(metric)}"
    name = metric.removeprefix(metrics.REGION)
    return metric if name in metrics.BUILT_IN else name  # AVR has regions called text and data


def percent(measure: MetricSummary) -> str:
    return f"{measure.delta / measure.old:+.1%}" if measure.delta and measure.old else ""


def state(binary: BinaryReview) -> Toned:
    return _STATES[binary.state]


def excesses(binary: BinaryReview) -> str:
    breaches, accepted = binary.excess_count("breach"), binary.excess_count("accepted")
    if not breaches + accepted:
        return ""
    return f"{plural(breaches + accepted, 'commit')} over the growth limit" + (
        f", {accepted} accepted" if accepted else ""
    )


def excess(ranked: RankedStep) -> str:
    return ", ".join(
        f"{label(str(each.metric))} may grow by {each.limit:,} {unit_of(str(each.metric))}"
        for each in ranked.excesses
    )


def commit_name(ranked: RankedStep) -> str:
    return (
        f"{short_sha(ranked.previous.sha)}..{short_sha(ranked.row.sha)}"
        if ranked.is_range
        else short_sha(ranked.row.sha)
    )


def subject(ranked: RankedStep) -> str:
    if ranked.previous.sha == ranked.row.sha:
        return "The same commit, built in another environment"
    if ranked.commit_count is None:
        if ranked.commits:
            return f"Unknown commits, up to: {clipped(ranked.commits[0].subject, 300)}"
        return "Between two logged commits"
    if ranked.is_range:
        return f"{plural(ranked.commit_count, 'commit')}, not measured one by one"
    return clipped(ranked.commits[0].subject, 300)


def authors(ranked: RankedStep) -> str:
    commits = ranked.commits if ranked.commit_count else ()
    names = list(dict.fromkeys(clipped(commit.author, 60) for commit in commits))
    return join_names(names, 3)


def environment(ranked: RankedStep) -> str:
    old, new = ranked.previous.record, ranked.row.record
    if ranked.cause == "code" and bool(old) != bool(new):
        return "Only one of the two rows names its toolchain, so part of this may be the toolchain's."
    if ranked.cause == "code" or not old or not new:
        return ""
    for before, after in (
        (old.environment.toolchain, new.environment.toolchain),
        (old.environment.linker, new.environment.linker),
        ("; ".join(old.comment), "; ".join(new.comment)),
    ):
        if before and after and before != after:
            return f"The toolchain changed: {clipped(before, 120)} → {clipped(after, 120)}"
    return f"The {'environment' if old.environment.recipe == new.environment.recipe else 'build recipe'} changed."


def summed(steps: Sequence[RankedStep], metric: str) -> int:
    return sum(each.deltas.get(metric, 0) for each in steps)


def parts(binary: BinaryReview, threshold: int) -> Iterator[tuple[str, list[int]]]:
    """The lines under the ranking, with a figure for each column. The last is the sum of the others."""
    accounts = [binary.accounts[measure.metric] for measure in binary.columns]
    yield "Code changes", [each.code for each in accounts]
    yield "Environment changes", [each.environment for each in accounts]
    yield f"Small changes, up to {threshold:,} B each", [each.small for each in accounts]
    if any(each.unmeasured for each in accounts):
        yield "Across rows that lack the figure", [each.unmeasured for each in accounts]
    yield "Release total", [each.total for each in accounts]


def forecast_rows(binary: BinaryReview) -> Iterator[tuple[MetricSummary, Limit | None]]:
    """Every limit; with none, the pace of the total."""
    limited = [(measure, limit) for measure in binary.measures for limit in measure.limits]
    yield from limited or ((measure, None) for measure in binary.measures if measure.metric == "total")


def limit_title(measure: MetricSummary, limit: Limit) -> str:
    name = metrics.region_of(measure.metric) if limit.kind == "region" else label(measure.metric)
    return f"{name} {limit.kind}"


def limit_name(measure: MetricSummary, limit: Limit | None) -> str:
    return (
        f"{limit_title(measure, limit)}, {limit.size:,} {unit_of(measure.metric)}"
        if limit
        else label(measure.metric)
    )


def runs_out(limit: Limit | None) -> str:
    if limit is None:
        return "no limit"
    if limit.headroom <= 0:
        return "exceeded" if limit.headroom else "full"
    if (when := limit.run_out) is None:
        return "no trend"
    if when.earliest is None:
        return f"not before {_month(when.horizon)}"
    if when.latest is None:
        return f"{_month(when.earliest)} or later"
    return " to ".join(dict.fromkeys(map(_month, (when.earliest, when.latest))))


def basis(metric: str, growth: Growth) -> str:
    rows = f"{plural(growth.row_count, 'row')} over {plural(round(growth.days), 'day')}"
    if growth.verdict == "too_short":
        return f"Too short: {rows}. A trend needs {forecast.MIN_ROWS} rows over {forecast.MIN_DAYS} days."
    rows += f" to {growth.until:%Y-%m-%d}"
    if growth.verdict == "not_growing":
        return f"No net growth: {rows}."
    if growth.verdict == "irregular":
        return f"Too uneven: {rows}."
    return f"{signed(round(growth.per_day * _MONTH_DAYS))} {unit_of(metric)} a month, from {rows}."


def model_lines(ml: MachineLearning) -> Iterator[str]:
    for model in ml.models[:_NAMES_LISTED]:
        operators = _listed([f"{name} × {count}" for name, count in model.operators.items()])
        yield f"Model {clipped(model.symbol or 'with no symbol', 120)}, {model.size:,} B: {operators}."
    if len(ml.models) > _NAMES_LISTED:
        yield f"And {plural(len(ml.models) - _NAMES_LISTED, 'more model')}."
    for used, which in ((True, "in use"), (False, "that no model uses"), (None, "linked in")):
        if kernels := [f"{each.operator} {each.size:,} B" for each in ml.kernels if each.used is used]:
            yield f"Kernels {which}: {_listed(kernels)}."
    if ml.arenas:
        yield f"Arenas: {_listed([f'{name} {size:,} B' for name, size in ml.arenas.items()])}."


def _listed(items: Sequence[str]) -> str:
    return join_names([clipped(item, 120) for item in items], _NAMES_LISTED)


def _month(date: datetime) -> str:
    return f"{date:%b %Y}"


def _budgets(review: Review) -> Headline:
    def those(state: str) -> list[str]:
        return [name_of(each) for each in review.binaries if each.state == state]

    breach, failed, within = those("breach"), those("failed"), those("ok")
    if troubled := breach + failed:
        counts = [f"{len(breach)} over budget"] * bool(breach) + [f"{len(failed)} not building"] * bool(
            failed
        )
        return Headline("Size budgets", ", ".join(counts), join_names(troubled, 3), "bad")
    count = review.unaccepted_count
    growth = f" {plural(count, 'commit')} went over a growth limit with no reason given." if count else ""
    if not within:
        return Headline(
            "Size budgets", "None set", f"No budget in footprint.toml gives a max for these binaries.{growth}"
        )
    detail = f"Set for {len(within)} of {plural(len(review.binaries), 'binary', 'binaries')}.{growth}"
    return Headline("Size budgets", "All met", detail, "good")


def _largest_growth(review: Review) -> Headline:
    if review.largest_growth is None:
        return Headline("Largest step up", "None", f"No row grew by more than {review.threshold:,} B.")
    binary, ranked = review.largest_growth
    metric, delta = ranked.largest
    detail = f"{commit_name(ranked)}: {clipped(subject(ranked), 90)} ({name_of(binary)})"
    return Headline("Largest step up", f"{signed(delta)} B of {label(metric)}", detail)


def _first_to_run_out(review: Review) -> Headline:
    if review.first_to_run_out is None:
        if review.has_limits:
            return Headline("Next to run out", "No trend", "Nothing that has room left grows steadily.")
        return Headline(
            "Next to run out", "No limit is known", "No binary has a region's length or a budget."
        )
    binary, measure, limit = review.first_to_run_out
    left = f"{limit.headroom:,} {unit_of(measure.metric)} left"
    when = runs_out(limit)
    detail = f"The {limit_title(measure, limit)} of {name_of(binary)}, with {left}."
    return Headline("Next to run out", when[0].upper() + when[1:], detail)
