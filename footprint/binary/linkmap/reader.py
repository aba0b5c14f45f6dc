"""Reading a link map: recognising which linker wrote the text, and passing it to that linker's reader.

To support another linker, write a module with a `MapFormat` named FORMAT, and add it to `_FORMATS`.
Whether a map belongs to a given ELF file is a separate question, which matching.py answers.
"""

from pathlib import Path

from footprint.binary.linkmap import armlink, gnu, gold, iar, lld, mold, ti
from footprint.binary.linkmap.contents import LinkMap, MapFormat
from footprint.binary.linkmap.other_formats import unknown_map_error
from footprint.text.read import read_text

# The first that recognises a text reads it.
_FORMATS: list[MapFormat] = [
    lld.FORMAT,
    mold.FORMAT,
    gnu.FORMAT,
    armlink.FORMAT,
    iar.FORMAT,
    ti.FORMAT,
    gold.FORMAT,
]


def read_map(path: Path) -> LinkMap:
    """Read and parse a map file. Raises `InputError` if it is missing, damaged or no link map."""
    return parse_map(read_text(path), path)


def is_map(text: str) -> bool:
    """Return whether a text, or the start of one, is a map that `parse_map` knows."""
    return any(map_format.recognises(text) for map_format in _FORMATS)


def parse_map(text: str, source: object) -> LinkMap:
    """Parse the text of a map from any supported linker. `source` is what error messages call it."""
    for map_format in _FORMATS:
        if map_format.recognises(text):
            return map_format.parse(text, source)
    raise unknown_map_error(text, source)
