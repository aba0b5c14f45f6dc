"""Rows summed by section, symbol, file or component."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from fnmatch import translate
from functools import cache
from typing import NamedTuple

from footprint.binary.figures import PADDING, RESERVED, Owner, Row
from footprint.config.globs import path_matcher
from footprint.config.rules import Component

OTHER, NO_FILE = "[other]", "[no file]"
_SYMBOL_PATTERN = "symbol:"


class GroupBy(StrEnum):
    section = "section"
    symbol = "symbol"
    file = "file"
    component = "component"


class Group(NamedTuple):
    name: str
    file: str | None
    region: str
    size: int
    suffix: str = ""


def group(rows: Iterable[Row], by: GroupBy, components: Sequence[Component] = ()) -> list[Group]:
    """Largest first. The groups of a region add up to its rows."""
    component_of = component_finder(components)
    sizes: Counter[tuple[str, str | None, str, str]] = Counter()
    for owner, section, region, size, _ in rows:
        name, file, suffix = section, None, ""
        if by is GroupBy.symbol:
            name, file, suffix = owner.name, None if owner.name == PADDING else owner.file, owner.suffix
        elif by is GroupBy.file:
            name, file = owner.file or (owner.name if owner.is_label else NO_FILE), owner.file
        elif by is GroupBy.component:
            name = component_of(owner)
        sizes[name, file, region, suffix] += size
    groups = [Group(name, file, region, size, suffix) for (name, file, region, suffix), size in sizes.items()]
    return sorted(groups, key=lambda each: (-each.size, each.name, each.file or "", each.region))


def component_finder(components: Sequence[Component]) -> Callable[[Owner], str]:
    """The first component with a pattern that matches the owner's file, object or symbol."""
    tests = []
    for component in components:
        symbols = [
            each.removeprefix(_SYMBOL_PATTERN)
            for each in component.patterns
            if each.startswith(_SYMBOL_PATTERN)
        ]
        paths = tuple(each for each in component.patterns if not each.startswith(_SYMBOL_PATTERN))
        by_name = re.compile("|".join(map(translate, symbols))) if symbols else None
        tests.append((component.name, by_name, path_matcher(paths)))

    @cache
    def component_of(owner: Owner) -> str:
        if owner.name != RESERVED:
            for name, by_name, by_path in tests:
                if (by_name and by_name.match(owner.name)) or any(map(by_path, filter(None, owner[2:]))):
                    return name
        return OTHER

    return component_of
