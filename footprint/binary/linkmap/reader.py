"""Reading a link map: recognising which linker wrote the text, and passing it to that linker's reader.

To support another linker, write a module with a `MapFormat` named FORMAT, and add it to `_READERS`.
Whether a map belongs to a given ELF file is a separate question, which matching.py answers.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from footprint.binary.linkmap.contents import LinkMap, MapFormat
from footprint.text.read import read_text

# Modules of this package. The first that recognises a text reads it.
_READERS = ("lld", "mold", "gnu", "armlink", "iar", "ti", "gold")


def read_map(path: Path) -> LinkMap:
    """Read and parse a map file. Raises `InputError` if it is missing, damaged or no link map."""
    return parse_map(read_text(path), path)


def is_map(text: str) -> bool:
    """Return whether a text, or the start of one, is a map that `parse_map` knows."""
    return any(map_format.recognises(text) for map_format in _formats())


def parse_map(text: str, source: object) -> LinkMap:
    """Parse the text of a map from any supported linker. `source` is what error messages call it."""
    for map_format in _formats():
        if map_format.recognises(text):
            return map_format.parse(text, source)
    from footprint.binary.linkmap.other_formats import unknown_map_error

    raise unknown_map_error(text, source)


def _formats() -> Iterator[MapFormat]:
    """Import each reader only when its turn comes. Together they take longer to import than a small map to read."""
    for name in _READERS:
        yield import_module(f"footprint.binary.linkmap.{name}").FORMAT
