"""The values of `--by`, and summing rows into the groups of each.

`footprint size` shows the resulting groups, diff.py compares those of two binaries, and the store logs the size of
each component. Every row goes to exactly one group, so the groups of a region add up.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from footprint.binary.figures import PADDING, STRINGS, Owner, Row
from footprint.binary.grouping.components import component_finder
from footprint.binary.records import new_record
from footprint.config.rules import Component
from footprint.errors import InputError

NO_FILE = "[no file]"
NOT_A_TEMPLATE = "[not a template]"
NOT_A_STRING = "[not a string]"
STRING_PADDING = "[string padding]"


class GroupBy(StrEnum):
    """The values of `--by`."""

    section = "section"
    symbol = "symbol"
    file = "file"
    component = "component"
    library = "library"
    folder = "folder"
    template = "template"
    source = "source"
    string = "string"

    @property
    def needs_binary(self) -> bool:
        """Whether it takes more than a snapshot keeps: the line tables, or the bytes of the strings."""
        return self in (GroupBy.source, GroupBy.string)


class Group(NamedTuple):
    """The bytes that one section, symbol, file or other group has in one region."""

    name: str
    file: str | None  # only by symbol, file or source
    region: str
    size: int
    suffix: str = ""  # only by symbol; see Owner.suffix
    instances: int | None = None  # only by template


def check_depth(by: GroupBy | None, depth: int | None) -> None:
    """Raise `InputError` for a `--depth` that means nothing."""
    if depth is not None and by is not GroupBy.folder:
        raise InputError("--depth is the number of levels of folders; use it with --by folder")
    if depth is not None and depth < 1:
        raise InputError(f"--depth must be 1 or more, not {depth}")


def group_rows(
    rows: Iterable[Row],
    by: GroupBy,
    components: Sequence[Component] = (),
    *,
    depth: int | None = None,
    compared_with: Sequence[Row] = (),
) -> list[Group]:
    """Sum rows into groups, largest first. The groups of a region add up to its rows.

    By source and by string, the rows should be those of `breakdown.break_down`. `depth` limits the levels of folders.
    A Rust symbol's crate, and whether it is generic, can depend on the other symbols. `compared_with` has the rows
    of the other binary of a diff, so that both come to the same answer.
    """
    if by is GroupBy.symbol:
        return _largest_first(_symbol_groups(rows))
    sizes: Counter[tuple[str, str | None, str, str]] = Counter()
    instances: dict[tuple[str, str], int] = {}
    if by is GroupBy.section:
        for row in rows:
            sizes[row.section, None, row.region, ""] += row.size
    elif by in (GroupBy.file, GroupBy.source):
        for owner, _, region, size, _ in rows:
            sizes[owner.file or _name_without_file(owner), owner.file, region, ""] += size
    else:
        rows = list(rows)
        find_name = _name_finder(by, [rows, compared_with], components, depth)
        for owner, _, region, size, _ in rows:
            sizes[find_name(owner), None, region, ""] += size
        if by is GroupBy.template:
            instances = _count_instances(rows, find_name)
    groups = [
        Group(name, file, region, size, suffix, instances.get((name, region)) if instances else None)
        for (name, file, region, suffix), size in sizes.items()
    ]
    return _largest_first(groups)


def total_size(groups: Iterable[Group]) -> int:
    """Return the bytes in several groups of one region, such as those that `--top` leaves out."""
    return sum(group.size for group in groups)


def _symbol_groups(rows: Iterable[Row]) -> list[Group]:
    """There are about as many of these as rows, so this is written for speed."""
    sizes: dict[tuple[str, str | None, str, str], int] = {}
    for (name, suffix, file, _), _, region, size, _ in rows:
        key = name, None if name == PADDING else file, region, suffix  # a region's padding is one group
        sizes[key] = sizes.get(key, 0) + size
    return [
        new_record(Group, (name, file, region, size, suffix, None))
        for (name, file, region, suffix), size in sizes.items()
    ]


def _largest_first(groups: list[Group]) -> list[Group]:
    """Sort by size, then name, file and region. A pass for each, from the last, is quicker than comparing tuples."""
    groups.sort(key=attrgetter("region"))
    groups.sort(key=lambda group: group.file or "")
    groups.sort(key=attrgetter("name"))
    groups.sort(key=attrgetter("size"), reverse=True)
    return groups


def _name_without_file(owner: Owner) -> str:
    return owner.name if owner.is_label else NO_FILE


def _name_finder(
    by: GroupBy, binaries: Sequence[Sequence[Row]], components: Sequence[Component], depth: int | None
) -> Callable[[Owner], str]:
    """Return a function that gives an owner's group. Each grouping's module is loaded only when it is used."""
    if by is GroupBy.component:
        return component_finder(components)
    if by is GroupBy.string:
        return _string_name
    if by is GroupBy.folder:
        from footprint.binary.grouping.folders import folder_of

        return lambda owner: folder_of(owner.file, depth) if owner.file else _name_without_file(owner)
    owners = {row.owner for rows in binaries for row in rows}
    if by is GroupBy.library:
        from footprint.binary.grouping.libraries import library_finder

        find_library = library_finder(owners)
        return lambda owner: find_library(owner) or _name_without_file(owner)
    from footprint.binary.grouping.templates import template_finder

    find_template = template_finder(owners)
    return lambda owner: find_template(owner) or NOT_A_TEMPLATE


def _string_name(owner: Owner) -> str:
    """strings.py names a string by its text in quotes. [strings] remains where the text is not known."""
    is_string = owner.name.endswith('"') or owner.name in (STRINGS, STRING_PADDING)
    return owner.name if is_string else NOT_A_STRING


def _count_instances(rows: Sequence[Row], find_name: Callable[[Owner], str]) -> dict[tuple[str, str], int]:
    """Count each template's instances in each region."""
    from footprint.binary.grouping.templates import instance_of

    instances = {(find_name(owner), region, instance_of(owner)) for owner, _, region, _, _ in rows}
    return Counter((template, region) for template, region, _ in instances if template != NOT_A_TEMPLATE)
