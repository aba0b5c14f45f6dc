from pathlib import Path
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.config.locate import CONFIG_NAME, project_root
from footprint.errors import InputError
from footprint.project.init import draft_configuration
from footprint.render.document import Line, Verbatim


def command(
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
    if path.exists():
        raise InputError(f"{path}: exists already; edit it, or delete it to start again")
    text = draft_configuration(root, (repo or Path()).resolve(), target, options.parse_vars(variables), jobs)
    console.write_file(path, text)
    shown = "\n".join(line for line in text.splitlines() if line and not line.startswith("#"))
    console.show_blocks([Line(f"Wrote {path}:"), Verbatim(shown), Line("Next: `footprint build-and-log`.")])
