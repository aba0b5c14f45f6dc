"""From a command's options to the `ReadOptions` of a file: its regions, components, script and source roots.

The commands that take a file (`size`, `diff`, `why`, `model`) work with or without a footprint.toml. Validating
one takes longer than all the rest of a plain `size`, so it is loaded only when it can change the result.
"""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from footprint import limits
from footprint.binary.image import ReadOptions
from footprint.config.locate import CONFIG_NAME, enclosing_repository, may_have_settings, project_root
from footprint.text.read import read_text

if TYPE_CHECKING:
    from footprint.config.target import Target

# The keys of a target that change a file's regions.
_REGION_KEYS = ("regions", "reserved", "linker_script")


@dataclass(frozen=True)
class FileOptions:
    """The options --repo, --config, --data-dir, --target, --map, --linker-script and --debug-file, as given."""

    repo: Path | None = None
    config: Path | None = None
    data_dir: Path | None = None
    target: str | None = None
    link_map: Path | None = None
    linker_script: Path | None = None
    debug_file: Path | None = None


class ReadOptionsFinder:
    """Gives the `ReadOptions` of each file of a command.

    `paths` and `components` say whether the command will show source paths and components.
    """

    def __init__(self, given: FileOptions, *, paths: bool = True, components: bool = True) -> None:
        self._given = given
        self._shows_paths = paths
        self._root = project_root(given.repo)
        self._repository_around = cache(enclosing_repository)
        self._settings = None
        could_matter = (
            may_have_settings(self._root) if components else _may_configure_regions(self._root / CONFIG_NAME)
        )
        if could_matter or given.config or given.target:
            from footprint.config.settings import Settings

            self._settings = Settings.load(given.repo, given.config)

    def targets_for_file(self, file: Path) -> "list[Target]":
        """Return the targets that a file may come from."""
        return self._settings.targets_for_file(file, self._given.target) if self._settings else []

    @property
    def ignored_advice(self) -> tuple[str, ...]:
        """The configuration's `advise.ignore`."""
        return self._settings.file.advise.ignore if self._settings else ()

    def detected_build_system(self) -> str | None:
        """Return the name of the preset that fits the project here, if one does."""
        from footprint.config import presets

        return presets.detect(self._root)

    def for_file(self, file: Path) -> ReadOptions:
        """Return the options for one file, with the rules of the target that it seems to come from."""
        given = self._given
        options = ReadOptions(
            map=given.link_map, linker_script=given.linker_script, debug_file=given.debug_file
        )
        if not (self._settings or self._shows_paths):
            return options
        repositories = (self._repository_around(self._root), self._repository_around(file.parent))
        roots = [root for root in repositories if root]
        if self._settings is None:
            return replace(options, roots=roots)
        rules, script = self._settings.rules_for_file(file, given.target)
        return replace(options, linker_script=given.linker_script or script, rules=rules, roots=roots)


def _may_configure_regions(config: Path) -> bool:
    if not config.is_file():
        return False
    text = read_text(config, limits.CONFIG_BYTES)
    try:
        return _has_region_key(tomllib.loads(text))
    except (ValueError, RecursionError):
        # It has no keys to look at. Its syntax error stops the command only if it could concern the regions.
        return re.search("|".join(_REGION_KEYS), text) is not None


def _has_region_key(table: dict[str, object]) -> bool:
    """Look at every depth, so that a key in the wrong table gets its error and is not silently ignored."""
    return any(
        key in _REGION_KEYS or (isinstance(value, dict) and _has_region_key(value))
        for key, value in table.items()
    )
