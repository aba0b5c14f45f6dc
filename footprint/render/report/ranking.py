"""The wording of the review's table "Commits by bytes": each ranked step, and the sums under them.

The steps come from `review.ranking`. The page's templates and `render.views.report` both call these functions, so
that all formats say the same. A function returns an empty string where there is nothing to say.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple

from footprint.binary.diff import Change
from footprint.render.document import clipped, plural, short_sha
from footprint.render.names import ShortNames
from footprint.render.report.sentences import metric_label
from footprint.review.headroom import MetricSummary
from footprint.review.notes import StackSettingsChanged
from footprint.review.ranking import RankedStep
from footprint.review.review import BinaryReview
from footprint.review.symbols import RowDiff
from footprint.store.metrics import unit_of

_SUBJECT_WIDTH = 300
_SYMBOL_WIDTH = 300
_MOST_COLUMNS = 6
_AUTHOR_WIDTH = 60
_TOOLCHAIN_WIDTH = 120


def commit_name(step: RankedStep) -> str:
    """Return the step's short SHA, or OLD..NEW if it spans a range of commits."""
    if step.is_range:
        return f"{short_sha(step.previous.sha)}..{short_sha(step.row.sha)}"
    return short_sha(step.row.sha)


def subject(step: RankedStep) -> str:
    """Return the subject of the step's commit, or say why no single commit can be named."""
    if step.previous.sha == step.row.sha:
        return "The same commit, built in another environment"
    if step.commit_count is None:
        if step.commits:
            return f"Unknown commits, up to: {clipped(step.commits[0].subject, _SUBJECT_WIDTH)}"
        return "Between two logged commits"
    if step.is_range:
        return f"{plural(step.commit_count, 'commit')}, not measured one by one"
    return clipped(step.commits[0].subject, _SUBJECT_WIDTH)


def author(step: RankedStep) -> str:
    """Name the author of the step's commit. Nobody is named for a range, or where there is no new commit."""
    if step.commit_count != 1:
        return ""
    return clipped(step.commits[0].author, _AUTHOR_WIDTH)


def environment_change(step: RankedStep) -> str:
    """Say what changed in this step, or may have changed, other than the code."""
    difference = step.environment_difference
    if difference is None:
        return ""
    match difference.kind:
        case "unknown":
            return "Only one of the two rows names its toolchain, so part of this may be the toolchain's."
        case "toolchain":
            old = clipped(difference.old_toolchain, _TOOLCHAIN_WIDTH)
            new = clipped(difference.new_toolchain, _TOOLCHAIN_WIDTH)
            return f"The toolchain changed: {old} → {new}"
        case "recipe":
            return "The build recipe changed."
        case "other":
            return "The environment changed."


def exceeded_limits(step: RankedStep) -> str:
    """List each `max_growth` that the step exceeded, such as "FLASH may grow by 512 B"."""
    limits = []
    for result in step.exceeded_limits:
        metric = str(result.metric)
        limits.append(f"{metric_label(metric)} may grow by {result.limit:,} {unit_of(metric)}")
    return ", ".join(limits)


def short_names(binary: BinaryReview) -> ShortNames:
    """Return the short forms of all names that a binary's review can show."""
    names = {symbol.name for symbol in binary.details.symbols}
    for diff in binary.details.diffs.values():
        for change in (*diff.changes, *diff.top):
            names.update([change.name, *change.chain[-2:]])
        names.update(frame.name for frame in diff.frames)
    return ShortNames(names)


def top_symbols(diff: RowDiff, names: ShortNames) -> list[tuple[str, Change]]:
    """Return a step's largest changes, each with its short name. Two of one name are told apart by their files."""
    uses = Counter(change.name for change in diff.top)
    labels = []
    for change in diff.top:
        label = clipped(names.in_table(change.name), _SYMBOL_WIDTH)
        if uses[change.name] > 1 and change.file:
            label += f" in {clipped(change.file, _SYMBOL_WIDTH)}"
        labels.append((label, change))
    return labels


def page_columns(binary: BinaryReview) -> Sequence[MetricSummary]:
    """Return the metrics that get a column on the page. Of many, those that would hold only zeros get none."""
    summaries, ranked = binary.main_summaries, binary.ranking
    changed = [
        summary
        for summary in summaries
        if any(astuple(ranked.breakdowns[summary.metric]))
        or any(summary.metric in step.deltas for step in ranked.steps)
    ]
    return changed if changed and len(summaries) > _MOST_COLUMNS else summaries


def sum_rows(
    binary: BinaryReview, threshold: int, columns: Sequence[MetricSummary]
) -> Iterator[tuple[str, list[int]]]:
    """Yield the rows under the ranking: a label, and a figure for each column. The last row sums the others."""
    breakdowns = [binary.ranking.breakdowns[summary.metric] for summary in columns]
    yield "Code changes", [breakdown.code for breakdown in breakdowns]
    yield "Environment changes", [breakdown.environment for breakdown in breakdowns]
    yield f"Small changes, up to {threshold:,} B each", [breakdown.small for breakdown in breakdowns]
    if any(breakdown.unmeasured for breakdown in breakdowns):
        label = "Across rows that lack the figure"
        if any(isinstance(note, StackSettingsChanged) for note in binary.notes):
            label += ", or new stack settings"
        yield label, [breakdown.unmeasured for breakdown in breakdowns]
    yield "Release total", [breakdown.total for breakdown in breakdowns]
