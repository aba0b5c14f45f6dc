from pathlib import Path
from typing import Annotated

from typer import Argument

from footprint.cli import console, options
from footprint.demo.run import run_demo, summary


def command(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A new or empty folder.")] = Path(
        "footprint-demo"
    ),
    jobs: options.JobsOption = None,
) -> None:
    """Make a sample firmware repository, build its history, flag its growth and write its release review."""
    console.show_blocks(list(summary(run_demo(folder, jobs))))
