"""Symbol names as their author wrote them."""

import math
import re
from collections import Counter

from footprint import limits

_SUFFIXES = re.compile(
    r"(?:\.(?:\d+|constprop|isra|part|cold|lto_priv|localalias|clone|llvm|__uniq|specialized|argelim))+\Z"
)
_SECTION_PREFIX = re.compile(
    r"\.(?:gnu\.linkonce\.\w+|(?:text|literal)(?:\.(?:startup|unlikely|hot|exit))?"
    r"|data\.rel(?:\.ro)?(?:\.local)?|progmem\.data|[slt]?(?:ro)?data|[slt]?bss)(?:\.(.+))?\Z"
)
# The demangler recurses on nesting, and no real name comes near this length.
_LONGEST_MANGLED = 16 * 1024
_DEEP_NESTING = re.compile(rf"[A-Z]{{{limits.NESTING * 5}}}")
_SUBSTITUTION = re.compile(r"[ST][0-9A-Z]{0,3}_")


def split_name(linked: str) -> tuple[str, str]:
    """The demangled name, and the suffix that the compiler added to it."""
    linked, at, version = linked.partition("@")
    suffix = ""
    if "." in linked and (found := _SUFFIXES.search(linked, max(1, len(linked) - 200))):
        linked, suffix = linked[: found.start()], found[0]
    if linked.startswith(("_Z", "_R")) and _is_safe_to_demangle(linked):
        from pydemumble import demangle

        linked = demangle(linked) or linked
    return linked + at + version, suffix


def _is_safe_to_demangle(name: str) -> bool:
    if len(name) > _LONGEST_MANGLED or _DEEP_NESTING.search(name):
        return False
    # Each back-reference ends in an underscore and can double the text, so 300 bytes can spell terabytes.
    if len(name) << name.count("_") <= limits.ALL_NAMES_BYTES:
        return True
    growth = math.prod(uses + 1 for uses in Counter(_SUBSTITUTION.findall(name)).values())
    return len(name) * growth <= limits.ALL_NAMES_BYTES


def symbol_of_section(section: str) -> str | None:
    """The symbol that -ffunction-sections or -fdata-sections named this input section after."""
    found = _SECTION_PREFIX.match(section)
    return found[1] if found else None
