"""The calls that a library function never makes because of who called it, which is what ends its recursions.

Such a function gets one node in the call graph for each `Context` in which it runs. A context lasts only while calls
stay among the functions that its fact names, so a cycle through the user's code is still seen as one.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from footprint.binary.stack.indirect.constants import ConstantFinder
from footprint.binary.stack.indirect.library import Library, LimitFact, read_facts
from footprint.binary.stack.program import Program
from footprint.binary.stack.walker import FunctionWalks

Context = tuple[tuple[int, int], ...]  # the number of each limit that is in force, and the activations so far

# newlib's qsort goes on with the smaller part, and recurses only when its own stack of 8 larger parts is full.
_HALVINGS_PER_CALL = 9
_WORDS_IN_FRAME = 26  # at least, with that stack; versions before 3.0 have none
_LIBRARY_FILE = re.compile(r"newlib|picolibc|\blib[cg](?:_nano)?\.a")
_MOST_ELEMENTS = 256  # for a qsort that may recurse once for each


class _Limit(NamedTuple):
    """A `LimitFact` with functions in place of names."""

    within: set[int]
    members: set[int]
    never: set[int]
    most: int
    is_for_string: bool


class LibraryLimits:
    """The limits in one program. A function in `configured` has a limit from the user, which wins."""

    def __init__(
        self,
        program: Program,
        walks: FunctionWalks,
        library: Library,
        constants: ConstantFinder,
        *,
        configured: Collection[int | str],
    ) -> None:
        self._program = program
        self._walks = walks
        self._library = library
        self._constants = constants
        self._limits: list[_Limit] = []
        for fact in read_facts().limits:
            within = library.named(fact.within)
            never = within if fact.never is None else library.named(fact.never)
            if within and never.isdisjoint(configured) and (most := self._most(fact, within)):
                members = within | library.named(fact.through)
                self._limits.append(_Limit(within, members, never, most, fact.is_for_string))
        self.string_writers = library.named(["__file_str_put"])
        self._starts = {function for limit in self._limits for function in limit.within}

    def after_call(self, context: Context, caller: int | None, callee: int | str) -> Context | None:
        """Return the context in which a callee runs, or None if it is never called. An indirect call has no caller."""
        if not context and callee not in self._starts:
            return ()
        counts, after = dict(context), []
        is_own_part = caller is not None and isinstance(callee, int) and self._is_part_of(callee, caller)
        for number, limit in enumerate(self._limits):
            count = counts.get(number, 0)
            if count >= limit.most and callee in limit.never and not is_own_part:
                return None
            if callee in limit.within and not (count and is_own_part):
                after.append((number, min(count + 1, limit.most)))
            elif count and callee in limit.members:
                after.append((number, count))
        return tuple(after)

    def is_for_string(self, context: Context, function: int) -> bool:
        """Return whether a function prints to a string in this context, and so calls no stream's callback."""
        limits = [self._limits[number] for number, _ in context]
        return any(limit.is_for_string and function not in limit.within for limit in limits)

    def _is_part_of(self, part: int, function: int) -> bool:
        owner = self._program.owner_at(part)
        return (
            part != function
            and ".part" in owner.suffix
            and owner.name == self._program.owner_at(function).name
        )

    def _most(self, fact: LimitFact, within: set[int]) -> int | None:
        if not fact.is_quicksort:
            return fact.most
        elements = self._most_elements(within)
        if all(map(self._sorts_smaller_part_first, within)):
            return 1 + ((elements or self._program.arithmetic.mask).bit_length() - 1) // _HALVINGS_PER_CALL
        return elements if elements and elements <= _MOST_ELEMENTS else None

    def _sorts_smaller_part_first(self, function: int) -> bool:
        file = self._program.owner_at(function).file
        is_library = file is None or bool(_LIBRARY_FILE.search(file))
        word_size = self._program.processor.pointer_size
        return is_library and word_size >= 4 and self._walks.of(function).frame >= _WORDS_IN_FRAME * word_size

    def _most_elements(self, sorters: set[int]) -> int | None:
        most = 1
        for sorter in sorters:
            if self._constants.has_unknown_callers(sorter) or self._program.owner_at(sorter).suffix:
                return None
            for caller, arguments in self._constants.calls_to(sorter):
                counts = () if caller == sorter else self._constants.possible(arguments[1], caller)
                if counts is None:
                    return None
                most = max([most, *counts])
        return most
