"""Reading single debugging information entries (DIEs), for the other modules of this package.

A DIE describes one thing, such as a function or a variable. The top DIE of a compilation unit (CU) describes the
unit itself. Parameters named `die` and `cu` are pyelftools' objects.
"""

import posixpath
from typing import Any, NamedTuple

from footprint import limits


class CompilationUnit(NamedTuple):
    """One run of the compiler: a source file, with all the headers that it included."""

    name: str  # the source's path as it was passed to the compiler
    compiled_in: str  # the compiler's working folder

    @property
    def is_lto(self) -> bool:
        """Whether GCC made this unit during link-time optimisation. It then holds code from many sources."""
        return self.name.endswith("<artificial>")

    @property
    def stem(self) -> str:
        """The source's file name up to its first dot, which its object file usually shares."""
        stem, _, _ = posixpath.basename(self.name.replace("\\", "/")).partition(".")
        return stem


def read_unit(cu: Any) -> CompilationUnit:
    """Return the name and the folder that a unit's top DIE gives. Either may be empty."""
    top = cu.get_top_DIE()
    return CompilationUnit(text_attribute(top, "DW_AT_name"), text_attribute(top, "DW_AT_comp_dir"))


def text_attribute(die: Any, name: str) -> str:
    """Return an attribute's text, or an empty string if the DIE has no such text."""
    attribute = die.attributes.get(name)
    if attribute is None or not isinstance(attribute.value, bytes):
        return ""
    return attribute.value.decode("utf-8", "replace")


def find_origin(die: Any) -> Any:
    """Follow a DIE's references back to the one that was written in the source, which may be in another unit."""
    for _ in range(limits.NESTING):  # damaged data may refer in a circle
        if "DW_AT_abstract_origin" in die.attributes:
            die = die.get_DIE_from_attribute("DW_AT_abstract_origin")
        elif "DW_AT_specification" in die.attributes:
            die = die.get_DIE_from_attribute("DW_AT_specification")
        else:
            break
    return die
