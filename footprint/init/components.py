"""A first `[components]`, from the folders that hold a project's sources, or from its crates.

`detect` calls `draft_components` with the files that the trial build read, so that tests and unused libraries get none.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from footprint.config import presets
from footprint.config.target import expand_text
from footprint.init.draft import TargetDraft
from footprint.init.source_files import is_side_project, source_files
from footprint.init.targets.cargo import crates

_SOURCE = re.compile(r".*\.(?:c|cc|cpp|cxx|ino|[sS]|rs)")
# Folders that only gather others, each of which is a part of its own.
_CONTAINER = re.compile(
    r"(?i)src|sources?|libs?|libraries|components|modules|subprojects|third[-_]?party|vendor|external|middlewares"
)
_MOST_COMPONENTS = 12


def draft_components(
    root: Path, target: TargetDraft, files_read: Collection[str] | None
) -> dict[str, list[str]]:
    """Return each component's patterns by its name. Without `files_read`, all sources in the target's folder count."""
    if files_read is None:
        files_read = [
            path
            for path in source_files(root, posixpath.join(target.folder, "*"))
            if not is_side_project(posixpath.relpath(path, target.folder))
        ]
    sources = [path for path in files_read if _SOURCE.fullmatch(path)]
    if target.preset == "cargo":
        return _by_crate(root, sources)

    counts = Counter(filter(None, (_component_folder(path, target.folder) for path in sources)))
    if len(counts) == 1:  # one folder holds everything, so it too is only a container
        (top,) = counts
        inside = [path for path in sources if path.startswith(f"{top}/")]
        counts = Counter(_component_folder(path, top) or top for path in inside)
    folders = _inner_first([folder for folder, _ in counts.most_common(_MOST_COMPONENTS)])
    templates = presets.load(target.preset).component_patterns if target.preset else ()
    components = {}
    for folder, name in zip(folders, _names(folders), strict=True):
        path = _escape(posixpath.relpath(folder, target.folder))
        values = {
            "name": _escape(posixpath.basename(folder)),
            "path": path,
            "flat_path": path.replace("/", "_"),
        }
        objects = [] if path.startswith("..") else [expand_text(template, values) for template in templates]
        components[name] = [f"{_escape(folder)}/**", *objects]
    return components


def _by_crate(root: Path, sources: Sequence[str]) -> dict[str, list[str]]:
    """A release build has no DWARF, so a crate is also told by the names of its symbols."""
    packages = crates(root)
    used = [
        folder
        for folder in packages
        if any(path.startswith(posixpath.normpath(f"{folder}/src")) for path in sources)
    ]
    components = {}
    for folder in _inner_first(used[:_MOST_COMPONENTS]):
        symbols = [f"symbol:{start}{crate}::*" for crate in packages[folder] for start in ("", "<")]
        components[packages[folder][0]] = [posixpath.normpath(f"{_escape(folder)}/src/**"), *symbols]
    return components


def _component_folder(path: str, project_folder: str) -> str | None:
    """Return the first folder on a file's path that is more than a container, or else the last container."""
    folder = None
    for part in path.split("/")[:-1]:
        if part.startswith("."):  # a tool's own, such as .pio
            return None
        folder = posixpath.join(folder or "", part)
        leads_to_project = f"{project_folder}/".startswith(f"{folder}/")
        if not leads_to_project and not _CONTAINER.fullmatch(part):
            break
    return None if folder and f"{project_folder}/".startswith(f"{folder}/") else folder


def _inner_first(folders: Sequence[str]) -> list[str]:
    """The first component that matches wins, so src/radio must come before src."""
    return sorted(folders, key=lambda folder: (*folder.split("/"), "\U0010ffff"))


def _names(folders: Sequence[str]) -> list[str]:
    """Return each folder's own name, or its whole path where two would have the same."""
    short = [posixpath.basename(folder) for folder in folders]
    names = [name if short.count(name) == 1 else folder for name, folder in zip(short, folders, strict=True)]
    return [re.sub(r"[^\w.-]", "-", name) for name in names]


def _escape(path: str) -> str:
    return re.sub(r"[][*?\\!#]", r"\\\g<0>", path)
