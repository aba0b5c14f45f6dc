"""The sentences and the summary table of `check`.

The terminal view and the pull-request comment are both put together from these, so that they say the same.
`render.junit` and the demo use some of the sentences too.
"""

from collections.abc import Iterator, Sequence

from footprint.binary.figures import SIZE_NAMES
from footprint.budgets.reasons import AcceptedGrowth, MetricNotMeasured, NoBase, NoBaseCause, Reason
from footprint.budgets.results import CheckedBinary, CheckResult
from footprint.budgets.rules import BudgetResult, Verdict
from footprint.builder.diagnosis import Failure
from footprint.errors import did_you_mean
from footprint.render.document import (
    Cell,
    Code,
    Delta,
    Line,
    StyledText,
    Table,
    Tone,
    clipped,
    plural,
    short_sha,
    signed,
)
from footprint.render.views.diff import diff_notes

TEXT_WIDTH = 300  # free text, such as an error or a commit's footer, is clipped to this many characters
_UNCHANGED_NAMES_WIDTH = 1000
_TONES: dict[Verdict, Tone] = {
    "failed": "bad",
    "breach": "bad",
    "accepted": "warn",
    "removed": "plain",
    "new": "plain",
    "ok": "good",
}


def full_name(binary: CheckedBinary) -> str:
    """Return a binary's name with its series, such as "board/app"."""
    return f"{binary.series}/{binary.binary}"


def verdict(result: CheckResult) -> str:
    """Return the headline: whether the check passed, and if not, how many binaries and budgets are why."""
    problems = []
    if failed := result.failed_binaries:
        problems.append(f"{plural(len(failed), 'binary', 'binaries')} failed")
    if breaches := result.count("breach"):
        problems.append(f"{plural(breaches, 'budget')} breached")
    if problems:
        return f"Size check failed: {', '.join(problems)}"
    if result.count("accepted"):
        return "Size check passed, with accepted growth"
    return "Size check passed"


def what_was_compared(result: CheckResult) -> str:
    """Return the sentence that names the two commits or files."""
    if result.base and result.is_own_base:
        return f"{short_sha(result.base)} is its own base; --base REV names an earlier one."
    head = short_sha(result.head) if result.head else "the file"
    if result.uncommitted:
        head += " with uncommitted changes"
    if result.base:
        return f"{head} against its base {short_sha(result.base)}."
    return f"{head} against the base file."


def explain(budget: BudgetResult) -> str:
    """Return one budget's result in a line: its value against its limit, or else its verdict and the reason."""
    reason = ""
    if budget.reason:
        reason = clipped(reason_text(budget.reason), TEXT_WIDTH)

    if budget.new is None or budget.limit is None:
        return f"{budget.verdict}: {reason}" if reason else budget.verdict
    if budget.headroom is not None:
        direction = "under" if budget.headroom >= 0 else "over"
        distance = f"{abs(budget.headroom):,} {direction}"
        return f"{budget.metric} is {budget.new:,}, {distance} its max of {budget.limit:,}"
    text = f"{budget.metric} changed by {signed(budget.growth)}, with max_growth {budget.limit:,}"
    if reason:
        text += f"; accepted: {reason}"
    return text


def reason_text(reason: Reason) -> str:
    """Return the reason for a verdict in words. This is also the value of "reason" in JSON and CSV."""
    match reason:
        case AcceptedGrowth():
            return reason.footer
        case Failure():
            return reason.message
        case MetricNotMeasured():
            return f"{reason.metric} is no longer measured"
        case NoBase():
            return _no_base_text(reason)


def _no_base_text(no_base: NoBase) -> str:
    match no_base.cause:
        case NoBaseCause.INVALID_CONFIGURATION:
            return f"the base's configuration is not valid ({no_base.error})"
        case NoBaseCause.NO_SUCH_TARGET:
            return "the base has no such target"
        case NoBaseCause.NO_SUCH_BINARY:
            return "the base has no such binary"
        case NoBaseCause.BUILD_FAILED:
            return f"the base does not build ({no_base.error})"
        case NoBaseCause.NEVER_LOGGED:
            text = "it has no log yet"
            if no_base.unknown_name:
                text += did_you_mean(no_base.unknown_name, list(no_base.known_names))
            return text


def findings(judged: CheckedBinary) -> Iterator[Line]:
    """Yield a line for each budget of a binary that needs attention, and for each caveat about the comparison.

    A failed build or run is not among them, because each format shows that in its own way.
    """
    name = full_name(judged)
    for budget in judged.budget_results:
        if budget.verdict in ("breach", "accepted") or isinstance(budget.reason, MetricNotMeasured):
            yield Line(f"{name}: {explain(budget)}", _TONES[budget.verdict])
    if judged.no_base:
        reason = clipped(reason_text(judged.no_base), TEXT_WIDTH)
        yield Line(f"{name}: only max applies, because {reason}", "warn")
    if judged.diff and not judged.failure:
        for note in diff_notes(judged.diff):
            yield Line(f"{name}: {clipped(note, TEXT_WIDTH)}", "warn")


def summary_table(binaries: Sequence[CheckedBinary]) -> Table:
    """Return a table with a row for each binary: its verdict, its growth, its size and how full its regions are."""
    return Table(("binary", "verdict", *SIZE_NAMES, "size", "regions"), list(map(_summary_row, binaries)))


def _summary_row(binary: CheckedBinary) -> list[Cell]:
    row: list[Cell] = [Code(full_name(binary)), StyledText(binary.verdict, _TONES[binary.verdict])]
    for metric in SIZE_NAMES:
        delta = binary.delta(metric)
        row.append(None if delta is None else Delta(delta))
    return [*row, binary.total, clipped(_regions_and_run_figures(binary), TEXT_WIDTH)]


def _regions_and_run_figures(binary: CheckedBinary) -> str:
    """Return text such as "FLASH 61.2% (+800), RAM 12.5% (0), arena +64"."""
    parts = []
    for region in binary.region_fills:
        text = f"{region.name} {region.share:.1%}"
        if region.growth is not None:
            text += f" ({signed(region.growth)})"
        parts.append(text)
    for metric in ("arena", "ticks"):
        delta = binary.delta(metric)
        if delta is not None:
            parts.append(f"{metric} {signed(delta)}")
    return ", ".join(parts)


def unchanged_line(result: CheckResult) -> Iterator[Line]:
    """Yield the line that names the unchanged binaries, if there are any."""
    names = [full_name(binary) for binary in result.unchanged_binaries]
    if names:
        yield Line(f"{len(names)} unchanged: {clipped(', '.join(names), _UNCHANGED_NAMES_WIDTH)}", "dim")


def advice_line(result: CheckResult) -> Iterator[Line]:
    """Yield the line that says how to accept growth, if a `max_growth` was breached."""
    breached = result.breached_rules
    if "max_growth" in breached:
        advice = "If the growth is meant, end a commit message with “Binary-Size: reason”."
        if "max" in breached:
            advice += " That never lifts a max."
        yield Line(advice, "dim")
