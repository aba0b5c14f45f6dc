"""A timeline that knows which commits only add to the log. No change in size is ever due to one of them."""

from functools import cached_property

from footprint.history.project import Project
from footprint.history.timeline import Timeline


class CodeTimeline(Timeline):
    def __init__(self, project: Project, revision: str | None = None) -> None:
        super().__init__(project.repository_if_any, revision)
        self._project = project

    def code_commits(self, start: int, stop: int | None = None) -> list[str]:
        """Those of a stretch of the line that change more than the log."""
        return [sha for sha in self.line[start:stop] if sha not in self._log_commits]

    def code_after(self, old: str, new: str) -> list[str]:
        if old not in self.position or new not in self.position:
            return []
        return self.code_commits(self.position[old] + 1, self.position[new] + 1)

    def causes(self, old: str, new: str) -> list[str]:
        """The commits that the change from one row to the next may be due to. The row's own is always one."""
        shas = self.code_after(old, new)
        is_later = self.position.get(new, -1) > self.position.get(old, len(self.line))
        return [*shas, new] if is_later and new in self._log_commits else shas

    def commits_between(self, old: str, new: str) -> int | None:
        count = super().commits_between(old, new)
        return len(self.causes(old, new)) if count and count > 1 else count

    @property
    def newest_code(self) -> int:
        """The position of the newest commit that changes more than the log."""
        return next((self.position[sha] for sha in reversed(self.line) if sha not in self._log_commits), 0)

    @cached_property
    def _log_commits(self) -> set[str]:
        settings = self._project.settings
        folder = settings.inside(settings.data_dir)
        if not (self.repository and self.line and folder):
            return set()
        listing = self.repository.text(
            "rev-list", "--first-parent", self.line[-1], "--", f":(literal){folder}"
        )
        changed = self.repository.paths_changed_by(listing.split())
        return {sha for sha, paths in changed.items() if paths and all(map(self._project.is_data, paths))}
