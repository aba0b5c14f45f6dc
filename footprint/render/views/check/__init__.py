"""The result of `check`, in every format.

This file has the JSON and the CSV, and `check_view`, which offers all formats. terminal.py lays the result out
for a terminal, and pull_request.py as a Markdown comment. Both are made of the sentences and the table in
summary.py. JUnit XML is in `render.junit`.
"""

from footprint.budgets.results import CheckResult
from footprint.render.document import View, table_of_objects
from footprint.render.judgement import not_judged_json
from footprint.render.views.advise import finding_json
from footprint.render.views.check.pull_request import MARKER, comment
from footprint.render.views.check.summary import findings, reason_text, verdict
from footprint.render.views.check.terminal import terminal_blocks
from footprint.render.views.diff import change_json
from footprint.render.views.stack_changes import stack_diff_json

__all__ = ["MARKER", "check_view", "comment", "findings", "verdict"]

_CSV_COLUMNS = ("series", "binary", "metric", "old", "new", "rule", "limit", "reason", "verdict")


def check_view(result: CheckResult, top: int) -> View:
    """Return the view of a check. The terminal and Markdown formats list `top` symbols for each binary."""
    return View(
        json=lambda: _json(result),
        blocks=lambda: list(terminal_blocks(result, top)),
        csv=lambda: table_of_objects(_CSV_COLUMNS, _budget_records(result)),
        markdown=lambda: comment(result, top),
    )


def _json(result: CheckResult) -> dict[str, object]:
    return {
        "base": result.base,
        "head": result.head,
        "passed": result.passed,
        "results": _budget_records(result),
        "rows": _symbol_records(result),
        "judgement": result.judgement.value,
        "not_judged": [
            {"series": binary.series, "binary": binary.binary, **not_judged_json(reason, "the base")}
            for binary in result.binaries
            for reason in binary.not_judged
        ],
        "loosened": _loosened_records(result),
        "stacks": [
            {"series": binary.series, "binary": binary.binary, **stack}
            for binary in result.binaries
            if binary.diff and (stack := stack_diff_json(binary.diff.stack))
        ],
        "stale_settings": list(
            dict.fromkeys(text for each in result.binaries for text in each.stale_settings)
        ),
        "advice": [
            {"series": binary.series, "binary": binary.binary, **finding_json(finding)}
            for binary in result.binaries
            for finding in binary.advice
        ],
        "file": str(result.file) if result.file else None,
        "base_file": str(result.base_file) if result.base_file else None,
    }


def _budget_records(result: CheckResult) -> list[dict[str, object]]:
    return [
        {
            "series": binary.series,
            "binary": binary.binary,
            "metric": budget.metric,
            "old": budget.old,
            "new": budget.new,
            "rule": budget.rule,
            "limit": budget.limit,
            "reason": reason_text(budget.reason) if budget.reason else None,
            "verdict": budget.verdict,
            "judgement": budget.judgement.value,
            "renamed_from": str(binary.renamed_from) if binary.renamed_from else None,
        }
        for binary in result.binaries
        for budget in binary.budget_results
    ]


def _loosened_records(result: CheckResult) -> list[dict[str, object]]:
    return [
        {
            "series": binary.series,
            "binary": binary.binary,
            "metric": budget.metric,
            "rule": budget.rule,
            "old_limit": budget.old_limit,
            "new_limit": budget.new_limit,
        }
        for binary in result.binaries
        for budget in binary.loosened
    ]


def _symbol_records(result: CheckResult) -> list[dict[str, object]]:
    records: list[dict[str, object]] = []
    for binary in result.binaries:
        if binary.diff:
            for change in binary.diff.changes:
                records.append({"series": binary.series, "binary": binary.binary, **change_json(change)})
    return records
