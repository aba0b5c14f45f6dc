"""Symbol names as their author wrote them: demangled, and without the compiler's suffixes.

attribution.py names each row with these. A mangled name can expand enormously, so a name that would be unsafe to
demangle is shown as it is, and the names of one file together have a limit.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import cast

from footprint import limits

# What compilers append to a clone of a function, or to a static to keep it apart from others of its name.
_SUFFIXES = re.compile(
    r"(?:\.(?:\d+|constprop|isra|part|cold|lto_priv|localalias|clone|llvm|__uniq|specialized|argelim))+\Z"
)
_LONGEST_SUFFIX = 200
_SECTION_OF_ONE_SYMBOL = re.compile(
    r"\.(?:gnu\.linkonce\.\w+|(?:text|literal)(?:\.(?:startup|unlikely|hot|exit))?"
    r"|data\.rel(?:\.ro)?(?:\.local)?|progmem\.data|[slt]?(?:ro)?data|[slt]?bss)(?:\.(?P<symbol>.+))?\Z"
)
# The demangler recurses on nesting, and no real name comes near this length.
_LONGEST_MANGLED = 16 * 1024
_DEEP_NESTING_LETTERS = limits.NESTING * 5
_DEEP_NESTING = re.compile(rf"[A-Z]{{{_DEEP_NESTING_LETTERS}}}")
# By the mangling's prefix: C++ and Rust. The groups say what is referred to.
_BACK_REFERENCES = {
    "_Z": re.compile(r"([ST])0*([0-9A-Z]{0,3})_"),
    "_R": re.compile(r"(B)0*([0-9a-zA-Z]{0,3})_"),
}
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\Z")
_LONGEST_DEMANGLED = 16 * limits.MIB


def split_name(linked: str) -> tuple[str, str]:
    """Return a symbol's demangled name, and the suffix that the compiler added to it, such as .constprop.0.

    A symbol version, such as @GLIBC_2.2.5, stays part of the name.
    """
    name, at, version = linked.partition("@")
    suffix = ""
    # The search never starts at 0, because a name is not all suffix.
    if "." in name and (found := _SUFFIXES.search(name, pos=max(1, len(name) - _LONGEST_SUFFIX))):
        name, suffix = name[: found.start()], found[0]
    mangled = name[1:] if name.startswith("__Z") else name  # RL78 and RX add an underscore to each name
    if mangled[:2] in _BACK_REFERENCES and _is_safe_to_demangle(mangled):
        name = _demangle(mangled) or name
    return name + at + version, suffix


def split_names(linked_names: Sequence[str], file: str) -> tuple[list[str], list[str]]:
    """Return the names and the suffixes that `name_splitter` gives for all of a file's names. Labels stay whole."""
    names, suffixes = list(linked_names), [""] * len(linked_names)
    # Only a mangled name or one with a dot can change, and a C program has few of those.
    changing = [index for index, name in enumerate(names) if "." in name or "_Z" in name or "_R" in name]
    other_bytes = sum(map(len, names)) - sum(len(names[index]) for index in changing)
    split = name_splitter(file, other_bytes=other_bytes)
    for index in changing:
        if not names[index].startswith("["):
            names[index], suffixes[index] = split(names[index])
    return names, suffixes


def name_splitter(file: str, *, other_bytes: int = 0) -> Callable[[str], tuple[str, str]]:
    """Return a `split_name` for all the names of one file. It raises `InputError` if together they expand too far.

    `other_bytes` is the length of the file's names that it will not be given, because they cannot change.
    """
    total = other_bytes
    allowed = limits.EXPANSION_BYTES + limits.EXPANSION * other_bytes

    def split(linked: str) -> tuple[str, str]:
        nonlocal total, allowed
        name, suffix = split_name(linked)
        total += len(name)
        allowed += limits.EXPANSION * len(linked)
        if total > allowed:
            limits.require(total, allowed, where=file, what="bytes of demangled names")
        return name, suffix

    return split


def symbol_of_section(section: str) -> str | None:
    """Return the symbol that -ffunction-sections or -fdata-sections named a section after: main for .text.main."""
    found = _SECTION_OF_ONE_SYMBOL.match(section)
    return found["symbol"] if found else None


def _demangle(mangled: str) -> str:
    """Only some versions of the demangler drop the hash of a Rust name, which changes from build to build."""
    return _RUST_HASH.sub("", _demangler()(mangled))


@cache
def _demangler() -> Callable[[str], str]:
    from pydemumble import demangle  # slow to import, and of no use for C

    return cast(Callable[[str], str], demangle)


def _is_safe_to_demangle(name: str) -> bool:
    if len(name) > _LONGEST_MANGLED or (len(name) >= _DEEP_NESTING_LETTERS and _DEEP_NESTING.search(name)):
        return False
    # Each back-reference ends in an underscore and can double the text, so 300 bytes can spell terabytes.
    # Counting underscores clears most names quickly. The rest get a closer bound from the references themselves.
    if len(name) << name.count("_") <= _LONGEST_DEMANGLED:
        return True
    uses = Counter(_BACK_REFERENCES[name[:2]].findall(name))
    return len(name) * math.prod(count + 1 for count in uses.values()) <= _LONGEST_DEMANGLED
