"""Which component a row belongs to. A component is a name with patterns, from the configuration."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from footprint.binary.figures import RESERVED, Owner
from footprint.config.globs import path_matcher
from footprint.config.rules import Component

OTHER = "[other]"  # the component of what no pattern matches
_SYMBOL_PREFIX = "symbol:"  # marks a component's pattern for symbol names; the others are for paths


def component_finder(components: Sequence[Component]) -> Callable[[Owner], str]:
    """Return a function that gives an owner's component.

    That is the first component with a pattern that matches the owner's symbol, file or object file, or else
    [other]. Heaps and stacks are always [other].
    """
    return _make_finder(tuple(components))


@lru_cache(maxsize=4)  # a review asks for each of hundreds of snapshots, which have most files in common
def _make_finder(components: Sequence[Component]) -> Callable[[Owner], str]:
    matchers = [_ComponentMatcher(component) for component in components]

    @cache  # there are many owners, but few files
    def by_paths(file: str | None, object_file: str | None) -> tuple[str, Sequence[_ComponentMatcher]]:
        """Return the first component that matches either path, and those before it that may match a symbol."""
        earlier: list[_ComponentMatcher] = []
        for matcher in matchers:
            if any(matcher.matches_path(path) for path in (file, object_file) if path):
                return matcher.name, earlier
            if matcher.symbols:
                earlier.append(matcher)
        return OTHER, earlier

    def find_component(owner: Owner) -> str:
        if owner.name == RESERVED:
            return OTHER
        name, earlier = by_paths(owner.file, owner.object)
        for matcher in earlier:
            if matcher.symbols and matcher.symbols.match(owner.name):
                return matcher.name
        return name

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
        self.symbols = re.compile("|".join(symbol_expressions)) if symbol_expressions else None
        self.matches_path = path_matcher(tuple(path_patterns))
