"""Finding the line on which a key of a TOML file is written, for `reader`'s error messages.

No TOML library reports positions, but tomlkit can write a document back with its comments and layout. So the key
is marked in the parsed document, and the mark is looked for in the text that comes back. tomlkit may move tables
as it does that: it gathers all `[[budgets]]` in one place. So each line first gets its number as a comment, which
moves with it. tomlkit is slow to import, and `reader` imports this module only when it has an error to report.
"""

from collections.abc import Iterator, Sequence

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AbstractTable, AoT, Array, Item

_MARK = "\0"  # valid TOML never holds this character


def find_line(text: str, key_path: Sequence[int | str]) -> int | None:
    """Return the first line of a key in valid TOML. A path such as ("budgets", 0, "max") names the key.

    For a key that is missing, or an element of an array that has no keys of its own, this is the line of the
    nearest table or key that holds it. Returns None if there is none, or if tomlkit cannot parse the text.
    """
    try:
        document = tomlkit.parse(_number_lines(text))
        for items in reversed(_items_along(key_path, document)):
            for item in items:
                _mark(item)
            marked_lines = [line for line in document.as_string().split("\n") if _MARK in line]
            if marked_lines:
                return min(map(_original_number, marked_lines))
    except (TOMLKitError, RecursionError):
        pass
    return None


def _number_lines(text: str) -> str:
    """End each line with a comment that holds its number.

    Inside a multi-line string that only changes the value, which does not matter here. A backslash that continues
    such a string has to go, because nothing may follow it on its line.
    """
    lines = (line.rstrip("\\ \t\r") for line in text.split("\n"))
    return "".join(f"{line} #{number}\n" for number, line in enumerate(lines, 1))


def _original_number(line: str) -> int:
    _, _, number = line.rpartition("#")
    return int(number)


def _items_along(key_path: Sequence[int | str], document: Container) -> list[list[Item]]:
    """Return the items for each step of the path, outermost first, as far as the document has them.

    A step has several items if its table is written in several places, as `targets` usually is.
    """
    steps: list[list[Item]] = []
    parents: Sequence[Container | Item] = [document]
    for step in key_path:
        if isinstance(step, int):
            elements = [element for parent in parents for element in _elements(parent)]
            items = elements[step : step + 1]
        else:
            items = [item for parent in parents for key, item in _keyed_items(parent) if key == step]
        if not items:
            break
        steps.append(items)
        parents = items
    return steps


def _keyed_items(parent: Container | Item) -> Iterator[tuple[str, Item]]:
    """Yield the keys and values that are written in a table. Anything but a table has none."""
    if isinstance(parent, AbstractTable):
        parent = parent.value
    if isinstance(parent, Container):
        for key, item in parent.body:
            if key is not None:  # comments and blank lines have no key
                yield key.key, item


def _elements(parent: Container | Item) -> list[Item]:
    """Return the elements of an array or of an array of tables. Anything else has none."""
    return list(parent) if isinstance(parent, AoT | Array) else []


def _mark(item: Item) -> None:
    """Put the mark before an item and before all that it holds.

    The item alone would not do: a table such as `targets` in [targets.board] has no text of its own.
    """
    if isinstance(item, Item):  # an array gives its booleans as Python's own
        item.trivia.indent += _MARK
    for _, child in _keyed_items(item):
        _mark(child)
    for element in _elements(item):
        _mark(element)
