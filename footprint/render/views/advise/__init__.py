"""The output of `footprint advise`: a table of the findings, and then each one in full.

CSV has a row for each finding and region. docs/advise.md lists the JSON keys.
"""

from collections.abc import Iterator, Mapping, Sequence

from footprint.advice.command import AdvisedBinary
from footprint.advice.finding import Finding, Place, Risk
from footprint.advice.need import Choice
from footprint.render.document import (
    Block,
    Cell,
    Code,
    Heading,
    Line,
    StyledText,
    Table,
    Verbatim,
    View,
    plural,
    rest_label,
    split_top,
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
    choice = binary.choice
    return {
        "path": binary.path,
        "series": binary.series,
        "binary": binary.binary,
        "findings": [
            _finding_json(finding) | {"chosen": None if choice is None else finding in choice.findings}
            for finding in binary.advice.findings
        ],
        "estimate": binary.advice.estimate_of_all,
        "combined": None,
        "need": choice
        and {"needed": dict(choice.needed), "freed": dict(choice.freed), "met": choice.is_enough},
        "missing": list(binary.advice.unchecked),
    }


def _finding_json(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "summary": finding.summary,
        "fix": finding.fix,
        "risk": finding.risk.value,
        "check": finding.to_check or None,
        "symbols": [place.symbol for place in finding.places],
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
    rows: list[list[Cell]] = [
        [
            binary.path,
            binary.series,
            binary.binary,
            finding.rule,
            finding.risk.value,
            region,
            size,
            finding.summary,
        ]
        for binary in binaries
        for finding in binary.advice.findings
        for region, size in finding.saving.by_region.items()
    ]
    return Table(("path", "series", "binary", "rule", "risk", "region", "estimate", "summary"), rows)


def bytes_in_regions(saved: Mapping[str, int]) -> str:
    """Return a saving as a phrase: "3,120 B of FLASH and 96 B of RAM"."""
    largest_first = sorted(saved.items(), key=lambda item: -item[1])
    gains = " and ".join(f"{size:,} B of {region}" for region, size in largest_first if size > 0)
    costs = " and ".join(f"{-size:,} B of {region}" for region, size in largest_first if size < 0)
    return f"{gains or 'nothing'}, at a cost of {costs}" if costs else gains or "nothing"


def _blocks(binary: AdvisedBinary, top: int) -> Iterator[Block]:
    name, advice = binary.path or f"{binary.series}/{binary.binary}", binary.advice
    findings = binary.choice.findings if binary.choice else advice.findings
    if binary.choice:
        yield _answer_to_need(name, binary.choice)
    elif findings:
        count, saving = plural(len(findings), "finding"), bytes_in_regions(advice.estimate_of_all)
        yield Line(f"{name}: {count}, for an estimated {saving}")
    else:
        yield Line(f"{name}: nothing worth doing", "good")
    if advice.unchecked:
        yield Line(
            f"More could be checked with {' and '.join(map(_WHAT_IT_WOULD_ALLOW.__getitem__, advice.unchecked))}.",
            "dim",
        )
    if not findings:
        return
    shown, rest = split_top(findings, 0 if binary.choice else top)
    regions = [
        region.name
        for region in advice.regions
        if any(region.name in each.saving.by_region for each in findings)
    ]
    rows = [_summary_row(number, finding, regions) for number, finding in enumerate(shown, 1)]
    if rest:
        rows.append([None, *(None for _ in regions), None, None, rest_label(rest)])
    yield Table(("", *regions, "risk", "rule", "finding"), rows)
    for number, finding in enumerate(shown, 1):
        yield from _finding_blocks(number, finding)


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


def _summary_row(number: int, finding: Finding, regions: Sequence[str]) -> list[Cell]:
    saved = finding.saving.by_region
    risk = StyledText(finding.risk.value, "good" if finding.risk is Risk.NONE else "warn")
    return [number, *(saved.get(region) for region in regions), risk, finding.rule, finding.summary]


def _finding_blocks(number: int, finding: Finding) -> Iterator[Block]:
    yield Heading(f"{number}. {finding.rule}: about {bytes_in_regions(finding.saving.by_region)}")
    yield Line(finding.summary)
    if finding.places:
        yield _places_table(finding.places)
    if len(finding.chain) > 1:
        yield Line(f"Pulled in by {' → '.join(place.symbol for place in finding.chain)}")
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
