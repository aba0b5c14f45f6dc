"""What the views of `size` and `diff` show alike: a symbol's place, a string's users, and the tree of folders."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from footprint.binary.figures import Owner
from footprint.binary.grouping.folders import FolderNode, folder_tree
from footprint.render.document import Cell, Code, StyledText, clipped
from footprint.text.phrases import join_names

if TYPE_CHECKING:
    from footprint.binary.diff import Change
    from footprint.binary.grouping import Group
    from footprint.binary.grouping.locations import SymbolLocation
    from footprint.binary.grouping.strings import StringUse

Summed = TypeVar("Summed")

LOCATION_KEYS = ("address", "line", "source")
_TEXT_WIDTH = 60
_USERS_SHOWN = 3
_TAILS_SHOWN = 2
_BRANCH, _LAST_BRANCH = "├─ ", "└─ "
_TRUNK, _NO_TRUNK = "│  ", "   "


def location_json(location: "SymbolLocation") -> dict[str, object]:
    """Return a symbol's address and line. "source" is the file of that line."""
    return {"address": location.address, "line": location.line, "source": location.source}


def symbol_names(shown: "Sequence[Group | Change]", every_row: "Sequence[Group | Change]") -> list[Cell]:
    """Return the names, each with its suffix if that is what tells it from another row, as `why` takes it."""
    with_suffix = {row.name for row in shown if row.suffix}
    namesakes = [row for row in every_row if row.name in with_suffix] if with_suffix else []
    counts = Counter((row.name, row.file, row.region) for row in namesakes)
    return [
        Code(row.name + row.suffix if counts[row.name, row.file, row.region] > 1 else row.name)
        for row in shown
    ]


def place_text(file: str | None, location: "SymbolLocation") -> str | None:
    """Return main.c:12, or `ring.h:7 in main.c` for a symbol that was written in a header."""
    if not location.source:
        return file
    place = f"{location.source}:{location.line}"
    return place if location.source == file else f"{place} in {file}"


def string_json(use: "StringUse | None") -> dict[str, object]:
    """Return the keys that a row has by string. They are null or empty for a label, such as [not a string]."""
    if use is None:
        return {"text": None, "copies": None, "users": [], "tails": []}
    tails = [{"text": tail.text, "users": _users_json(tail)} for tail in use.tails.values()]
    return {"text": use.text, "copies": use.copies, "users": _users_json(use), "tails": tails}


def _users_json(use: "StringUse") -> list[dict[str, object]]:
    return [{"name": user.name, "file": user.file} for user in _sorted_users(use)]


def _sorted_users(use: "StringUse") -> list[Owner]:
    """The clones of a function are one user."""
    users = {Owner(user.name, file=user.file) for user in use.users}
    return sorted(users, key=lambda user: (user.name, user.file or ""))


def string_cell(name: str, top: int) -> Code:
    """Return a string's name for a table. A long text is cut, unless all rows are asked for."""
    return Code(clipped(name, _TEXT_WIDTH) if top else name)


def users_text(use: "StringUse | None", top: int) -> str | None:
    """Return who uses a string, and who uses its end. Where no user is known, return the files that hold it."""
    if use is None:
        return None

    def names(of: "StringUse") -> str:
        users = list(dict.fromkeys(user.name for user in _sorted_users(of)))
        if not top:
            return ", ".join(users)
        return join_names([clipped(user, _TEXT_WIDTH) for user in users], _USERS_SHOWN)

    parts = [names(use) or ", ".join(f"in {file}" for file in sorted(use.files))]
    tails = [(name, tail) for name, tail in use.tails.items() if tail.users]
    shown = tails[:_TAILS_SHOWN] if top else tails
    parts += [f"its end {string_cell(name, top).text}: {names(tail)}" for name, tail in shown]
    if len(tails) > len(shown):
        parts.append(f"{len(tails) - len(shown):,} more of its ends")
    if use.copies > 1:
        parts.append(f"{use.copies:,} copies")
    return "; ".join(filter(None, parts)) or None


class TreeLine(NamedTuple, Generic[Summed]):
    """One line of the tree of folders."""

    label: Cell
    contents: list[Summed]  # all that the line sums


def tree_lines(
    folders: Sequence[tuple[str, Summed]], weigh: Callable[[Summed], int], top: int
) -> list[TreeLine[Summed]]:
    """Return the tree with its `top` heaviest folders, or all if that is 0.

    A folder's line includes all that is below it, and the lines directly below it add up to it.
    """
    roots = folder_tree(folders)
    weights = {node: sum(map(weigh, node.contents())) for node in _all_nodes(roots)}
    # No folder outweighs its parent, which comes first among equals. So the heaviest form a tree.
    shown = set(sorted(weights, key=lambda node: -weights[node])[: top or None])

    def lines(
        nodes: list[FolderNode[Summed]], own: list[Summed], indent: str | None
    ) -> Iterator[TreeLine[Summed]]:
        listed = sorted(
            (node for node in nodes if node in shown), key=lambda node: (-weights[node], node.name)
        )
        rest = [node for node in nodes if node not in shown]
        sums = [("(files here)", own)] if own else []
        if rest:
            sums.append((f"({len(rest):,} more)", [each for node in rest for each in node.contents()]))
        count = len(listed) + len(sums)
        for number, node in enumerate(listed, start=1):
            branch, trunk = _branches(indent, is_last=number == count)
            yield TreeLine(Code(branch + node.name), list(node.contents()))
            if any(child in shown for child in node.children):
                yield from lines(node.children, node.own, trunk)
        for number, (label, contents) in enumerate(sums, start=len(listed) + 1):
            branch, _ = _branches(indent, is_last=number == count)
            yield TreeLine(Code(branch + label) if branch else StyledText(label, "dim"), contents)

    return list(lines(roots, [], None))


def _all_nodes(nodes: Sequence[FolderNode[Summed]]) -> Iterator[FolderNode[Summed]]:
    for node in sorted(nodes, key=lambda node: node.name):
        yield node
        yield from _all_nodes(node.children)


def _branches(indent: str | None, *, is_last: bool) -> tuple[str, str]:
    """Return what goes before a line's name, and before the lines below it. The top level has no `indent`."""
    if indent is None:
        return "", ""
    return (indent + _LAST_BRANCH, indent + _NO_TRUNK) if is_last else (indent + _BRANCH, indent + _TRUNK)
