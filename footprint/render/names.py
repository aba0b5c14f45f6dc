"""Short forms of long C++ and Rust names, which still tell all of a binary's names apart.

Parameters and template arguments are left out, except where two names would then read alike. Those keep the words
at which they differ, so four overloads are `Conv(…signed char const*…)`, `Conv(…float const*…)` and so on.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from footprint.render.document import clipped

_ANONYMOUS = "(anonymous namespace)"
_WORD = re.compile(
    rf"{re.escape(_ANONYMOUS)}|operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?|,)|::|, ?|[()<>]"
    r"|[^(),<>:]+?(?=[(),<>:]|$|\boperator\W)|:"
)
_SEPARATORS = ("::", ", ", ",", "(", ")", "<", ">")
_HAS_PARTS = re.compile(r"[(<]|::")
_LONGEST_WHOLE = 48  # a name of this many characters is not shortened in a table
_LONGEST_PARSED = 16_000
# Nor is a run of this many characters inside a name, in a table and on a tile.
_KEPT_IN_TABLE = 16
_KEPT_ON_TILE = 5
_NAMES_REMEMBERED = 20_000  # the binaries of a review have most names in common


class _ParsedName(NamedTuple):
    words: tuple[str, ...]
    outline: tuple[int, ...]  # the indexes of the words outside all brackets, and of the outermost brackets
    own: tuple[int, ...]  # those of them that follow the last scope

    def always_kept(self, for_tile: bool) -> tuple[int, ...]:
        """Return the indexes of the words that are never left out. A tile, unlike a table, may drop the scopes."""
        return self.own if for_tile else self.outline


class ShortNames:
    """The short forms of one binary's names. A name that was not given is returned whole."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)

    def in_table(self, name: str) -> str:
        """Return a name with its scopes, but without the arguments that it can do without."""
        return name if len(name) <= _LONGEST_WHOLE else self._for_tables.get(name, name)

    def on_tile(self, name: str) -> str:
        """Return a name without the scopes and arguments that it can do without."""
        return self._for_tiles.get(name, name)

    @cached_property
    def _for_tables(self) -> Mapping[str, str]:
        return _shorten(self._names, for_tile=False)

    @cached_property
    def _for_tiles(self) -> Mapping[str, str]:
        return _shorten(self._names, for_tile=True)


def clipped_apart(names: Iterable[str], width: int) -> dict[str, str]:
    """Return each name cut to `width`. Those that would then read alike lose their middle and not their end."""
    cut = {name: clipped(name, width) for name in names}
    uses = Counter(cut.values())
    alike = [name for name, text in cut.items() if uses[text] > 1]
    short = ShortNames(alike)
    return cut | {name: _without_middle(short.on_tile(name), width) for name in alike}


def _without_middle(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return clipped(text, width - width // 2) + text[-(width // 2) :]


def _shorten(names: Collection[str], *, for_tile: bool) -> dict[str, str]:
    """Return each name's short form: the words that are always kept, and any that tell it from similar names."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        if len(name) <= _LONGEST_PARSED and (words := _words_always_kept(name, for_tile)) is not None:
            alike.setdefault(words, []).append(name)
    short: dict[str, str] = {}
    for group in alike.values():
        short.update(_shorten_alike(frozenset(group), for_tile))
    uses = Counter(short.values())
    # Beside a C function called `send`, Radio::send stays whole.
    return {
        name: text if text and uses[text] == 1 and text not in names else name for name, text in short.items()
    }


@lru_cache(maxsize=2 * _NAMES_REMEMBERED)
def _words_always_kept(name: str, for_tile: bool) -> tuple[str, ...] | None:
    """Return the words that every short form of a name has, or None if it has no parts to leave out."""
    if not _HAS_PARTS.search(name):
        return None
    parsed = _parse(name)
    return tuple(parsed.words[index] for index in parsed.always_kept(for_tile))


@lru_cache(maxsize=2 * _NAMES_REMEMBERED)
def _shorten_alike(names: frozenset[str], for_tile: bool) -> Mapping[str, str]:
    """Return the short forms of names that agree in the words that are always kept."""
    short = {}
    shortest_cut = _KEPT_ON_TILE if for_tile else _KEPT_IN_TABLE
    for name, differing in _find_differences({name: _parse(name).words for name in names}).items():
        parsed = _parse(name)
        kept = differing.union(parsed.always_kept(for_tile), _owners_of(differing, parsed))
        short[name] = _spell(parsed.words, kept, shortest_cut=shortest_cut, mark_start=not for_tile)
    return short


@lru_cache(maxsize=_NAMES_REMEMBERED)
def _parse(name: str) -> _ParsedName:
    words = tuple(_WORD.findall(name))
    outline: list[int] = []
    own: list[int] = []
    depth = 0
    for index, word in enumerate(words):
        if word in (")", ">"):
            depth = max(depth - 1, 0)
        if not depth and word != _ANONYMOUS:
            outline.append(index)
            own = [] if word == "::" else [*own, index]
        if word in ("(", "<"):
            depth += 1
    return _ParsedName(words, tuple(outline), tuple(own))


def _owners_of(indexes: Iterable[int], parsed: _ParsedName) -> Iterator[int]:
    """An argument means little without what it is an argument of, so `int` keeps the `Ring<` before it."""
    for index in indexes:
        place = bisect_right(parsed.outline, index)
        if place and parsed.words[parsed.outline[place - 1]] in ("(", "<"):
            yield from parsed.outline[max(place - 2, 0) : place]


def _find_differences(names: Mapping[str, Sequence[str]]) -> dict[str, set[int]]:
    """Return, for each name, the indexes of the words at which it parts from some of the others."""
    differences: dict[str, set[int]] = {name: set() for name in names}
    pending = [(0, list(names))] if len(names) > 1 else []
    while pending:
        index, group = pending.pop()
        by_word: dict[str, list[str]] = {}
        for name in group:
            by_word.setdefault(names[name][index] if index < len(names[name]) else "", []).append(name)
        for word, members in by_word.items():
            if len(by_word) > 1:
                for name in members:
                    differences[name].update(_telling_words(names[name], index))
            if word and len(members) > 1:
                pending.append((index + 1, members))
    return differences


def _telling_words(words: Sequence[str], index: int) -> range:
    """A comma or a scope says little by itself, so the words beside it are kept with it."""
    if index >= len(words):
        return range(0)
    if words[index] in _SEPARATORS:
        return range(max(index - 1, 0), min(index + 2, len(words)))
    has_member = words[index + 1 : index + 2] == ("::",)
    return range(index, min(index + 3, len(words)) if has_member else index + 1)


def _spell(words: Sequence[str], kept: Collection[int], *, shortest_cut: int, mark_start: bool) -> str:
    text = skipped = ""
    for index, word in enumerate([*words, ""]):
        if index not in kept and word:
            skipped += word
            continue
        if text or mark_start:
            text += skipped if len(skipped) <= shortest_cut else "…"
        text += word
        skipped = ""
    return text
