"""Source lines for the places of the findings that are reported."""

from collections.abc import Sequence
from dataclasses import replace

from footprint.advice.evidence.declarations import declarations
from footprint.advice.finding import Finding, Place
from footprint.advice.subject import Subject
from footprint.binary.paths import file_name

_MOST_PLACES = 5  # of each finding; each may cost the reading of a unit


def with_lines(subject: Subject, findings: Sequence[Finding]) -> list[Finding]:
    """Add the line of the definition to each finding's largest places, and to its chain."""
    nodes: dict[tuple[str, str | None], int] = {}
    for node, piece in enumerate(subject.nodes if findings else ()):
        nodes.setdefault((piece.owner.name, piece.owner.file), node)

    def located(place: Place) -> Place:
        node = nodes.get((place.symbol, place.file))
        if node is None or place.line or not place.file or subject.is_toolchains(node):
            return place
        entry = declarations(subject).entry(node)
        position = declarations(subject).position(entry) if entry else None
        if position is None:
            return place
        path, line = position
        # A place names the file that was compiled, but the line may be one of a header.
        return replace(
            place, file=place.file if file_name(path) == file_name(place.file) else path, line=line
        )

    return [
        replace(
            finding,
            places=(*map(located, finding.places[:_MOST_PLACES]), *finding.places[_MOST_PLACES:]),
            chain=tuple(map(located, finding.chain)),
        )
        for finding in findings
    ]
