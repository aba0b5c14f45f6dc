from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.config.locate import CONFIG_NAME, project_root
from footprint.config.settings import Settings
from footprint.errors import InputError
from footprint.files import write_named
from footprint.git.remote import validate_data_branch
from footprint.git.repository import Repository
from footprint.init.ci_jobs import JobKind, add_jobs
from footprint.init.detect import draft_configuration
from footprint.render.document import Block, Line, Verbatim


def command(
    ci: Annotated[
        JobKind | None, Option("--ci", help="Also write the jobs for this system. No file is overwritten.")
    ] = None,
    data_branch: Annotated[
        str | None,
        Option("--data-branch", metavar="NAME", help="With --ci: keep the log on this branch of its own."),
    ] = None,
    target: Annotated[str | None, Option("--target", metavar="NAME", help="What to call the target.")] = None,
    variables: Annotated[
        list[str] | None,
        Option("--var", metavar="NAME=VALUE", help="A variable that the build needs; repeatable."),
    ] = None,
    jobs: options.JobsOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Write a footprint.toml for the project here. It builds the project once, privately, to find its programs."""
    root = project_root(repo)
    path = config or root / CONFIG_NAME
    if data_branch is not None:
        if not ci:
            raise InputError("--data-branch is an option of the jobs; give --ci too")
        validate_data_branch(data_branch)
    if ci:
        Repository.require(root)
        if path.resolve() != (root / CONFIG_NAME).resolve():
            raise InputError(f"--config {config}: the jobs read {CONFIG_NAME} at the repository's root")
    blocks: list[Block]
    if not path.exists():
        text = draft_configuration(
            root, (repo or Path()).resolve(), target, options.parse_vars(variables), jobs
        )
        write_named(path, text)
        shown = "\n".join(line for line in text.splitlines() if line and not line.startswith("#"))
        blocks = [Line(f"Wrote {path}:"), Verbatim(shown)]
    elif ci and not (target or variables):
        blocks = [Line(f"Kept {CONFIG_NAME}.")]
    else:
        raise InputError(f"{path}: exists already; edit it, or delete it to start again")
    settings = Settings.load(root, path)
    if not all(settings.target(name).binaries for name in settings.target_names):
        blocks.append(Line(f"Next: complete {path.name}; its comments show how.", "warn"))
    elif not ci:
        blocks.append(Line("Next: `footprint build-and-log`."))
    blocks += add_jobs(settings, ci, data_branch) if ci else []
    console.show_blocks(blocks)
