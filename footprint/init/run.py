"""`footprint init` from start to end.

`cli.init` calls `init`, and shows its result in the words of `summary`.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from footprint.config.locate import CONFIG_NAME, project_root
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.files import create_named
from footprint.git.remote import validate_data_branch
from footprint.git.repository import Repository
from footprint.init.ci_jobs import CiJobs, JobKind, add_jobs
from footprint.init.detect import draft_configuration
from footprint.init.draft import draft_text
from footprint.init.request import InitRequest


@dataclass(frozen=True)
class InitResult:
    """What `init` wrote."""

    config_path: Path
    config_text: str | None  # None if the file existed and was kept
    is_complete: bool  # every target has binaries; if not, the user has to fill them in
    ci_jobs: CiJobs | None


def init(
    repo: Path | None,
    *,
    config: Path | None,
    request: InitRequest,
    jobs: int | None,
    ci: JobKind | None,
    data_branch: str | None,
) -> InitResult:
    """Write the configuration for the project at `repo`, or around the current folder, and the jobs for `ci`.

    No file is overwritten. An existing configuration is an error, unless the call only adds CI jobs to it: that
    is, it has `ci`, and a `request` with nothing in it, since that could not be stored.
    """
    root = project_root(repo)
    path = config or root / CONFIG_NAME
    if data_branch is not None:
        if not ci:
            raise InputError("--data-branch is an option of the jobs; pass --ci too")
        validate_data_branch(data_branch)
    if ci:
        Repository.require(root)
        if path.resolve() != (root / CONFIG_NAME).resolve():
            raise InputError(f"--config {config}: the jobs read {CONFIG_NAME} at the repository's root")

    text = None
    if not os.path.lexists(path):
        start = (repo or Path()).resolve()
        text = draft_text(draft_configuration(root, start, request, jobs))
        create_named(path, text)
    elif not ci or request != InitRequest():
        raise InputError(f"{path}: exists already; edit it, or delete it to start again")

    settings = Settings.load(root, path)
    is_complete = all(settings.target(name).binaries for name in settings.target_names)
    ci_jobs = add_jobs(settings, ci, data_branch) if ci else None
    return InitResult(config_path=path, config_text=text, is_complete=is_complete, ci_jobs=ci_jobs)
