"""Which component a row belongs to. A component is a name with patterns, from the configuration."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from functools import cache

from footprint.binary.figures import RESERVED, Owner
from footprint.config.globs import path_matcher
from footprint.config.rules import Component

OTHER = "[other]"  # the component of what no pattern matches
_SYMBOL_PREFIX = "symbol:"  # marks a component's pattern for symbol names; the others are for paths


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
