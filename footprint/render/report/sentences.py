"""The wording of a review's titles, notes, limits, forecasts and models.

The page's templates, `render.views.report` and `json_output` call these functions, so that all formats say the
same. Each returns plain text, which the format escapes, and an empty string where there is nothing to say.
The findings at the top are worded in `headlines`, the judgements in `verdicts`, and the ranked steps in `ranking`.
"""

from collections.abc import Sequence
from datetime import datetime

from footprint.binary.snapshot import MachineLearningSummary
from footprint.binary.stack_summary import STACK_DEPTH, STACK_PREFIX
from footprint.git.errors import SHALLOW_CLONE_ADVICE
from footprint.render.document import clipped, plural, short_sha, signed
from footprint.render.sources import source_name, source_note
from footprint.render.views.stack_changes import stack_name
from footprint.review import forecast, notes
from footprint.review.headroom import Limit, MetricSummary
from footprint.review.review import BinaryReview, Review
from footprint.store import metrics
from footprint.store.metrics import unit_of
from footprint.text.phrases import join_names

CHANGE_UNKNOWN = "The change is unknown, because there is only one row to compare."

# For the lists of models, operators, kernels and arenas.
_NAMES_LISTED = 16
_NAME_WIDTH = 120

# By `KernelSummary.used`, which is None where that is not known.
_KERNEL_TITLES = {True: "Kernels in use", False: "Kernels that no model uses", None: "Kernels linked in"}


# The review as a whole


def title(review: Review) -> str:
    """Return the review's title, with the repository's name if there is one."""
    if review.name:
        return f"Release review: {review.name}"
    return "Release review"


def release_range(review: Review) -> str:
    """Say where the release starts and ends, such as "v1.0 → main"."""
    if review.start:
        end = review.end.name if review.end else "the newest row"
        return f"{review.start.name} → {end}"
    if review.end:
        return f"The whole log, up to {review.end.name}"
    return "The whole log"


def scope(review: Review) -> str:
    """Say how much the review covers, such as "2025-01-06 to 2025-03-28 · 41 commits · 2 binaries"."""
    facts = []
    if date_range := review.date_range:
        oldest, newest = date_range
        facts.append(f"{oldest:%Y-%m-%d} to {newest:%Y-%m-%d}")
    if review.commit_count:
        facts.append(plural(review.commit_count, "commit"))
    facts.append(plural(len(review.binaries), "binary", "binaries"))
    return " · ".join(facts)


# One binary


def binary_name(binary: BinaryReview) -> str:
    """Return SERIES/BINARY, which is also the path of its log in the data folder."""
    return f"{binary.history.series}/{binary.history.binary}"


def commits_over_growth_limit(binary: BinaryReview) -> str:
    """Say how many commits exceeded a `max_growth`, and how many of them gave a reason."""
    if not binary.over_growth_limit_count:
        return ""
    text = f"{plural(binary.over_growth_limit_count, 'commit')} over the growth limit"
    if binary.accepted_growth_count:
        text += f", {binary.accepted_growth_count} accepted"
    return text


def note(fact: notes.ReviewNote) -> str:
    """Return a note as a sentence. These sentences are also the "notes" of the JSON output."""
    match fact:
        case notes.NoRowsYet():
            return "The log has no row up to here."
        case notes.LogEndsBeforeRelease(start, sha):
            return f"Nothing was logged after {start}; the figures are those of {short_sha(sha)}."
        case notes.LogBeginsAfterStart(start, sha):
            return f"The log begins after {start}, so changes count from its first row, {short_sha(sha)}."
        case notes.StartReadAnotherWay(start, sha):
            return f"{start} was not read like the newest row, so changes count from {short_sha(sha)}."
        case notes.StartNotLogged(start, sha):
            return f"{start} is not in the log, so changes count from the row before it, {short_sha(sha)}."
        case notes.EndNotLogged(end, sha, commit_count):
            return f"The newest row is {short_sha(sha)}, {plural(commit_count, 'commit')} before {end}."
        case notes.CommitsMissingFromClone():
            return f"Some commits are not named, because {SHALLOW_CLONE_ADVICE}."
        case notes.NewestRunFailed(message):
            return f"The newest build did not run: {message}"
        case notes.HasLeanRows():
            return "Some rows are from lean builds, which may differ from a clean one."
        case notes.RowsOffTheLine(count):
            return f"Rows left out because their commits are off the first-parent line: {count:,}."
        case notes.FromMapsAlone(source):
            return source_note(source)
        case notes.RowsReadAnotherWay(count, shown):
            return f"Rows left out because, unlike the newest, they are not from the {source_name(shown)}: {count:,}."
        case notes.BudgetWithoutMetric(metric):
            return f"A budget is not judged: the newest row has no {metric}."
        case notes.BudgetNotApplicable(error):
            return f"A budget is not judged: {error}."
        case notes.BudgetForOtherBinaries(metric):
            return f"The budget on {metric} is left to the binaries that have that metric."
        case notes.StackLostItsBound(metric, last_bound, sha):
            return f"{metric} has had no bound since {short_sha(sha)}; before that it was {last_bound:,} B."
        case notes.StackSettingsChanged(shas):
            where = join_names([short_sha(sha) for sha in shas])
            return (
                f"The stack settings changed at {where}; no commit is blamed for the change in depth there."
            )
        case notes.StaleStackSetting(problem):
            return f"In the newest row, {problem}. The stack was analysed without it."
        case notes.BudgetWithoutBound(metric):
            return f"A budget is not met: {metric} has no bound."
        case notes.ComponentsRegrouped(has_todays_patterns, since):
            patterns = "today's" if has_todays_patterns else "the newest row's"
            text = f"The [components] patterns changed; all components are shown under {patterns} patterns."
            if since:
                text += (
                    f" Earlier rows could not be regrouped, so their changes count from {short_sha(since)}."
                )
            return text


def model_lines(ml: MachineLearningSummary) -> list[str]:
    """Return sentences on the TFLite models, the kernels and the tensor arenas that a binary holds."""
    lines = []
    for model in ml.models[:_NAMES_LISTED]:
        name = clipped(model.symbol or "with no symbol", _NAME_WIDTH)
        operators = [f"{operator} × {count}" for operator, count in model.operators.items()]
        lines.append(f"Model {name}, {model.size:,} B: {_list_names(operators)}.")
    if len(ml.models) > _NAMES_LISTED:
        lines.append(f"And {plural(len(ml.models) - _NAMES_LISTED, 'more model')}.")
    for used, kernels_title in _KERNEL_TITLES.items():
        kernels = [f"{kernel.operator} {kernel.size:,} B" for kernel in ml.kernels if kernel.used is used]
        if kernels:
            lines.append(f"{kernels_title}: {_list_names(kernels)}.")
    if ml.arenas:
        arenas = [f"{name} {size:,} B" for name, size in ml.arenas.items()]
        lines.append(f"Arenas: {_list_names(arenas)}.")
    return lines


def _list_names(names: Sequence[str]) -> str:
    return join_names([clipped(name, _NAME_WIDTH) for name in names], _NAMES_LISTED)


# Metrics, limits and forecasts


def metric_label(metric: str) -> str:
    """Return a metric's name for a reader: "FLASH" for region:FLASH, "radio in RAM" for component:radio@RAM."""
    if metric.startswith(metrics.COMPONENT_PREFIX):
        return f"{metrics.component_of(metric)} in {metrics.region_of(metric)}"
    if metric.startswith(metrics.MEMORY_PREFIX):
        return f"{metric.removeprefix(metrics.MEMORY_PREFIX)} memory"
    if metric == STACK_DEPTH:
        return "stack depth"
    if metric.startswith(STACK_PREFIX):
        return f"{metric.removeprefix(STACK_PREFIX)} stack depth"
    name = metric.removeprefix(metrics.REGION_PREFIX)
    if name in metrics.BUILT_IN:
        return metric  # AVR has regions called text and data, which need their prefix to be told apart
    return name


def percent(share: float) -> str:
    """Return a share as a whole percentage, which is 0% or 100% only if it is exactly that."""
    if 0 < share < 0.01:
        return "<1%"
    whole = round(share * 100)
    if whole == 100 and share != 1:
        return "99%" if share < 1 else ">100%"
    return f"{whole}%"


def percent_change(summary: MetricSummary) -> str:
    """Return a metric's change over the release as a percentage, unless it did not change or started at zero."""
    if not summary.relative_change:
        return ""
    return f"{summary.relative_change:+.1%}"


def forecast_rows(binary: BinaryReview) -> Sequence[tuple[MetricSummary, Limit | None]]:
    """Choose the rows of the forecast table: every limit or, if there is none, the growth of the total."""
    limits = [(summary, limit) for summary in binary.summaries for limit in summary.limits]
    if limits:
        return limits
    return [(summary, None) for summary in binary.summaries if summary.metric == "total"]


def limit_name(summary: MetricSummary, limit: Limit) -> str:
    """Return what a limit is called, such as "FLASH region" or "text budget"."""
    if limit.kind == "stack":
        return stack_name(summary.metric)
    if limit.kind == "region" and summary.metric.startswith(metrics.MEMORY_PREFIX):
        return metric_label(summary.metric)
    if limit.kind == "region":
        return f"{metrics.region_of(summary.metric)} region"
    return f"{metric_label(summary.metric)} budget"


def limit_with_size(summary: MetricSummary, limit: Limit | None) -> str:
    """Return a limit's name and size, such as "FLASH region, 65,536 B". With no limit, return the metric's name."""
    if limit is None:
        return metric_label(summary.metric)
    return f"{limit_name(summary, limit)}, {limit.size:,} {unit_of(summary.metric)}"


def runs_out(limit: Limit | None) -> str:
    """Say in which months a limit will be reached, such as "Mar 2026 to Jul 2026", or why there is no date."""
    if limit is None:
        return "no limit"
    if limit.is_exceeded:
        return "exceeded"
    if limit.headroom == 0:
        return "full"
    when = limit.run_out
    if when is None:
        return "no trend"
    if when.earliest is None:
        return f"not before {_month(when.horizon)}"
    if when.latest is None:
        return f"{_month(when.earliest)} or later"
    earliest, latest = _month(when.earliest), _month(when.latest)
    if earliest == latest:
        return earliest
    return f"{earliest} to {latest}"


def forecast_basis(summary: MetricSummary) -> str:
    """Say how fast a metric grows and which rows show it, or why they show no trend."""
    growth = summary.growth
    rows = f"{plural(growth.row_count, 'row')} over {plural(round(growth.days), 'day')}"
    if growth.verdict == "too_short":
        return f"Too short: {rows}. A trend needs {forecast.MIN_ROWS} rows over {forecast.MIN_DAYS} days."
    rows += f" to {growth.until:%Y-%m-%d}"
    if growth.verdict == "not_growing":
        return f"No net growth: {rows}."
    if growth.verdict == "irregular":
        return f"Too uneven: {rows}."
    return f"{signed(growth.per_month)} {unit_of(summary.metric)} a month, from {rows}."


def _month(date: datetime) -> str:
    return f"{date:%b %Y}"
