"""Which metric and which region of a binary most need a look. The review's page opens on them."""

from collections.abc import Sequence
from datetime import timedelta

from footprint.binary.stack_summary import is_stack_metric
from footprint.builder.outcome import BuildOutcome
from footprint.review.headroom import MetricSummary
from footprint.review.review import BinaryReview
from footprint.store import metrics

_SOON = timedelta(days=90)


def metric_in_trouble(binary: BinaryReview) -> str | None:
    """Return the metric that is nearest to its limit, or None if none has one."""
    return _worst(binary.summaries, binary)


def region_in_trouble(binary: BinaryReview) -> str | None:
    """Return the region that is nearest to a limit, its own or a component's. None if none has one."""
    prefixes = (metrics.REGION_PREFIX, metrics.COMPONENT_PREFIX)
    summaries = [summary for summary in binary.summaries if summary.metric.startswith(prefixes)]
    metric = _worst(summaries, binary)
    return metrics.region_of(metric) if metric else None


def _overflowed_regions(binary: BinaryReview) -> list[str]:
    """Return the metrics of the regions that a link overflowed after the newest row. No row shows that."""
    history = binary.history
    if not history.failures:
        return []
    rows_before, entry = history.failures[-1]
    if rows_before < len(history.rows) or entry.outcome is not BuildOutcome.OVERFLOWED or not entry.record:
        return []
    return [metrics.REGION_PREFIX + region.name for region in entry.record.regions if region.overflow]


def _worst(summaries: Sequence[MetricSummary], binary: BinaryReview) -> str | None:
    """Choose what is over its limit, else what is nearly full, else what may run out soon, else the fullest.

    What is exactly full and did not change was cut to fit, like a boot header, and comes last. So does a stack, or
    a region that holds only one, unless it is nearly full: a stack is made as large as it needs to be.
    """
    overflowed = _overflowed_regions(binary)
    record = binary.history.rows[-1].record if binary.history.rows else None
    only_reserved = [
        metrics.REGION_PREFIX + region.name
        for region in (record.regions if record else ())
        if region.reserved == region.occupied
    ]
    by_rank = {}
    for summary in reversed(summaries):
        if limit := summary.tightest_limit:
            earliest = limit.run_out.earliest if limit.run_out else None
            runs_out_soon = earliest is not None and earliest - binary.history.rows[-1].date <= _SOON
            rank = (
                summary.metric in overflowed,
                limit.is_exceeded,
                bool(limit.headroom or summary.delta),
                limit.is_nearly_full,
                runs_out_soon,
                not is_stack_metric(summary.metric) and summary.metric not in only_reserved,
                limit.used_share,
            )
            by_rank[rank] = summary.metric
    return by_rank[max(by_rank)] if by_rank else None
