"""The command line of `footprint init`. `init.run` does the work, and `init.summary` words the result."""

from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.init.ci_jobs import JobKind
from footprint.init.run import init
from footprint.init.summary import summary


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
    result = init(
        repo,
        config=config,
        target=target,
        variables=options.parse_vars(variables),
        jobs=jobs,
        ci=ci,
        data_branch=data_branch,
    )
    console.show_blocks(summary(result))
