"""The findings at the end of a `check` that failed for size."""

from collections.abc import Iterator

from footprint.budgets.results import CheckedBinary
from footprint.render.document import Block, Heading, Line, Verbatim, bytes_in_regions, clipped
from footprint.render.views.check.summary import TEXT_WIDTH, full_name

_SYMBOLS_NAMED = 3
_FIX_LINES = 6


def advice_blocks(binary: CheckedBinary) -> Iterator[Block]:
    """Yield each of a binary's findings in a few lines."""
    if not binary.advice:
        return
    yield Heading(f"To get bytes back in {full_name(binary)}")
    for number, finding in enumerate(binary.advice, 1):
        saving = bytes_in_regions(finding.saving.by_region)
        yield Line(f"{number}. {finding.rule}, about {saving}: {clipped(finding.summary, TEXT_WIDTH)}")
        if names := [place.symbol for place in finding.places]:
            more = f" and {len(names) - _SYMBOLS_NAMED:,} more" if len(names) > _SYMBOLS_NAMED else ""
            yield Line(f"In {clipped(', '.join(names[:_SYMBOLS_NAMED]), TEXT_WIDTH)}{more}.", "dim")
        lines = [clipped(line, TEXT_WIDTH) for line in finding.fix.splitlines()]
        yield Verbatim("\n".join([*lines[:_FIX_LINES], "…"] if len(lines) > _FIX_LINES else lines))
        if finding.to_check:
            yield Line(f"Check {clipped(finding.to_check, TEXT_WIDTH)}.", "warn")
    yield Line(
        "These are estimates. `footprint advise` lists all in full, and --verify measures the flags.", "dim"
    )
