"""A project: its configuration, its git repository and its log, opened together.

Every command that works on commits takes a `Project`. It also knows which files of the repository are
footprint's own, so that they are never mistaken for uncommitted changes to the sources.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from footprint.config.locate import CONFIG_NAME
from footprint.config.reader import parse
from footprint.config.schema import ConfigFile
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.git.repository import Repository
from footprint.progress import logger
from footprint.store.store import Store
from footprint.text.phrases import join_names
from footprint.text.read import decode

# Where charts and the release review go by default.
CHARTS_FOLDER = "footprint-charts"
REPORT_FILE = "footprint-report.html"


@dataclass(frozen=True)
class Project:
    """The settings, store and repository that one command works with."""

    settings: Settings
    store: Store

    @classmethod
    def open(
        cls, repo: Path | None = None, config: Path | None = None, data_dir: Path | None = None
    ) -> "Project":
        """Open the project that the options --repo, --config and --data-dir name."""
        settings = Settings.load(repo, config, data_dir)
        return cls(settings, Store(settings.data_dir))

    @cached_property
    def repository(self) -> Repository:
        """The git repository. Raises an error if there is none."""
        return Repository.require(self.settings.root)

    @property
    def repository_if_any(self) -> Repository | None:
        """The git repository, for the commands that can also work on a log alone."""
        return Repository.at(self.settings.root)

    def is_data(self, path: str) -> bool:
        """Whether a path of the repository is in the data folder."""
        return f"{path}/".startswith(self._data_prefixes)

    def is_own(self, path: str) -> bool:
        """Whether a path of the repository is footprint's configuration, log, charts or report."""
        *folders, name = path.split("/")
        is_config = path == self.settings.relative_path(self.settings.path)
        return is_config or self.is_data(path) or CHARTS_FOLDER in folders or name == REPORT_FILE

    def uncommitted(self) -> list[str]:
        """Return the tracked paths with uncommitted changes, apart from the log."""
        changed = self.repository.working_tree.changes().modified
        return [
            path for path in changed if not (self.is_data(path) or self._submodule_changed_only_data(path))
        ]

    def require_clean_head(self, advice: str) -> str:
        """Return HEAD, or raise an error if the working tree differs from it: a row stands for its commit.

        `advice` ends the error's sentence "Commit or stash them, or ...". Untracked files only get a warning.
        """
        head = self.repository.resolve("HEAD")
        if modified := self.uncommitted():
            raise InputError(
                f"uncommitted changes in {join_names(modified)}\nCommit or stash them, or {advice}."
            )
        untracked = [
            path for path in self.repository.working_tree.changes().untracked if not self.is_own(path)
        ]
        if untracked:
            logger.warning(
                "untracked files are not part of the commit, but a build may read them: %s",
                join_names(untracked),
            )
        return head

    @cached_property
    def _data_prefixes(self) -> tuple[str, ...]:
        """The configured data folder holds no sources, even while --data-dir names another."""
        settings = self.settings
        folders = (settings.data_dir, (settings.root / settings.file.data_dir).resolve())
        return tuple(f"{inside}/" for folder in folders if (inside := settings.relative_path(folder)))

    def _submodule_changed_only_data(self, path: str) -> bool:
        """Whether this is a submodule that holds the data folder and whose other files are as pinned."""
        folder = self.settings.root / path
        if not self.settings.data_dir.is_relative_to(folder):
            return False
        submodule = Repository.at(folder)
        pinned = self.repository.object_at("HEAD", path)
        if not (submodule and pinned and submodule.find(pinned)):
            return False
        changed = (*submodule.changed_paths(pinned, "HEAD"), *submodule.working_tree.changes().modified)
        return all(self.is_data(f"{path}/{inner}") for inner in changed)


def settings_at(settings: Settings, repository: Repository, sha: str) -> Settings:
    """Return the settings with a commit's own footprint.toml, or unchanged if the commit has none."""
    path = settings.relative_path(settings.path) if settings.path else CONFIG_NAME
    content = repository.file_at(sha, path) if path else None
    if content is None:
        return settings
    return replace(settings, file=parse(decode(content), ConfigFile, f"{path} at {sha[:8]}"))
