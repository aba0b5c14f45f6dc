"""The JSON from which both pages draw their treemap and their symbol table. page/shared/symbols.js unpacks it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

from footprint.render.document import clipped
from footprint.render.names import ShortNames
from footprint.render.report.assemble import json_size
from footprint.render.terminal import printable

_NAME_WIDTH = 400
_MEASURED_AT_ONCE = 20


class ListedSymbol(Protocol):
    """What the pages need of a symbol. `review.symbols.SymbolSize` explains the fields."""

    @property
    def name(self) -> str: ...
    @property
    def file(self) -> str | None: ...
    @property
    def region(self) -> str: ...
    @property
    def component(self) -> str | None: ...
    @property
    def size(self) -> int: ...
    @property
    def delta(self) -> int | None: ...
    @property
    def shares(self) -> Sequence[tuple[str | None, int]]: ...


def page_text(text: str, width: int = _NAME_WIDTH) -> str:
    """Return a user's text as a page's JSON holds it: of bounded length, and with no control character."""
    return printable(clipped(text, width))


def spellings(name: str, names: ShortNames, *, on_tile: bool = False) -> str | list[str]:
    """Return a name alone or, if it has short forms, [whole, in a table] or [whole, in a table, on a tile]."""
    forms = [name, names.in_table(name)]
    if on_tile:
        forms.append(names.on_tile(name))
    if all(form == name for form in forms):
        return page_text(name)
    return [page_text(form) for form in forms]


def symbols_that_fit(symbols: Sequence[ListedSymbol], names: ShortNames, max_bytes: int) -> dict[str, Any]:
    """Return the first of these symbols, as many as fit in `max_bytes`.

    Each is [name, index of the file, region, component, size, change]. The others are summed in "omitted", as
    [region, component, size], so that the treemap still adds up.
    """
    entries: list[object] = []
    file_indexes: dict[str | None, int] = {}
    bytes_left = max_bytes
    for start in range(0, len(symbols), _MEASURED_AT_ONCE):
        batch = symbols[start : start + _MEASURED_AT_ONCE]
        new_files = list(dict.fromkeys(symbol.file for symbol in batch if symbol.file not in file_indexes))
        file_indexes.update({file: len(file_indexes) + offset for offset, file in enumerate(new_files)})
        packed = [_pack(symbol, file_indexes[symbol.file], names) for symbol in batch]
        bytes_left -= json_size([packed, new_files])
        if bytes_left < 0:
            break
        entries += packed

    omitted: Counter[tuple[str, str | None]] = Counter()
    for symbol in symbols[len(entries) :]:
        for component, size in symbol.shares or [(symbol.component, symbol.size)]:
            omitted[symbol.region, component] += size
    return {
        "files": [file and page_text(file) for file in file_indexes],
        "symbols": entries,
        "omittedCount": len(symbols) - len(entries),
        "omitted": [[region, component, size] for (region, component), size in omitted.items()],
    }


def _pack(symbol: ListedSymbol, file_index: int, names: ShortNames) -> list[object]:
    name = spellings(symbol.name, names, on_tile=True)
    return [name, file_index, symbol.region, symbol.shares or symbol.component, symbol.size, symbol.delta]
