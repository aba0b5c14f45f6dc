"""The words that go with figures from a link map alone."""

from footprint.binary.figures import Source

_NOTES = {
    Source.MAP: "From the map alone: files are object files, and what the map does not name has no symbol.",
    Source.MAP_ESTIMATE: (
        "From the map alone, which does not state text, data and bss: they can only be estimated."
    ),
}


_NAMES = {Source.IMAGE: "image", Source.MAP: "map alone", Source.MAP_ESTIMATE: "map alone"}


def source_name(source: Source) -> str:
    """Return what figures were read from, in words that can follow "from the"."""
    return _NAMES[source]


def source_note(source: Source) -> str:
    """Return what a reader must know about figures from this source, which is not the image."""
    return _NOTES[source]
