"""Reading a link map: recognising which linker wrote the text, and passing it to that linker's parser.

To support another linker, write a module like lld.py that returns a `LinkMap`, and add it to `parse_map`.
Whether a map belongs to a given ELF file is a separate question, which matching.py answers.
"""

from pathlib import Path

from footprint.binary.linkmap import gnu, lld
from footprint.binary.linkmap.contents import LinkMap
from footprint.errors import InputError
from footprint.text.read import read_text

_CHARACTERS_SEARCHED_FOR_HEADING = 4096


def read_map(path: Path) -> LinkMap:
    """Read and parse a map file. Raises `InputError` if it is missing, damaged or no link map."""
    return parse_map(read_text(path), path)


def parse_map(text: str, source: object) -> LinkMap:
    """Parse the text of a map from any supported linker. `source` is what error messages call it."""
    if heading := lld.HEADING.search(text, endpos=_CHARACTERS_SEARCHED_FOR_HEADING):
        return lld.parse(text, heading, source)
    if default_region := gnu.DEFAULT_REGION.search(text):
        return gnu.parse(text, default_region, source)
    raise InputError(f"{source}: is not a link map of GNU ld or lld; link with -Wl,-Map=FILE to get one")
