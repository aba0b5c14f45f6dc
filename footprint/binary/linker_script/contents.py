"""What footprint keeps of a linker script.

reader.py returns a `LinkerScript`, and `binary.regions` uses it. These records are apart from the parser so that
a measurement without a script need not import it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.config.rules import Memory


class SectionStatement(NamedTuple):
    """An output section as the script describes it, such as `.data : { ... } > RAM AT> FLASH`."""

    name: str
    region: str | None = None  # > REGION
    load_region: str | None = None  # AT> REGION
    has_address: bool = False  # an address stands before the colon
    has_load_address: bool = False  # AT(address)
    aligns_with_input: bool = False  # ALIGN_WITH_INPUT
    no_load: bool = False  # (NOLOAD)
    overlaid: bool = False  # in an OVERLAY, it shares its address with the one before it


@dataclass(frozen=True)
class LinkerScript:
    """A script's regions and output sections. The default, with neither, stands for having no script."""

    memories: tuple[Memory, ...] = ()
    statements: tuple[SectionStatement, ...] = ()  # their regions go by their own names, not by aliases
    attributes: Mapping[str, str] = field(default_factory=dict)  # of each region, such as rx
