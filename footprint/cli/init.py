"""The command line of `footprint init`. `init.run` does the work, and `init.summary` words the result."""

import sys
from typing import Annotated

from typer import Option

from footprint.cli import console, options
from footprint.init.ci_jobs import JobKind
from footprint.init.request import InitRequest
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
    preset: Annotated[
        str | None,
        Option("--preset", metavar="NAME", help="The build system, if not the one that is detected."),
    ] = None,
    boards: Annotated[
        list[str] | None,
        Option(
            "--board",
            metavar="NAME",
            help="A Zephyr board, ESP-IDF chip, PlatformIO environment or Meson cross file; repeatable.",
        ),
    ] = None,
    build_options: Annotated[
        list[str] | None,
        Option("--option", metavar="ARGUMENT", help="An argument that the build tool needs; repeatable."),
    ] = None,
    variables: Annotated[
        list[str] | None,
        Option("--var", metavar="NAME=VALUE", help="A variable that the build needs; repeatable."),
    ] = None,
    jobs: options.JobsOption = None,
    repo: options.RepoOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Write a footprint.toml for the project here. It builds the project once, privately, to find its programs."""
    request = InitRequest(
        name=target,
        preset=preset,
        boards=tuple(boards or ()),
        options=tuple(build_options or ()),
        variables=options.parse_vars(variables),
        ask=_ask if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None,
    )
    result = init(repo, config=config, request=request, jobs=jobs, ci=ci, data_branch=data_branch)
    console.show_blocks(summary(result))


def _ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()
