"""Summing a binary's rows by section, symbol, file or component, as `--by` asks.

`footprint size` shows the resulting groups, diff.py compares those of two binaries, and the store logs the size of
each component. A component is a name with patterns, from the configuration.
"""

import fnmatch
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from footprint.binary.figures import PADDING, RESERVED, Owner, Row
from footprint.config.globs import path_matcher
from footprint.config.rules import Component

OTHER = "[other]"  # the component of what no pattern matches
NO_FILE = "[no file]"
_SYMBOL_PREFIX = "symbol:"  # marks a component's pattern for symbol names; the others are for paths


class GroupBy(StrEnum):
    """The values of `--by`."""

    section = "section"
    symbol = "symbol"
    file = "file"
    component = "component"


class Group(NamedTuple):
    """The bytes that one section, symbol, file or component has in one region."""

    name: str
    file: str | None  # only by symbol or by file
    region: str
    size: int
    suffix: str = ""  # only by symbol; see Owner.suffix


def group_rows(rows: Iterable[Row], by: GroupBy, components: Sequence[Component] = ()) -> list[Group]:
    """Sum rows into groups, largest first. The groups of a region add up to its rows."""
    find_component = component_finder(components)
    sizes: Counter[tuple[str, str | None, str, str]] = Counter()
    for owner, section, region, size, _ in rows:
        name, file, suffix = section, None, ""
        if by is GroupBy.symbol:
            name, suffix = owner.name, owner.suffix
            if name != PADDING:  # all of a region's padding is one group
                file = owner.file
        elif by is GroupBy.file:
            file = owner.file
            if file:
                name = file
            elif owner.is_label:
                name = owner.name
            else:
                name = NO_FILE
        elif by is GroupBy.component:
            name = find_component(owner)
        sizes[name, file, region, suffix] += size
    groups = [Group(name, file, region, size, suffix) for (name, file, region, suffix), size in sizes.items()]
    return sorted(
        groups,
        key=lambda group: (-group.size, group.name, group.file or "", group.region),
    )


def total_size(groups: Iterable[Group]) -> int:
    """Return the bytes in several groups of one region, such as those that `--top` leaves out."""
    return sum(group.size for group in groups)


def component_finder(components: Sequence[Component]) -> Callable[[Owner], str]:
    """Return a function that gives an owner's component, and remembers its answers.

    That is the first component with a pattern that matches the owner's symbol, file or object file, or else
    [other]. Heaps and stacks are always [other].
    """
    matchers = [_ComponentMatcher(component) for component in components]

    @cache
    def find_component(owner: Owner) -> str:
        if owner.name == RESERVED:
            return OTHER
        for matcher in matchers:
            if matcher.matches(owner):
                return matcher.name
        return OTHER

    return find_component


class _ComponentMatcher:
    """One component's patterns, compiled."""

    def __init__(self, component: Component) -> None:
        self.name = component.name
        symbol_expressions, path_patterns = [], []
        for pattern in component.patterns:
            if pattern.startswith(_SYMBOL_PREFIX):
                symbol_expressions.append(fnmatch.translate(pattern.removeprefix(_SYMBOL_PREFIX)))
            else:
                path_patterns.append(pattern)
        self._symbols = re.compile("|".join(symbol_expressions)) if symbol_expressions else None
        self._matches_path = path_matcher(tuple(path_patterns))

    def matches(self, owner: Owner) -> bool:
        """Return whether any pattern matches the owner's symbol, file or object file."""
        if self._symbols and self._symbols.match(owner.name):
            return True
        return any(self._matches_path(path) for path in (owner.file, owner.object) if path)
