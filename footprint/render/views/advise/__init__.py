"""The output of `footprint advise`: a table of the findings, and then each one in full.

CSV has a row for each finding and region. docs/advise.md lists the JSON keys.
"""

from collections.abc import Iterator, Sequence

from footprint.advice.command import AdvisedBinary
from footprint.advice.finding import Finding, Place
from footprint.advice.need import Choice
from footprint.advice.verification import FixOutcome, Verification
from footprint.binary.figures import Region
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    Table,
    Verbatim,
    View,
    bytes_in_regions,
    plural,
    rest_label,
    split_top,
)
from footprint.render.views.advise.phrases import risk_cell
from footprint.render.views.advise.verified import (
    OUTCOME_CELLS,
    outcome_lines,
    summary_lines,
    verification_json,
)

_MOST_PLACES = 5
_WHAT_IT_WOULD_ALLOW = {
    "map": "a link map (-Wl,-Map=NAME.map)",
    "debug data": "debug data (-g, which changes no size)",
}


def advise_view(binaries: Sequence[AdvisedBinary], top: int) -> View:
    """Return the view of the advice on some binaries. `top` limits the findings that people read; 0 shows all."""
    return View(
        json=lambda: {"binaries": [_binary_json(binary) for binary in binaries]},
        blocks=lambda: [block for binary in binaries for block in _blocks(binary, top)],
        csv=lambda: _csv(binaries),
    )


def _binary_json(binary: AdvisedBinary) -> dict[str, object]:
    choice, verification, fault = binary.choice, binary.verification or Verification(), binary.fault
    return {
        "path": binary.path,
        "series": binary.series,
        "binary": binary.binary,
        "findings": [
            finding_json(finding)
            | {
                "measured": _measured(verification, index, finding),
                "verification": verification_json(verification, index),
                "chosen": None if choice is None else finding in choice.findings,
            }
            for index, finding in enumerate(binary.advice.findings)
        ],
        "estimate": binary.advice.estimate_of_all,
        "combined": None if verification.combined is None else dict(verification.combined),
        "tested_by": list(verification.tests),
        "need": choice
        and {"needed": dict(choice.needed), "freed": dict(choice.freed), "met": choice.is_enough},
        "missing": list(binary.advice.unchecked),
        "skipped": binary.obstacle,
        "failure": fault and {"stage": fault.stage, "message": fault.message, "build_log": fault.log},
    }


def _measured(verification: Verification, index: int, finding: Finding) -> dict[str, int] | None:
    """Return the bytes that a fix saved in every region that it changed, or was expected to."""
    fix = verification.tried.get(index)
    if fix is None or fix.measured is None:
        return None
    return {**dict.fromkeys(finding.saving.by_region, 0), **fix.measured}


def finding_json(finding: Finding) -> dict[str, object]:
    """Return a finding that was not verified."""
    return {
        "rule": finding.rule,
        "summary": finding.summary,
        "fix": finding.fix,
        "risk": finding.risk.value,
        "check": finding.to_check or None,
        "symbols": finding.symbols,
        "places": [_place_json(place) for place in finding.places],
        "chain": [_place_json(place) for place in finding.chain],
        "estimate": finding.saving.by_region,
        "measured": None,
    }


def _place_json(place: Place) -> dict[str, object]:
    return {
        "name": place.symbol,
        "file": place.file,
        "line": place.line,
        "size": place.size,
        "detail": place.detail or None,
    }


def _csv(binaries: Sequence[AdvisedBinary]) -> Table:
    rows: list[list[Cell]] = []
    for binary in binaries:
        verification = binary.verification or Verification()
        for index, finding in enumerate(binary.advice.findings):
            estimate, measured = finding.saving.by_region, _measured(verification, index, finding) or {}
            outcome = verification.tried[index].outcome.value if index in verification.tried else None
            start = [binary.path, binary.series, binary.binary, finding.rule, finding.risk.value]
            for region in {**estimate, **measured}:
                rows.append(
                    [*start, region, estimate.get(region, 0), finding.summary, measured.get(region), outcome]
                )
    columns = (
        "path",
        "series",
        "binary",
        "rule",
        "risk",
        "region",
        "estimate",
        "summary",
        "measured",
        "outcome",
    )
    return Table(columns, rows)


def _blocks(binary: AdvisedBinary, top: int) -> Iterator[Block]:
    name, advice, choice = binary.name, binary.advice, binary.choice
    if fault := binary.fault:
        yield Line(f"{name}: {fault.stage} failed: {fault.message}", "bad")
        if fault.tail:
            yield Verbatim(fault.tail)
        yield Line(f"The whole log: {fault.log}", "dim")
        return
    if binary.obstacle:
        yield Line(f"{name}: no advice, since it {binary.obstacle}", "warn")
        return

    # A finding keeps its number when only some are shown.
    findings = [
        (index, finding)
        for index, finding in enumerate(advice.findings)
        if not choice or finding in choice.findings
    ]
    if choice:
        yield _answer_to_need(name, choice)
    elif findings and binary.verification and binary.verification.tried:
        yield Line(f"{name}: {plural(len(findings), 'finding')}")
    elif findings:
        count, saving = plural(len(findings), "finding"), bytes_in_regions(advice.estimate_of_all)
        yield Line(f"{name}: {count}, for an estimated {saving}")
    else:
        yield Line(f"{name}: nothing worth doing", "good")
    for region in advice.regions:
        if region.overflow:
            yield Line(f"It overflows {region.name} by {region.overflow:,} B.", "bad")
    if binary.verification and advice.findings:
        listed = dict(findings)
        not_listed = {index: each.rule for index, each in enumerate(advice.findings) if index not in listed}
        yield from summary_lines(binary.verification, not_listed)
    if advice.unchecked:
        yield Line(
            f"More could be checked with {' and '.join(map(_WHAT_IT_WOULD_ALLOW.__getitem__, advice.unchecked))}.",
            "dim",
        )
    if not findings:
        return
    verification = binary.verification or Verification()
    shown, rest = split_top(findings, 0 if choice else top)
    table = _summary_table(shown, advice.regions, verification)
    if rest:
        table = Table(table.columns, [*table.rows, [*(None for _ in table.columns[1:]), rest_label(rest)]])
    yield table
    for index, finding in shown:
        yield from _finding_blocks(index, finding, verification)


def _answer_to_need(name: str, choice: Choice) -> Line:
    needed, freed = bytes_in_regions(choice.needed), bytes_in_regions(choice.freed)
    if choice.is_enough:
        count = plural(len(choice.findings), "finding")
        return Line(f"{name}: for {needed}, {count} would free an estimated {freed}", "good")
    if not choice.findings:
        return Line(f"{name}: no finding frees any of the {needed}", "bad")
    return Line(
        f"{name}: no set of findings frees {needed}; all that help would free an estimated {freed}", "bad"
    )


def _summary_table(
    findings: Sequence[tuple[int, Finding]], all_regions: Sequence[Region], verification: Verification
) -> Table:
    """Return a row for each finding. After --verify, each region has a column for what was measured."""
    measured = {index: fix.measured for index, fix in verification.tried.items() if fix.measured is not None}
    changed = {
        name for index, each in findings for name in (*each.saving.by_region, *measured.get(index, ()))
    }
    regions = [region.name for region in all_regions if region.name in changed]
    columns = [column for name in regions for column in ((name, "measured") if measured else (name,))]
    rows = []
    for index, finding in findings:
        row: list[Cell] = [index + 1]
        for name in regions:
            row.append(finding.saving.by_region.get(name))
            if measured:
                row.append(measured[index].get(name, 0) if index in measured else None)
        if verification.tried:
            row.append(
                OUTCOME_CELLS[verification.tried[index].outcome] if index in verification.tried else None
            )
        rows.append([*row, risk_cell(finding.risk), finding.rule, finding.summary])
    return Table(
        ("", *columns, *(["rebuilt"] if verification.tried else []), "risk", "rule", "finding"), rows
    )


def _finding_blocks(index: int, finding: Finding, verification: Verification) -> Iterator[Block]:
    yield Heading(f"{index + 1}. {finding.rule}: about {bytes_in_regions(finding.saving.by_region)}")
    yield from outcome_lines(verification, index)
    yield Line(finding.summary)
    if finding.places:
        yield _places_table(finding.places)
    if len(finding.chain) > 1:
        yield Line(f"Pulled in by {' → '.join(place.symbol for place in finding.chain)}")
    if index in verification.tried and verification.tried[index].outcome is FixOutcome.DROPPED:
        yield Line("The fix that was dropped:")
    else:
        yield Line("Fix:")
    yield Verbatim(finding.fix)
    if finding.to_check:
        yield Line(f"Check {finding.to_check}.", "warn")


def _places_table(places: Sequence[Place]) -> Table:
    shown, rest = split_top(places, _MOST_PLACES)
    rows: list[list[Cell]] = [
        [
            place.size,
            Code(place.symbol),
            f"{place.file}:{place.line}" if place.line else place.file,
            place.detail or None,
        ]
        for place in shown
    ]
    if rest:
        rows.append([sum(place.size or 0 for place in rest) or None, rest_label(rest), None, None])
    columns = ("bytes", "symbol", "file", "")
    used = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    return Table([columns[index] for index in used], [[row[index] for index in used] for row in rows])
