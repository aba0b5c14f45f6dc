"""Symbol names as their author wrote them."""

import re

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


def split_name(linked: str) -> tuple[str, str]:
    """The demangled name, and the suffix that the compiler added to it."""
    linked, at, version = linked.partition("@")
    suffix = ""
    if "." in linked and (found := _SUFFIXES.search(linked, max(1, len(linked) - 200))):
        linked, suffix = linked[: found.start()], found[0]
    if (
        linked.startswith(("_Z", "_R"))
        and len(linked) <= _LONGEST_MANGLED
        and not _DEEP_NESTING.search(linked)
    ):
        from pydemumble import demangle

        linked = demangle(linked) or linked
    return linked + at + version, suffix


def symbol_of_section(section: str) -> str | None:
    """The symbol that -ffunction-sections or -fdata-sections named this input section after."""
    found = _SECTION_PREFIX.match(section)
    return found[1] if found else None
