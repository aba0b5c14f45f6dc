"""Finding the symbols that the user means by a component, a library or a glob."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from footprint.binary.figures import PADDING, RESERVED, Owner
from footprint.binary.grouping import component_finder
from footprint.binary.image import Image
from footprint.binary.paths import file_name
from footprint.binary.references.explanation import GroupKind
from footprint.binary.references.lookup import symbol_names

_MEMBER = re.compile(r"(?P<archive>.+\.(?:a|lib|rlib))\(.*\)")


class SymbolGroup(NamedTuple):
    """Several symbols under one name."""

    kind: GroupKind
    owners: set[Owner]


def find_group(image: Image, wanted: str) -> SymbolGroup | None:
    """Return the component that is so named, or else the library, or else the matches of a glob."""
    owners = {piece.owner for piece in image.pieces if piece.owner.name not in (PADDING, RESERVED)}
    components = image.options.rules.components
    if any(component.name == wanted for component in components):
        find_component = component_finder(components)
        return SymbolGroup(
            GroupKind.COMPONENT, {owner for owner in owners if find_component(owner) == wanted}
        )
    if members := {owner for owner in owners if _is_in_library(owner, wanted)}:
        return SymbolGroup(GroupKind.LIBRARY, members)
    if not any(character in wanted for character in "*?["):
        return None
    matches = {owner for owner in owners if any(_path_matches(path, wanted) for path in _paths(owner))}
    for name in symbol_names(image):
        if fnmatchcase(name.demangled, wanted) or fnmatchcase(name.linked, wanted):
            matches.add(image.pieces[name.piece].owner)
    return SymbolGroup(GroupKind.GLOB, matches) if matches else None


def _paths(owner: Owner) -> list[str]:
    """Return the source, the object, and the archive that holds that."""
    paths = [path for path in (owner.file, owner.object) if path]
    return [*paths, *(member["archive"] for path in paths if (member := _MEMBER.fullmatch(path)))]


def _is_in_library(owner: Owner, wanted: str) -> bool:
    """An archive is named with or without its folder and its ending."""
    members = (_MEMBER.fullmatch(path) for path in (owner.file, owner.object) if path)
    names = {file_name(member["archive"]) for member in members if member}
    return any(file_name(wanted) == name or wanted == name.rpartition(".")[0] for name in names)


def _path_matches(path: str, pattern: str) -> bool:
    """A pattern for paths has a slash or a dot, so that `uart*` is only about symbols. It may start at any folder."""
    return ("/" in pattern or "." in pattern) and (
        fnmatchcase(path, pattern) or fnmatchcase(path, f"*/{pattern}")
    )
