"""Source lines for the places of the findings that are reported."""

from collections.abc import Sequence
from dataclasses import replace

from footprint.advice.evidence.declarations import declarations
from footprint.advice.finding import Finding, Place
from footprint.advice.subject import Subject
from footprint.binary.dwarf.codes import DW_AT_comp_dir
from footprint.binary.elf import STB_GLOBAL
from footprint.binary.paths import Roots, file_name

_MOST_PLACES = 5  # of each finding; each may cost the reading of a unit


def with_lines(subject: Subject, findings: Sequence[Finding]) -> list[Finding]:
    """Add the line of the definition to each finding's largest places, and to its chain."""
    nodes: dict[tuple[str, str | None], int] = {}
    for node, piece in enumerate(subject.nodes if findings else ()):
        nodes.setdefault((piece.owner.name, piece.owner.file), node)

    roots = Roots(subject.image.options.roots)

    def located(place: Place) -> Place:
        node = nodes.get((place.symbol, place.file))
        if node is None or place.line or not place.file or subject.is_toolchains(node):
            return place
        entry = declarations(subject).entry(node)
        position = declarations(subject).position(entry) if entry else None
        if entry is None or position is None:
            return place
        path, line = position
        compiled_in = entry.unit.skeleton.top.text(DW_AT_comp_dir)
        if file_name(path) == file_name(place.file):
            return replace(place, line=line)
        # A place names the file that was compiled. A header may define it, but GCC can also give a prototype's line.
        symbol = subject.nodes[node].symbol
        if subject.is_code(node) and symbol and symbol.binding == STB_GLOBAL:
            return place
        return replace(place, file=roots.source(path, compiled_in), line=line)

    return [
        replace(
            finding,
            places=(*map(located, finding.places[:_MOST_PLACES]), *finding.places[_MOST_PLACES:]),
            chain=tuple(map(located, finding.chain)),
        )
        for finding in findings
    ]
