"""The table that the maps of lld and mold share.

Each line has some numbers, and then a text whose indentation puts it in the column Out, In or Symbol.
"""

import re
from collections.abc import Iterator

from footprint.binary.linkmap.contents import reformatted_error
from footprint.errors import InputError

OUT_COLUMN, IN_COLUMN = 0, 1  # any further column is Symbol
_COLUMN_WIDTH = 8
_OFFSET_IN_SECTION = re.compile(r"\+0x[0-9a-f]+$")


def table_lines(
    text: str, heading: re.Match[str], pattern: re.Pattern[str], source: object
) -> Iterator[tuple[int, int, re.Match[str]]]:
    """Yield the line number, the column and the match of each line below the heading that has a text.

    `pattern` matches a line, with the groups `indent` and `text`. Only --cref adds lines of another shape, and they
    come last. One in the middle of the table means that the map was wrapped.
    """
    heading_number = text.count("\n", 0, heading.end()) + 1
    first_other_line = None
    for number, line in enumerate(text[heading.end() :].split("\n"), heading_number):
        found = pattern.match(line.expandtabs().rstrip())
        if found is None:
            if heading.re.match(line):
                raise InputError(
                    f"{source}: holds the maps of several links; give each link a map of its own"
                )
            if first_other_line is None and line.strip():
                first_other_line = number
        elif first_other_line is not None:
            raise reformatted_error(source, first_other_line)
        elif found["text"]:
            column, misalignment = divmod(len(found["indent"]), _COLUMN_WIDTH)
            if misalignment:
                raise reformatted_error(source, number)
            yield number, column, found


def split_input_section(entry: str) -> tuple[str, str]:
    """Split `main.o:(.text+0x10)` into the object file and the section's name."""
    object_file, _, name = entry.removesuffix(")").rpartition(":(")
    if object_file == "<internal>":  # made by the linker
        object_file = ""
    return object_file, _OFFSET_IN_SECTION.sub("", name)
