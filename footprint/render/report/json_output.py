"""The review as JSON. docs/report.md gives the keys."""

from dataclasses import asdict
from datetime import datetime

from footprint.render.views.diff import change_json
from footprint.review.headroom import Limit, MetricSummary
from footprint.review.ranking import RankedStep
from footprint.review.report import BinaryReview, Review
from footprint.store.dates import format_date


def review_json(review: Review) -> dict[str, object]:
    return {
        "from": review.start and review.start.sha,
        "to": review.end and review.end.sha,
        "binaries": [_binary(each) for each in review.binaries],
    }


def _binary(binary: BinaryReview) -> dict[str, object]:
    history = binary.history
    return {
        "series": history.series,
        "binary": history.binary,
        "from_sha": history.rows[binary.start].sha if history.rows else None,
        "to_sha": history.rows[-1].sha if history.rows else None,
        "verdict": None if binary.state == "none" else binary.state,
        "metrics": [_measure(binary, each) for each in binary.measures],
        "steps": [_step(binary, each) for each in binary.ranked],
        "components": [asdict(each) for each in binary.components],
        "failed": [entry.sha for entry in binary.failures],
        "notes": list(binary.notes),
    }


def _measure(binary: BinaryReview, measure: MetricSummary) -> dict[str, object]:
    account, growth = binary.accounts[measure.metric], measure.growth
    return {
        "metric": measure.metric,
        "old": measure.old,
        "new": measure.new,
        "delta": measure.delta,
        "parts": {key: value for key, value in asdict(account).items() if key != "total"},
        "limits": [_limit(each) for each in measure.limits],
        "trend": {
            "verdict": growth.verdict,
            "per_day": round(growth.per_day, 3) if growth.verdict == "growing" else None,
            "row_count": growth.row_count,
            "since": format_date(growth.since),
            "until": format_date(growth.until),
        },
    }


def _limit(limit: Limit) -> dict[str, object]:
    def day(date: datetime | None) -> str | None:
        return date.date().isoformat() if date else None

    runs_out = limit.run_out and {key: day(date) for key, date in asdict(limit.run_out).items()}
    return {"kind": limit.kind, "limit": limit.size, "headroom": limit.headroom, "runs_out": runs_out}


def _step(binary: BinaryReview, ranked: RankedStep) -> dict[str, object]:
    commit = ranked.commits[0] if ranked.commit_count == 1 else None
    found = binary.contents.diffs.get(ranked.index)
    return {
        "sha": ranked.row.sha,
        "previous_sha": ranked.previous.sha,
        "commit_count": ranked.commit_count,
        "cause": ranked.cause,
        "delta": dict(ranked.deltas),
        "subject": commit and commit.subject,
        "author": commit and commit.author,
        "reason": ranked.accepted,
        "verdict": ranked.excesses[0].verdict if ranked.excesses else None,
        "url": ranked.link,
        "symbols": found and [change_json(change) for change in found.top],
    }
