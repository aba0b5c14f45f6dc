"""text, data and bss for a link map that does not state them, such as GNU ld's.

The log needs these three figures in every row. They follow from the sections that `linkmap.sections` infers from
names and addresses, so they are an estimate, and every result that has them says so.
"""

from footprint.binary.elf import SHF_EXECINSTR, SHF_WRITE
from footprint.binary.figures import Sizes, Source
from footprint.binary.image import Image


def source_of(image: Image) -> Source:
    """Return what an image's figures come from."""
    if not image.is_from_map_alone:
        return Source.IMAGE
    return Source.MAP_ESTIMATE if image.sizes is None else Source.MAP


def estimate_totals(image: Image) -> Sizes | None:
    """Return the estimate for a map alone. It is None if the totals are known, or if the link overflowed."""
    if image.sizes is not None or image.overflowed:
        return None
    # By the regions' charges, so that a section which only steps over others counts for nothing.
    sections = {charge.section.number: charge.section for charge in image.layout.charges}
    text = data = bss = 0
    for section in sections.values():
        if section.flags & SHF_EXECINSTR or not section.flags & SHF_WRITE:
            text += section.size
        elif section.has_contents:
            data += section.size
        else:
            bss += section.size
    return Sizes(text, data, bss)
