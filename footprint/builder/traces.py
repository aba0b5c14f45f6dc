"""Marks that the place of a build leaves in a binary, and that have a size."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from footprint.binary.elf import SHF_ALLOC, Elf
from footprint.git.repository import Repository


@dataclass(frozen=True)
class Traces:
    source_dir: int | None = None  # the length of that folder's path, where the binary holds it
    build_dir: int | None = None
    version: bool = False  # the commit's SHA or what `git describe` says
    dirty: bool = False  # that version ends in -dirty

    def alike(self, other: "Traces") -> bool:
        """False where the two builds would differ in size for their places alone."""
        pairs = ((self.source_dir, other.source_dir), (self.build_dir, other.build_dir))
        return all(None in pair or pair[0] == pair[1] for pair in pairs)


class TraceFinder:
    def __init__(self, source_dir: Path, build_dir: Path) -> None:
        self._source_dir, self._build_dir = source_dir, build_dir

    def find(self, elf: Elf) -> Traces:
        loaded = b"\0".join(elf.contents(section) for section in elf.sections if section.flags & SHF_ALLOC)

        def length_if_held(folder: Path) -> int | None:
            path = bytes(folder)
            # A root as short as /src is also part of relative paths, so it must start its string.
            start = b"" if path.count(b"/") > 1 else rb"(?<![\w.-])"
            held = path in loaded and re.search(start + re.escape(path) + rb"(?![\w.-])", loaded)
            return len(path) if held else None

        versions = [
            version for version in self._versions if version in loaded and _stands_alone(version, loaded)
        ]
        dirty = bool(versions) and b"dirty" in loaded and bool(re.search(rb"\w[-+_.]dirty", loaded))
        return Traces(
            length_if_held(self._source_dir), length_if_held(self._build_dir), bool(versions), dirty
        )

    @cached_property
    def _versions(self) -> set[bytes]:
        repository = Repository.at(self._source_dir)
        if not repository or not (head := repository.find("HEAD")):
            return set()
        tags = repository.describing_tags(head)
        return {name.encode("utf-8", "surrogateescape") for name in (head[:7], *tags)}


def _stands_alone(version: bytes, loaded: bytes) -> bool:
    """A tag as short as v1 turns up in code by chance, so it must end a string or a word."""
    return len(version) >= 7 or bool(
        re.search(rb"%b(?:[\0\s\"')\]]|[-+]dirty|-\d+-g)" % re.escape(version), loaded)
    )
