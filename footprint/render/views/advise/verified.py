"""The wording and the JSON of what `advise --verify` measured."""

from collections.abc import Iterator, Mapping

from footprint.advice.verification import BuildFault, FixOutcome, TriedFix, Verification
from footprint.render.document import Block, Line, StyledText, bytes_in_regions

OUTCOME_CELLS = {
    FixOutcome.SAVES: StyledText("saves", "good"),
    FixOutcome.NO_SAVING: StyledText("no saving", "dim"),
    FixOutcome.DROPPED: StyledText("dropped", "bad"),
    FixOutcome.NOT_APPLIED: StyledText("not applied", "warn"),
}
_BROKEN = {"run": "`run` fails", "evaluate": "`evaluate` fails", "link": "it does not link"}


def reason(fix: TriedFix) -> str | None:
    """Return why a fix was dropped or not applied."""
    if fix.fault:
        return _fault_text(fix.fault)
    phrases = [
        f"{metric} is missing"
        if value is None
        else f"{metric} is {value:,.10g}, beyond its limit of {bound:,.10g}"
        for metric, value, bound in fix.missed_limits
    ]
    return "; ".join(phrases) or None


def _fault_text(fault: BuildFault) -> str:
    if fault.stage in ("flags", "measure"):
        return fault.message
    return f"{_BROKEN.get(fault.stage, 'the build fails')}: {fault.message}"


def verification_json(verification: Verification, index: int) -> dict[str, object] | None:
    """Return what became of one finding, or None if it was not tried."""
    fix = verification.tried.get(index)
    if fix is None:
        return None
    clash = verification.clashes.get(index)
    return {
        "outcome": fix.outcome.value,
        "reason": _clash_text(clash) if clash else reason(fix),
        "build_log": fix.fault.log if fix.fault else None,
        "in_combined": index in verification.in_combined,
    }


def summary_lines(verification: Verification, not_listed: Mapping[int, str]) -> Iterator[Block]:
    """Yield what all the fixes that helped save together, and how far that was tested.

    `not_listed` has the rules of the findings that --need left out, whose numbers would mean nothing to a reader.
    """
    if not verification.tried:
        yield Line("None of these fixes is a flag, so there was nothing to rebuild with.", "dim")
        return
    if verification.combined is None:
        yield Line("Measured: none of the flags saves anything.", "warn")
        return
    numbers = [
        f"{index + 1} ({not_listed[index]}, not chosen)" if index in not_listed else str(index + 1)
        for index in verification.in_combined
    ]
    saving = bytes_in_regions(verification.combined)
    if len(numbers) == 1:
        yield Line(f"Measured: fix {numbers[0]} saves {saving}.", "good")
    else:
        yield Line(
            f"Measured: fixes {', '.join(numbers[:-1])} and {numbers[-1]} together save {saving}.", "good"
        )
    if fault := verification.failing_test:
        yield Line(f"With no fix at all, {_fault_text(fault)}. So it has tested none of them.", "warn")
    if verification.tests:
        tests = " and ".join(f"`{name}`" for name in verification.tests)
        yield Line(f"That build passed {tests}.", "dim")
    elif not fault:
        yield Line(
            "No test is configured (`run` or `evaluate`), so test the firmware before you ship it.", "dim"
        )


def outcome_lines(verification: Verification, index: int) -> Iterator[Block]:
    """Yield what a rebuild showed about one finding."""
    fix = verification.tried.get(index)
    if fix is None:
        return
    if fix.measured is not None:
        tone = OUTCOME_CELLS[fix.outcome].tone
        yield Line(f"Measured: it saves {bytes_in_regions(fix.measured)}.", tone)
    elif fix.outcome is FixOutcome.NOT_APPLIED:
        yield Line(f"Not applied, so not measured: {reason(fix)}.", "warn")
    else:
        yield Line(f"Dropped: {reason(fix)}", "bad")
    if clash := verification.clashes.get(index):
        yield Line(f"Left out of the total: {_clash_text(clash)}", "warn")
    if (fault := (clash or fix).fault) and fault.log:
        yield Line(f"The whole log: {fault.log}", "dim")


def _clash_text(clash: TriedFix) -> str:
    return f"with the other fixes, {reason(clash) or 'it makes the binary larger'}"
