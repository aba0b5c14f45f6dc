"""How a git command's failure is reported to the rest of footprint."""

from footprint.errors import FootprintError

SHALLOW_CLONE_ADVICE = (
    "this clone is shallow: run `git fetch --unshallow` "
    "(GitHub Actions: fetch-depth: 0; GitLab: GIT_DEPTH: 0)"
)


class GitError(FootprintError):
    """git failed. The message quotes its reason."""

    def __init__(self, message: str, exit_status: int | None = None) -> None:
        super().__init__(message)
        self.exit_status = exit_status
