"""The command line of `footprint demo`. `demo.run` does the work, and `demo.summary` words the result."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from footprint.cli import console, options
from footprint.demo.run import demo
from footprint.demo.summary import summary

_DEFAULT_FOLDER = Path("footprint-demo")


def command(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A new or empty folder.")] = _DEFAULT_FOLDER,
    jobs: options.JobsOption = None,
) -> None:
    """Make a sample firmware repository, build its history, flag its growth and write its release review."""
    console.show_blocks(summary(demo(folder, jobs)))
