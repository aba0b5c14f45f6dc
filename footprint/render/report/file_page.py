"""The report on one binary as a self-contained HTML file.

Jinja templates in page/file/ write the text, the tables and the layout. The scripts draw the treemap and the symbol
table, and follow the references, from the JSON that is made here. page/file/main.js unpacks it.
"""

from collections.abc import Sequence

from footprint.binary.figures import DYNAMIC_LINKING
from footprint.binary.references.explanation import ReferenceKind
from footprint.render.names import ShortNames
from footprint.render.report import file_sentences, memory_picture
from footprint.render.report.assemble import PageParts
from footprint.render.report.sentences import percent
from footprint.render.report.symbol_data import page_text, symbols_that_fit
from footprint.render.views.diff import diff_notes
from footprint.render.views.model import model_view
from footprint.render.views.stack_changes import depth_lines
from footprint.review.one_file.links import LinkNode
from footprint.review.one_file.result import FilePart, FileReport
from footprint.review.one_file.symbols import FileSymbol

_SCRIPTS = ("references.js", "main.js")
_REFERENCE_KINDS = list(ReferenceKind)

# The smallest symbols are left out to keep their names and sizes within this.
SYMBOL_BYTES = 8_000_000
_TENSORS_SHOWN = 10


class SymbolRows:
    """Finds a symbol's row in the page's table, so that the other parts can link to it."""

    def __init__(self, symbols: Sequence[FileSymbol]) -> None:
        self._rows: dict[tuple[str, str | None, bool], dict[str, int]] = {}
        for index, symbol in enumerate(symbols):
            namesakes = self._rows.setdefault((symbol.name, symbol.file, not symbol.size), {})
            namesakes.setdefault(symbol.suffix, index)
        # By row, the suffixes without which two symbols would read the same.
        self.suffixes = {
            index: symbol.suffix
            for index, symbol in enumerate(symbols)
            if symbol.suffix and len(self._rows[symbol.name, symbol.file, not symbol.size]) > 1
        }

    def find(self, name: str, file: str | None, suffix: str | None, *, is_removed: bool) -> int | None:
        """Return a symbol's first row. With no `suffix`, one of several clones has none: a guess could be wrong."""
        namesakes = self._rows.get((name, file or None, is_removed), {})
        if suffix is not None:
            return namesakes.get(suffix)
        return next(iter(namesakes.values())) if len(namesakes) == 1 else None


def file_page(report: FileReport) -> str:
    """Return the HTML page of one binary."""
    names = ShortNames(symbol.name for symbol in report.symbols)
    data = symbols_that_fit(report.symbols, names, SYMBOL_BYTES)
    listed = report.symbols[: len(data["symbols"])]
    rows = SymbolRows(listed)
    in_trouble = report.region_in_trouble
    data |= {
        "regions": [region.name for region in report.regions],
        "firstRegion": in_trouble.name if in_trouble else None,
        "noReferences": page_text(report.obstacles.get(FilePart.REFERENCES, "")),
        **_places(listed, rows),
        **_graph(report.links, report.symbols, len(listed)),
    }

    diff = report.growth.comparable_diff if report.growth else None
    variables = {
        "report": report,
        "names": names,
        "symbol_rows": rows,
        "sentences": file_sentences,
        "percent": percent,
        "picture": memory_picture,
        "diff": diff,
        "diff_notes": diff_notes(diff) if diff else (),
        "depth_changes": list(depth_lines(diff.stack)) if diff and diff.stack else (),
        "model_blocks": model_view(report.models, _TENSORS_SHOWN).blocks() if report.models else (),
    }
    title = f"{file_sentences.file_names(report)[0]}: {file_sentences.file_headlines(report)[0].answer}"
    return PageParts("file", _SCRIPTS, variables).join(title, data)


def _places(symbols: Sequence[FileSymbol], rows: SymbolRows) -> dict[str, object]:
    """Return a list each of the symbols' addresses, lines and sections, and by index what only some have.

    Addresses are text, because JavaScript's numbers do not hold 64 bits. A suffix is given only where nothing else
    tells two rows apart. "firstRows" leads from the second row of a copied symbol to its first. "headers" has
    the file of a line that is not in the symbol's own file.
    """
    places = [symbol.location for symbol in symbols]
    sections = {name: index for index, name in enumerate(dict.fromkeys(symbol.section for symbol in symbols))}
    first_rows = {symbol.key: index for index, symbol in reversed(list(enumerate(symbols))) if symbol.size}
    return {
        "addresses": ["" if place.address is None else f"{place.address:x}" for place in places],
        "spans": {
            index: [[f"0x{span.start:x}", len(span)] for span in symbol.spans]
            for index, symbol in enumerate(symbols)
            if symbol.spans
        },
        "lines": [place.line or 0 for place in places],
        "headers": {
            index: page_text(place.source)
            for index, place in enumerate(places)
            if place.source and place.source != symbols[index].file
        },
        "sectionNames": [name and page_text(name) for name in sections],
        "sections": [sections[symbol.section] for symbol in symbols],
        "suffixes": {index: page_text(suffix) for index, suffix in rows.suffixes.items()},
        "firstRows": {
            index: first_rows[symbol.key]
            for index, symbol in enumerate(symbols)
            if symbol.size and first_rows[symbol.key] != index
        },
    }


def _graph(links: Sequence[LinkNode], symbols: Sequence[FileSymbol], listed: int) -> dict[str, object]:
    """Return each node as [symbol, size, parent, target, ...], with -1 for a symbol or a parent that it lacks.

    A target is its node times the number of kinds, plus the index of the reference's kind.
    """
    kinds = {kind: index for index, kind in enumerate(_REFERENCE_KINDS)}
    nodes = []
    members: dict[int, list[int]] = {}
    for index, node in enumerate(links):
        if node.member is not None:
            members.setdefault(node.member, []).append(index)
        symbol = node.symbol if node.symbol is not None and node.symbol < listed else -1
        targets = (target * len(kinds) + kinds[kind] for target, kind in node.targets)
        nodes.append([symbol, node.size, -1 if node.parent is None else node.parent, *targets])
    return {
        "nodes": nodes,
        "members": list(members.values()),
        "referenceKinds": [kind.value for kind in _REFERENCE_KINDS],
        "roots": {index: node.root.value for index, node in enumerate(links) if node.root},
        # The PLT and the GOT, which `why` looks through.
        "passedThrough": [
            index
            for index, node in enumerate(links)
            if node.symbol is not None and symbols[node.symbol].name == DYNAMIC_LINKING
        ],
    }
