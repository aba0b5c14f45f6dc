"""A project as the history commands see it: its configuration, repository and store."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from footprint.build.git import Repository
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.history.store import Store
from footprint.progress import notices

_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Project:
    settings: Settings
    store: Store

    @classmethod
    def open(
        cls, repo: Path | None = None, config: Path | None = None, data_dir: Path | None = None
    ) -> "Project":
        settings = Settings.load(repo, config, data_dir)
        return cls(settings, Store(settings.data_dir))

    @cached_property
    def repository(self) -> Repository:
        return Repository.require(self.settings.root)

    @property
    def repository_if_any(self) -> Repository | None:
        return Repository.at(self.settings.root)

    def is_data(self, path: str) -> bool:
        data_dir = self.settings.inside(self.settings.data_dir)
        return data_dir is not None and f"{path}/".startswith(f"{data_dir}/")

    def uncommitted(self) -> list[str]:
        return [path for path in self.repository.working_changes().modified if not self.is_data(path)]

    def clean_head(self, advice: str) -> str:
        """HEAD, provided that the working tree is that commit: a row stands for its commit."""
        head = self.repository.resolve("HEAD")
        changes = self.repository.working_changes()
        if modified := [path for path in changes.modified if not self.is_data(path)]:
            raise InputError(
                f"uncommitted changes in {_listed(modified)}\nCommit or stash them, or {advice}."
            )
        own = self.settings.inside(self.settings.path)
        if untracked := [path for path in changes.untracked if not self.is_data(path) and path != own]:
            notices.warning(
                "untracked files are not part of the commit, but a build may read them: %s",
                _listed(untracked),
            )
        return head


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _NAMES_SHOWN} more" if len(paths) > _NAMES_SHOWN else ""
    return ", ".join(paths[:_NAMES_SHOWN]) + more
