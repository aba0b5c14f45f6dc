"""The sentences and the summary table of `check`.

The terminal view and the pull-request comment are both put together from these, so that they say the same.
`render.junit` and the demo use some of the sentences too.
"""

from collections.abc import Iterator, Sequence

from footprint.binary.figures import SIZE_NAMES, Source
from footprint.binary.stack_summary import STACK_DEPTH
from footprint.budgets.footers import WhyUsedUp
from footprint.budgets.loosened import LoosenedBudget
from footprint.budgets.reasons import AcceptedGrowth, MetricNotMeasured, NoBound, Reason
from footprint.budgets.results import CheckedBinary, CheckResult
from footprint.budgets.rules import BudgetResult, Verdict
from footprint.builder.diagnosis import Failure
from footprint.judgement.not_judged import NotJudged, Obstacle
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
from footprint.render.judgement import not_judged_text
from footprint.render.sources import source_note
from footprint.render.views.diff import diff_notes
from footprint.render.views.stack_changes import depth_lines

TEXT_WIDTH = 300  # free text, such as an error or a commit's footer, is clipped to this many characters
_UNCHANGED_NAMES_WIDTH = 1000
_USED_UP_FOOTERS_SHOWN = 5
_WHY_USED_UP: dict[WhyUsedUp, str] = {
    "landed": "the base branch already has its changes. Rebase or merge if they still count as growth.",
    "reverted": "this branch reverts that commit.",
    "older_than_base": "that empty commit is older than its base and precedes this branch's changes, so it may "
    "have been written for other work. Add a footer after the changes.",
    "repeated": "that empty commit precedes this branch's changes, and the base branch already has the same "
    "footer. Add a footer after the changes.",
}
_TONES: dict[Verdict, Tone] = {
    "failed": "bad",
    "breach": "bad",
    "not_judged": "bad",
    "accepted": "warn",
    "removed": "plain",
    "new": "plain",
    "ok": "good",
}


def full_name(binary: CheckedBinary) -> str:
    """Return a binary's name with its series, such as "board/app"."""
    return f"{binary.series}/{binary.binary}"


def verdict(result: CheckResult) -> str:
    """Return the headline. It says "passed" only if all growth was judged, and names any loosened budgets."""
    problems = []
    if failed := result.failed_binaries:
        problems.append(f"{plural(len(failed), 'binary', 'binaries')} failed")
    if overflows := result.overflow_count:
        problems.append(f"{plural(overflows, 'stack')} can overflow")
    if breaches := result.count("breach") - overflows:
        problems.append(f"{plural(breaches, 'budget')} breached")
    if result.unjudged_binaries:
        problems.append(_unjudged_clause(result))

    if not result.passed:
        text = f"Size check failed: {', '.join(problems)}"
    elif problems:
        lets_through = "a footer lets it through" if result.count("accepted") else "no limit is exceeded"
        text = f"Size check: {', '.join(problems)}; {lets_through}"
    elif result.count("accepted"):
        text = "Size check passed, with accepted growth"
    else:
        text = "Size check passed"
    if result.loosened_count:
        text += f"; this branch loosens or drops {plural(result.loosened_count, 'budget')}"
    return text


def _unjudged_clause(result: CheckResult) -> str:
    """Return which growth was not judged and, for the worst of it, why."""
    binaries = result.unjudged_binaries
    which = full_name(binaries[0]) if len(binaries) == 1 else plural(len(binaries), "binary", "binaries")
    why = not_judged_text(binaries[0].not_judged[0], "the base", with_detail=False)
    return f"growth was not judged for {clipped(which, TEXT_WIDTH)}, because {clipped(why, TEXT_WIDTH)}"


def loosened_lines(binaries: Sequence[CheckedBinary]) -> Iterator[Line]:
    """Yield a line for each limit that the branch loosens or drops."""
    for binary in binaries:
        for budget in binary.loosened:
            yield Line(f"{full_name(binary)}: {loosened_text(budget)}", "warn")


def loosened_text(budget: LoosenedBudget) -> str:
    """Return text such as "the budget text max_growth is loosened from 512 to 4,096"."""
    text = f"the budget {budget.metric} {budget.rule} "
    if budget.new_limit is None:
        text += f"of {budget.old_limit:,} is dropped"
    else:
        text += f"is loosened from {budget.old_limit:,} to {budget.new_limit:,}"
    if budget.would_breach:
        text += "; the branch breaches the old limit"
    return text


def what_was_compared(result: CheckResult) -> str:
    """Return the sentence that names the two commits or files."""
    if result.base is None:
        return f"{result.file} against {result.base_file}."
    if result.file:
        return f"{result.file} against its base {short_sha(result.base)}."
    if result.is_own_base:
        return f"{short_sha(result.base)} is its own base; --base REV names an earlier one."
    head = short_sha(result.head or "")
    if result.uncommitted:
        head += " with uncommitted changes"
    return f"{head} against its base {short_sha(result.base)}."


def explain(budget: BudgetResult) -> str:
    """Return one budget's result in a line: its value against its limit, or else its verdict and the reason."""
    reason = ""
    if budget.reason:
        reason = clipped(reason_text(budget.reason), TEXT_WIDTH)

    if budget.not_judged:
        text = f"growth was not judged, because {clipped(reason_text(budget.not_judged), TEXT_WIDTH)}"
        return f"{text}; accepted: {reason}" if budget.verdict == "accepted" else text
    if isinstance(budget.reason, NoBound):
        was = "" if budget.old is None else f"; it was {budget.old:,}"
        return f"{reason}, which breaches its {budget.rule} of {budget.limit:,}{was}"
    if budget.new is None or budget.limit is None:
        return f"{budget.verdict}: {reason}" if reason else budget.verdict
    if budget.headroom is not None:
        direction = "under" if budget.headroom >= 0 else "over"
        distance = f"{abs(budget.headroom):,} {direction}"
        limit = "max" if budget.rule == "max" else "stack"
        return f"{budget.metric} is {budget.new:,}, {distance} its {limit} of {budget.limit:,}"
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
        case NoBound():
            return f"{reason.metric} has no bound (at least {reason.at_least:,})"
        case NotJudged():
            return not_judged_text(reason, "the base")


def findings(judged: CheckedBinary) -> Iterator[Line]:
    """Yield a line for each budget of a binary that needs attention, and for each caveat about the comparison.

    A failed build or run is not among them, because each format shows that in its own way.
    """
    name = full_name(judged)
    if judged.renamed_from:
        yield Line(f"{name}: compared with {judged.renamed_from}, its name at the base")
    for old, new in judged.renamed_regions.items():
        yield Line(f"{name}: the region {new} is compared with {old}, which started at the same address")
    lines: dict[str, Tone] = {}  # one reason may keep several budgets from being judged
    for budget in judged.budget_results:
        is_lost = isinstance(budget.reason, MetricNotMeasured)
        if budget.verdict in ("breach", "accepted") or budget.not_judged or is_lost:
            lines[f"{name}: {explain(budget)}"] = (
                "warn" if budget.verdict == "new" else _TONES[budget.verdict]
            )
    yield from (Line(text, tone) for text, tone in lines.items())
    yield from _stack_findings(judged)
    notes = diff_notes(judged.diff) if judged.diff and not judged.failure else []
    if judged.new and judged.new.source is Source.MAP_ESTIMATE:
        notes.append(source_note(judged.new.source))
    for note in dict.fromkeys(notes):
        yield Line(f"{name}: {clipped(note, TEXT_WIDTH)}", "warn")


def _stack_findings(judged: CheckedBinary) -> Iterator[Line]:
    """Yield what is wrong with the stack without failing the check, and the depths that changed."""
    name, new = full_name(judged), judged.new
    for problem in judged.stale_settings:
        yield Line(f"{name}: {clipped(problem, TEXT_WIDTH)}. The stack was analysed without it", "bad")
    breached = {
        result.metric
        for result in judged.budget_results
        if result.rule == "stack_size" and result.verdict == "breach"
    }
    for metric in new.overflowing_stacks if new else ():
        if new and metric not in breached:
            figures = f"{new.metrics[metric]:,}, over its stack of {new.length(metric):,}"
            yield Line(
                f"{name}: {metric} is {figures}; this fails only a branch that is known to cause it", "warn"
            )
    if judged.stack_changes and judged.stack_changes.changed_stacks:
        for line in depth_lines(judged.stack_changes):
            yield Line(f"{name}: {line.text}", line.tone)


def summary_table(binaries: Sequence[CheckedBinary]) -> Table:
    """Return a table with a row for each binary: its verdict, its growth, its size and how full its regions are."""
    return Table(("binary", "verdict", *SIZE_NAMES, "size", "regions"), list(map(_summary_row, binaries)))


def _summary_row(binary: CheckedBinary) -> list[Cell]:
    row: list[Cell] = [Code(full_name(binary)), _verdict_cell(binary)]
    for metric in SIZE_NAMES:
        delta = binary.delta(metric)
        row.append(None if delta is None else Delta(delta))
    return [*row, binary.total, clipped(_regions_and_run_figures(binary), TEXT_WIDTH)]


def _verdict_cell(binary: CheckedBinary) -> StyledText:
    """A binary with no base is "new" only if the base lacks it, and not if the base failed to build."""
    if binary.verdict == "not_judged":
        return StyledText("not judged", "bad")
    if binary.verdict == "new" and any(reason.obstacle is not Obstacle.NEW for reason in binary.not_judged):
        return StyledText("not judged", "warn")
    return StyledText(binary.verdict, _TONES[binary.verdict])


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
    if delta := binary.delta(STACK_DEPTH):
        parts.append(f"{STACK_DEPTH} {signed(delta)}")
    return ", ".join(parts)


def unchanged_line(result: CheckResult) -> Iterator[Line]:
    """Yield the line that names the unchanged binaries, if there are any."""
    names = [full_name(binary) for binary in result.unchanged_binaries]
    if names:
        yield Line(f"{len(names)} unchanged: {clipped(', '.join(names), _UNCHANGED_NAMES_WIDTH)}", "dim")


def advice_line(result: CheckResult) -> Iterator[Line]:
    """Yield the lines that say how a branch that is refused can get through."""
    breached = result.breached_rules
    for footer in result.used_up_footers[:_USED_UP_FOOTERS_SHOWN]:
        commit = f"{short_sha(footer.commit.sha)} ({clipped(footer.commit.subject, TEXT_WIDTH)})"
        yield Line(f"The footer of {commit} accepts nothing, because {_WHY_USED_UP[footer.why]}", "warn")
    if result.count("not_judged"):
        yield Line(
            "To merge without that comparison, end a commit message with “Binary-Size: reason”.", "dim"
        )
    if "max_growth" in breached:
        advice = "If the growth is meant, end a commit message with “Binary-Size: reason”."
        if "max" in breached:
            advice += " That never lifts a max."
        yield Line(advice, "dim")
