"""The result of `check` as a Markdown comment on a pull request.

It is the output of --format markdown, and is also added to a GitHub job's summary. The CI jobs that `init` writes
post it, and find their earlier comment by `MARKER`.
"""

from collections.abc import Iterator
from itertools import islice

from footprint.budgets.results import CheckedBinary, CheckResult
from footprint.builder.diagnosis import Failure
from footprint.judgement.outcome import Judgement
from footprint.render import markdown
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Delta,
    Heading,
    Line,
    Table,
    Verbatim,
    clipped,
    rest_label,
)
from footprint.render.judgement import ICONS
from footprint.render.names import clipped_apart
from footprint.render.views.check.advice import advice_blocks
from footprint.render.views.check.summary import (
    TEXT_WIDTH,
    advice_line,
    findings,
    full_name,
    loosened_lines,
    summary_table,
    unchanged_line,
    verdict,
    what_was_compared,
)
from footprint.render.views.diff import chain_text
from footprint.render.views.stack_changes import frame_and_path_blocks

MARKER = "<!-- footprint-check -->"
# GitHub refuses a comment of 65,536 characters; counting bytes is on the safe side of however it counts.
_MAX_COMMENT_BYTES = 65_000
_SYMBOLS_FOR_TOP_0 = 1000  # --top 0 asks for all symbols
_FEW_SYMBOLS = 3
_LOOSENED_SHOWN = 20  # the headline counts them all
_NAME_WIDTH = 120
_FAILURE_TAIL_CHARACTERS = 2000


def comment(result: CheckResult, top: int) -> str:
    """Return the comment, with at most `top` symbols for each binary, shortened until GitHub would accept it.

    First the symbols are cut down to a few for each binary. Then binaries are left out from the end, so that
    those with the worst verdicts stay.
    """
    symbols = top or _SYMBOLS_FOR_TOP_0
    binaries = max(len(result.binaries), 1)
    while True:
        text = _comment_text(result, max_symbols=symbols, max_binaries=binaries)
        if len(text.encode()) <= _MAX_COMMENT_BYTES or (symbols == 0 and binaries == 0):
            return text
        if symbols > _FEW_SYMBOLS or binaries == 0:
            symbols //= 2
        else:
            binaries = binaries * 2 // 3


def _comment_text(result: CheckResult, max_symbols: int, max_binaries: int) -> str:
    changed = result.changed_binaries
    shown, left_out = changed[:max_binaries], changed[max_binaries:]
    parts = [markdown.render(list(_summary_blocks(result, shown, left_out)))]

    details = [block for binary in shown for block in _symbol_blocks(binary, max_symbols)]
    if details:
        parts.append(f"<details><summary>Top symbols</summary>\n\n{markdown.render(details)}\n</details>\n")
    if stack := [block for binary in shown for block in _stack_blocks(binary, max_symbols)]:
        parts.append(
            f"<details><summary>Stack frames and the deepest path</summary>\n\n{markdown.render(stack)}\n</details>\n"
        )
    if advice := [block for binary in shown for block in advice_blocks(binary)]:
        parts.append(markdown.render(advice))
    return "\n".join([*parts, MARKER + "\n"])


def _summary_blocks(
    result: CheckResult, shown: list[CheckedBinary], left_out: list[CheckedBinary]
) -> Iterator[Block]:
    yield Heading(f"{_icon(result)} {verdict(result)}")
    yield from islice(loosened_lines(result.binaries), _LOOSENED_SHOWN)
    yield Line(what_was_compared(result))
    if shown:
        yield summary_table(shown)
    if left_out:
        yield Line(f"{len(left_out):,} more binaries changed; --format json lists them all.")
    yield from unchanged_line(result)

    for binary in shown:
        yield from findings(binary)
        if binary.failure:
            yield from _failure_blocks(full_name(binary), binary.failure)
    yield from advice_line(result)


def _icon(result: CheckResult) -> str:
    if not result.passed:
        return ICONS[Judgement.BREACHED]
    if result.loosened_count:
        return ICONS[Judgement.NOT_JUDGED]
    return ICONS[result.judgement]


def _failure_blocks(name: str, failure: Failure) -> Iterator[Block]:
    yield Line(f"{name}: {failure.stage} failed: {clipped(failure.message, TEXT_WIDTH)}", "bad")
    if failure.tail:
        yield Verbatim(failure.tail[-_FAILURE_TAIL_CHARACTERS:])


def _stack_blocks(binary: CheckedBinary, count: int) -> list[Block]:
    if not (binary.stack_changes and count):
        return []
    return [Heading(full_name(binary)), *frame_and_path_blocks(binary.stack_changes, count)]


def _symbol_blocks(binary: CheckedBinary, count: int) -> list[Block]:
    """Return a table of a binary's largest changes. The rest get one row for each region, so that it adds up."""
    largest = binary.resized_symbols[:count]
    if not largest:
        return []
    names = clipped_apart((change.name for change in largest), _NAME_WIDTH)
    rows: list[list[Cell]] = [
        [
            Delta(change.delta),
            change.region,
            Code(names[change.name]),
            clipped(change.file or "", _NAME_WIDTH),
            clipped(chain_text(change), TEXT_WIDTH),
        ]
        for change in largest
    ]
    for rest in binary.remaining_changes(listed=count):
        rows.append([Delta(rest.delta), rest.region, rest_label(rest.changes), None, None])
    return [Heading(full_name(binary)), Table(("change", "region", "symbol", "file", "kept by"), rows)]
