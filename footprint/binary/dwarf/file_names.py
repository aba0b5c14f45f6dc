"""The list of source files in the header of a unit's line table. Entries name their file by its number in it."""

from collections.abc import Iterator

from footprint.binary.dwarf import codes, forms
from footprint.binary.dwarf.cursor import Cursor
from footprint.binary.dwarf.entries import DwarfUnit
from footprint.binary.paths import join_path


def read_file_names(unit: DwarfUnit) -> dict[int, str]:
    """Return each file's path by its number. A relative path starts at the compiler's working folder."""
    offset = unit.top.number(codes.DW_AT_stmt_list)
    if offset is None:
        return {}
    cursor = unit.sections.cursor("line", offset)
    _, offset_size = cursor.initial_length()
    version = cursor.number(2)
    cursor.take(2 if version >= 5 else 0)  # the sizes of an address and a segment
    cursor.take(offset_size)  # the header's length
    cursor.take(5 if version >= 4 else 4)  # how the line program is encoded
    cursor.take(max(cursor.number(1) - 1, 0))  # the number of operands of each standard opcode

    if version >= 5:
        folders = ["", *[path for path, _ in _read_table(cursor, unit, offset_size)][1:]]
        files = dict(enumerate(_read_table(cursor, unit, offset_size)))
    else:
        folders = ["", *(unit.text(codes.DW_FORM_string, path) for path in iter(cursor.string, b""))]
        files = dict(enumerate(_read_old_file_table(cursor, unit), start=1))
    unit.sections.count_shared_bytes(cursor.position - offset)

    paths = {}
    for number, (name, folder) in files.items():
        paths[number] = join_path(folders[folder], name) if folder < len(folders) else name
        unit.sections.count_shared_bytes(len(paths[number]))
    return paths


def _read_old_file_table(cursor: Cursor, unit: DwarfUnit) -> Iterator[tuple[str, int]]:
    while name := cursor.string():
        folder, _time, _size = cursor.uleb128(), cursor.uleb128(), cursor.uleb128()
        yield unit.text(codes.DW_FORM_string, name), folder


def _read_table(cursor: Cursor, unit: DwarfUnit, offset_size: int) -> Iterator[tuple[str, int]]:
    """Read version 5's table of folders or of files. Yield each path with the number of its folder."""
    sizes = forms.fixed_sizes(unit.version, unit.address_size, offset_size)
    columns = [(cursor.uleb128(), cursor.uleb128()) for _ in range(cursor.number(1))]
    for _ in range(cursor.uleb128()):
        start = cursor.position
        row = {content: forms.read_value(cursor, form, sizes) for content, form in columns}
        if cursor.position == start or codes.DW_LNCT_path not in row:
            raise codes.DwarfError("a line table lists files without names")
        _, folder = row.get(codes.DW_LNCT_directory_index, (0, 0))
        yield unit.text(*row[codes.DW_LNCT_path]), folder if isinstance(folder, int) else 0
