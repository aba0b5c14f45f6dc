"""The result of `check`, laid out for a terminal."""

from collections.abc import Iterator

from footprint.budgets.results import CheckResult
from footprint.render.document import Block, Heading, Line
from footprint.render.views.check.advice import advice_blocks
from footprint.render.views.check.summary import (
    advice_line,
    findings,
    full_name,
    loosened_lines,
    summary_table,
    unchanged_line,
    verdict,
    what_was_compared,
)
from footprint.render.views.diff import change_blocks
from footprint.render.views.log import failure_blocks
from footprint.render.views.stack_changes import frame_and_path_blocks


def terminal_blocks(result: CheckResult, top: int) -> Iterator[Block]:
    """Yield the verdict, the summary table, the findings, the `top` symbols of each changed binary, and advice."""
    changed = result.changed_binaries
    yield Heading(verdict(result))
    yield from loosened_lines(result.binaries)
    yield Line(what_was_compared(result))
    if changed:
        yield summary_table(changed)
    yield from unchanged_line(result)

    for binary in changed:
        yield from findings(binary)
        if binary.failure:
            yield from failure_blocks(full_name(binary), binary.failure, binary.build_log)
    yield from advice_line(result)

    for binary in changed:
        if binary.diff and (binary.diff.changes or binary.stack_changes):
            yield Heading(full_name(binary))
            yield from change_blocks(binary.diff, top)
        if binary.stack_changes:
            yield from frame_and_path_blocks(binary.stack_changes, top)
    for binary in changed:
        yield from advice_blocks(binary)
