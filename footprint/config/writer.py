"""TOML values in the layout of footprint's own examples, for the text that `init` and `tune` write.

tomlkit does the quoting and escaping. These helpers only add the white space that it would leave out.
"""

from collections.abc import Iterable, Mapping

import tomlkit
from tomlkit.items import Array, InlineTable

_INDENT = "  "


def inline_table(values: Mapping[str, object]) -> InlineTable:
    """Return a table that is written as `{ A = "1", B = "2" }`, or as `{}` if it is empty."""
    table = tomlkit.inline_table()
    if values:
        table.append(None, tomlkit.ws(" "))
        table.update(values)
        table.append(None, tomlkit.ws(" "))
    return table


def multiline_array(values: Iterable[object], depth: int) -> Array:
    """Return an array with one value on each line. `depth` is 1, or 2 for an array inside another such array."""
    array = tomlkit.array()
    for value in values:
        array.add_line(value, indent=_INDENT * depth)
    array.add_line(indent=_INDENT * (depth - 1))
    return array
