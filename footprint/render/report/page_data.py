"""The JSON inside the review's page, from which its scripts draw the charts, the treemap and the symbol table.

`html` embeds `histories` and, for each binary, as much of its `details` as keeps the page quick to open.
page/review/main.js unpacks them again. To save space, records are arrays rather than objects, text that repeats is
listed once and referred to by its index, and series of numbers are delta-encoded.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

from footprint.binary.diff import Change
from footprint.binary.stack_summary import is_stack_metric
from footprint.builder.redact_paths import remove_private_paths
from footprint.history.stack_bounds import has_new_stack_settings, stacks_to_show
from footprint.render.names import ShortNames
from footprint.render.report import ranking, sentences, verdicts
from footprint.render.report.assemble import json_size
from footprint.render.report.symbol_data import page_text, spellings, symbols_that_fit
from footprint.review.components import ComponentStack
from footprint.review.headroom import MetricSummary
from footprint.review.review import BinaryReview, Review
from footprint.review.symbols import SnapshotDetails
from footprint.review.trouble import metric_in_trouble, region_in_trouble
from footprint.store import metrics
from footprint.store.metrics import values_in_rows

# Text is clipped to this many characters.
_SUBJECT_WIDTH = 120
_AUTHOR_WIDTH = 60
_TAGS_WIDTH = 40
_FAILURE_WIDTH = 180

_MIN_CHANGES_PER_DIFF = 8
_MAX_CHANGES_PER_DIFF = 40
_BYTES_PER_CHANGE = 150  # about what one line of a diff takes
_MAX_CHART_LAYERS = 10
_MAX_RUN_AS_ZEROS = 2  # "0,0" is no longer than "[2]"
_SECONDS_PER_DAY = 86400


def histories(review: Review) -> dict[str, object]:
    """Return every row of every binary's log.

    "commits" lists each commit once, as [SHA, subject, author], or as [SHA] if git does not know it. The binaries
    refer to a commit by its index there.
    """
    commit_indexes: dict[str, int] = {}
    binaries = [_history(binary, commit_indexes) for binary in review.binaries]
    commits = []
    for sha in commit_indexes:
        if commit := review.commits.get(sha):
            commits.append(
                [sha, page_text(commit.subject, _SUBJECT_WIDTH), page_text(commit.author, _AUTHOR_WIDTH)]
            )
        else:
            commits.append([sha])
    return {
        "commits": commits,
        "commitUrl": review.links.commit_url if review.links else None,
        "rangeUrl": review.links.range_url if review.links else None,
        "binaries": binaries,
    }


def details(available: SnapshotDetails, names: ShortNames, max_bytes: int) -> dict[str, object]:
    """Return as many of a binary's symbol diffs and symbols as fit in `max_bytes`, the most important first.

    The diffs may take half, and the symbols get the rest.
    """
    diffs = _diffs_that_fit(available, names, max_bytes // 2)
    return {
        "diffs": diffs,
        "comparableCount": len(available.changed_rows),
        "regions": available.regions,
        **symbols_that_fit(available.symbols, names, max_bytes - json_size(diffs)),
    }


def _diffs_that_fit(available: SnapshotDetails, names: ShortNames, max_bytes: int) -> dict[int, object]:
    """Return diffs by row. Each has its largest changes in "rows", and [count, sum] of the others in "rest"."""
    equal_share = max_bytes // _BYTES_PER_CHANGE // max(len(available.diffs), 1)
    shown = min(max(equal_share, _MIN_CHANGES_PER_DIFF), _MAX_CHANGES_PER_DIFF)
    diffs: dict[int, object] = {}
    bytes_left = max_bytes
    for index, diff in available.diffs.items():
        entry = {
            "rows": [_change(change, names) for change in diff.changes[:shown]],
            "rest": diff.rest_after(shown),
        }
        bytes_left -= json_size({index: entry})
        if bytes_left < 0:
            break
        diffs[index] = entry
    return diffs


def _change(change: Change, names: ShortNames) -> list[object]:
    """Return [name, file, region, old size, new size, the symbol that keeps a new one in the link]."""
    kept_by = None
    if change.kind == "added" and len(change.chain) > 1:
        kept_by = page_text(names.in_table(change.chain[-2]))  # the chain ends with the symbol itself
    return [
        spellings(change.name, names),
        _file_name(change.file),
        change.region,
        change.old,
        change.new,
        kept_by,
    ]


def _history(binary: BinaryReview, commit_indexes: dict[str, int]) -> dict[str, object]:
    """Return one binary's rows, and add their commits to `commit_indexes`."""
    rows = binary.history.rows
    # A build that stays broken repeats its message, so each message is listed once.
    message_indexes: dict[str, int] = {}
    failures = []
    for rows_before, entry in binary.history.failures:
        if entry.failure:
            commit = _index_in(commit_indexes, entry.sha)
            text = f"{verdicts.failure_words(entry).capitalize()}: {entry.failure.message}"
            message = _index_in(message_indexes, text)
            failures.append(
                [rows_before, commit, _day_number(entry.date), message, int(verdicts.is_broken_code(entry))]
            )
    metric, columns = metric_in_trouble(binary), ranking.page_columns(binary)
    return {
        "start": binary.start,
        "firstMetric": [summary.metric for summary in binary.summaries].index(metric) if metric else None,
        "firstRegion": region_in_trouble(binary),
        "commits": _delta_encode([_index_in(commit_indexes, row.sha) for row in rows]),
        "days": _delta_encode([_day_number(row.date) for row in rows]),
        "commitCounts": binary.commit_counts,
        "snapshots": _snapshot_letters(binary),
        "metrics": [
            *(_metric(binary, summary, columns) for summary in binary.summaries),
            *_unbounded_metrics(binary),
        ],
        "stacks": [_stack(stack) for stack in binary.component_stacks(_MAX_CHART_LAYERS)],
        "tags": [
            [index, page_text(", ".join(names), _TAGS_WIDTH)] for index, names in binary.trend.tags.items()
        ],
        "environments": binary.new_environments,
        "failures": failures,
        "messages": [
            page_text(remove_private_paths(message, {}), _FAILURE_WIDTH) for message in message_indexes
        ],
    }


def _index_in(indexes: dict[str, int], text: str) -> int:
    """Return the index of a text in a list of distinct texts, adding it at the end if it is new."""
    return indexes.setdefault(text, len(indexes))


def _snapshot_letters(binary: BinaryReview) -> str:
    """Return a letter for each row: its snapshot (d)iffers from the one before, is the (s)ame, or one is (m)issing."""
    letters = ["m"] * len(binary.history.rows)
    for index in binary.details.changed_rows:
        letters[index] = "d"
    for index in binary.details.identical_rows:
        letters[index] = "s"
    return "".join(letters)


def _metric(
    binary: BinaryReview, summary: MetricSummary, columns: Sequence[MetricSummary]
) -> dict[str, object]:
    return {
        **_curve(binary, summary.metric),
        "isKey": summary.is_key,
        "isColumn": summary in columns,
        "limits": [[f"{limit.kind} {limit.size:,}", summary.ceiling(limit)] for limit in summary.limits],
    }


def _unbounded_metrics(binary: BinaryReview) -> list[dict[str, object]]:
    """Return the stack depths that have lost their bound. They have no summary, but their history is worth a chart."""
    rows = binary.history.rows
    return [
        {**_curve(binary, metric), "isKey": False, "isColumn": False, "limits": []}
        for metric in (stacks_to_show(rows[-1]) if rows else ())
        if metric not in rows[-1].metrics and any(metric in row.metrics for row in rows)
    ]


def _curve(binary: BinaryReview, metric: str) -> dict[str, object]:
    """A stack depth also has "lowerBounds" for the rows with no value, and "breaks" where its settings changed."""
    rows = binary.history.rows
    curve: dict[str, object] = {
        "label": page_text(sentences.metric_label(metric)),
        "unit": metrics.unit_of(metric),
        "values": _delta_encode(values_in_rows(rows, metric)),
        "steps": [step.index for step in binary.trend.steps if metric in step.deltas],
    }
    if is_stack_metric(metric):
        curve["lowerBounds"] = _delta_encode(metrics.lower_bounds_in_rows(rows, metric))
        curve["breaks"] = [
            index for index, pair in enumerate(pairwise(rows), 1) if has_new_stack_settings(*pair)
        ]
    return curve


def _stack(stack: ComponentStack) -> dict[str, object]:
    layers = [[component, _delta_encode(sizes)] for component, sizes in stack.layers.items()]
    if stack.other_count:
        layers.append([f"[{stack.other_count} more]", _delta_encode(stack.others)])
    return {"region": stack.region, "layers": layers}


def _delta_encode(values: Sequence[int | None]) -> list[object]:
    """Write each value as its change from the last known one, and a run of unchanged values as [count].

    For example, 5, 7, 7, 7, 7, None, 8 becomes 5, 2, [3], None, 1. `unpacked` in page/review/rows.js reverses this.
    """
    encoded: list[object] = []
    last = 0
    run_length = 0
    for value in values:
        if value == last:
            run_length += 1
            continue
        if run_length > _MAX_RUN_AS_ZEROS:
            encoded.append([run_length])
        else:
            encoded += [0] * run_length
        run_length = 0
        if value is None:
            encoded.append(None)
        else:
            encoded.append(value - last)
            last = value
    if run_length:
        encoded.append([run_length])
    return encoded


def _file_name(file: str | None) -> str | None:
    return None if file is None else page_text(file)


def _day_number(date: datetime) -> int:
    """Return a date as days since 1970."""
    return int(date.replace(tzinfo=UTC).timestamp() // _SECONDS_PER_DAY)
