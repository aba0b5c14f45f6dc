"""The release review as JSON, for `report --format json` and the Python API.

`render.views.report` calls `review_json`. Scripts depend on the keys, which docs/report.md lists, so each one is
written out here and none is taken from the name of a field.
"""

from datetime import datetime

from footprint.advice.outline import FindingOutline
from footprint.render.judgement import not_judged_json
from footprint.render.report import sentences
from footprint.render.views.diff import change_json
from footprint.render.views.stack_changes import entry_json, frame_json
from footprint.review.forecast import RunOut
from footprint.review.gaps import Gap, why_not_measured
from footprint.review.headroom import Limit, MetricSummary
from footprint.review.ranking import ChangeBreakdown, RankedStep
from footprint.review.review import BinaryReview, Review
from footprint.review.stack import StackDetails
from footprint.review.symbols import RowDiff
from footprint.store.dates import format_date


def review_json(review: Review) -> dict[str, object]:
    """Return a review as a JSON object. Unlike the other formats, it lists every ranked step."""
    return {
        "from": review.start.sha if review.start else None,
        "to": review.end.sha if review.end else None,
        "judgement": review.judgement.value,
        "not_judged": [_gap_json(gap, binary) for binary, gap in review.all_gaps],
        "binaries": [_binary_json(binary) for binary in review.binaries],
    }


def _binary_json(binary: BinaryReview) -> dict[str, object]:
    history, ranking = binary.history, binary.ranking
    return {
        "series": history.series,
        "binary": history.binary,
        "from_sha": history.rows[binary.start].sha if history.rows else None,
        "to_sha": history.rows[-1].sha if history.rows else None,
        "verdict": None if binary.state == "none" else binary.state,
        "judgement": binary.judgement.value,
        "not_judged": [_gap_json(gap, binary) for gap in binary.gaps],
        "change_known": binary.is_change_known,
        "metrics": [
            _metric_json(summary, ranking.breakdowns[summary.metric]) for summary in binary.summaries
        ],
        "steps": [_step_json(step, binary.details.diffs.get(step.index)) for step in ranking.steps],
        "components": [
            {"metric": change.metric, "old": change.old, "new": change.new} for change in binary.components
        ],
        "failed": [entry.sha for entry in binary.failures],
        "failures": [not_judged_json(why_not_measured(entry)) for entry in binary.failures],
        "notes": [sentences.note(note) for note in binary.notes],
        "stack": _stack_json(binary.stack) if binary.stack else None,
        "findings": None if binary.advice is None else [_finding_json(finding) for finding in binary.advice],
    }


def _finding_json(finding: FindingOutline) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "summary": finding.summary,
        "fix": finding.fix,
        "risk": finding.risk.value,
        "estimate": dict(finding.estimate),
    }


def _stack_json(details: StackDetails) -> dict[str, object]:
    main, *tasks = details.stacks.values()
    return {
        **entry_json(main),
        "tasks": [{"name": task.name, **entry_json(task)} for task in tasks],
        "frames": [frame_json(change) for change in details.frames],
    }


def _gap_json(gap: Gap, binary: BinaryReview | None) -> dict[str, object]:
    return {
        "series": binary.history.series if binary else None,
        "binary": binary.history.binary if binary else None,
        **not_judged_json(gap.reason, gap.commit_name),
    }


def _metric_json(summary: MetricSummary, breakdown: ChangeBreakdown) -> dict[str, object]:
    growth = summary.growth
    return {
        "metric": summary.metric,
        "old": summary.old,
        "new": summary.new,
        "delta": summary.delta,
        "parts": {
            "code": breakdown.code,
            "environment": breakdown.environment,
            "small": breakdown.small,
            "unmeasured": breakdown.unmeasured,
        },
        "limits": [_limit_json(limit) for limit in summary.limits],
        "trend": {
            "verdict": growth.verdict,
            "per_day": round(growth.per_day, 3) if growth.verdict == "growing" else None,
            "row_count": growth.row_count,
            "since": format_date(growth.since),
            "until": format_date(growth.until),
        },
    }


def _limit_json(limit: Limit) -> dict[str, object]:
    return {
        "kind": limit.kind,
        "limit": limit.size,
        "headroom": limit.headroom,
        "runs_out": _run_out_json(limit.run_out),
    }


def _run_out_json(run_out: RunOut | None) -> dict[str, str | None] | None:
    if run_out is None:
        return None
    return {
        "earliest": _day(run_out.earliest),
        "latest": _day(run_out.latest),
        "horizon": _day(run_out.horizon),
    }


def _day(date: datetime | None) -> str | None:
    if date is None:
        return None
    return date.date().isoformat()


def _step_json(step: RankedStep, diff: RowDiff | None) -> dict[str, object]:
    subject = author = verdict = symbols = None
    if step.commit_count == 1:
        subject, author = step.commits[0].subject, step.commits[0].author
    if step.exceeded_limits:
        verdict = step.exceeded_limits[0].verdict  # one reason covers them all, so the verdicts are the same
    if diff:
        symbols = [change_json(change) for change in diff.top]
    return {
        "sha": step.row.sha,
        "previous_sha": step.previous.sha,
        "commit_count": step.commit_count,
        "cause": step.cause,
        "delta": dict(step.deltas),
        "subject": subject,
        "author": author,
        "reason": step.reason,
        "verdict": verdict,
        "url": step.link,
        "symbols": symbols,
        "frames": [frame_json(change) for change in diff.frames] if diff else None,
    }
