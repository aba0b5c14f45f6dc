"""`--by folder`: the folder of a row's file, and the tree that such folders make.

A group holds only the files directly in its folder, so that groups add up. The tree has the sums.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeVar

from footprint.binary.paths import split_member

TOP_FOLDER = "."
Content = TypeVar("Content")


@lru_cache(maxsize=4096)
def folder_of(file: str, depth: int | None = None) -> str:
    """Return a file's folder, or at most its first `depth` levels. An archive is the folder of its members."""
    path, member = split_member(file)
    parts = path.split("/") if member is not None else path.split("/")[:-1]
    return "/".join(parts[:depth]) or TOP_FOLDER


@dataclass(eq=False)
class FolderNode(Generic[Content]):
    """A folder in a tree. Folders that hold nothing but one other folder are joined with it, as in src/main/c."""

    name: str  # as seen from its parent
    own: list[Content] = field(default_factory=list)  # for the files directly in it
    children: "list[FolderNode[Content]]" = field(default_factory=list)

    def contents(self) -> Iterator[Content]:
        """Yield what is in this folder and in all below it."""
        yield from self.own
        for child in self.children:
            yield from child.contents()


_DEEPEST_TREE = 64


def folder_tree(folders: Iterable[tuple[str, Content]]) -> list[FolderNode[Content]]:
    """Return the top of the tree of these folders, each given by its group's name. A label is a leaf at the top."""
    root: FolderNode[Content] = FolderNode("")
    nodes: dict[tuple[FolderNode[Content], str], FolderNode[Content]] = {}
    for name, content in folders:
        node = root
        for part in [name] if name.startswith("[") else name.split("/", _DEEPEST_TREE):
            if (node, part) not in nodes:
                nodes[node, part] = FolderNode(part)
                node.children.append(nodes[node, part])
            node = nodes[node, part]
        node.own.append(content)
    return [_joined(node) for node in root.children]


def _joined(node: FolderNode[Content]) -> FolderNode[Content]:
    name = node.name
    while not node.own and len(node.children) == 1:
        node = node.children[0]
        name += "/" + node.name
    return FolderNode(name, node.own, [_joined(child) for child in node.children])
