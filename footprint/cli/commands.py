"""The list of commands, grouped by job, and how to load one.

Each command has a module of its name in this package, with a function `command`. Only the chosen one is imported,
because `size` has little time to start.
"""

from importlib import import_module
from typing import NamedTuple

import typer


class CommandHelp(NamedTuple):
    """What `footprint --help` says about a command."""

    summary: str
    example: str  # the words after the command's name


JOBS = {
    "Look into one binary": {
        "size": CommandHelp("Show text, data, bss, regions and what fills them.", "fw.elf --by symbol"),
        "diff": CommandHelp("Show what changed between two files or revisions.", "old.elf new.elf"),
        "report": CommandHelp("Write a page for one binary, or the release review.", "fw.elf"),
        "why": CommandHelp("Show why the linker kept a symbol.", "fw.elf memcpy"),
        "stack": CommandHelp("Show the worst-case stack depth, and whether it fits.", "fw.elf"),
        "model": CommandHelp("Show the TFLite models, kernels and arenas in a binary.", "fw.elf"),
    },
    "Get bytes back": {
        "advise": CommandHelp(
            "List ways to save bytes, and prove them by rebuilding.", "fw.elf --need FLASH=3K"
        ),
        "tune": CommandHelp("Search build options for the smallest binary within your limits.", "--suggest"),
    },
    "Follow sizes over commits": {
        "build-and-log": CommandHelp("Build targets at HEAD and log their sizes.", "--target board"),
        "log": CommandHelp("Log binaries that something else built.", "fw.elf --target board"),
        "backfill": CommandHelp("Build and log past commits.", "--last 20"),
        "trend": CommandHelp("Chart the logged sizes, and flag sudden and slow growth.", "--threshold 1K"),
        "bisect": CommandHelp("Find the commits that changed a size.", "v1.0 main"),
    },
    "Guard sizes in CI": {
        "check": CommandHelp(
            "Check the working tree against its base branch and the budgets.", "--base main"
        ),
        "nightly": CommandHelp("Measure the remote's new commits and push their sizes.", "--branch main"),
    },
    "Measure run time": {
        "profile": CommandHelp("Read run-time statistics from device and profiler logs.", "serial.log"),
        "compare": CommandHelp("Find stage and time regressions between two runs.", "--old v1.0 --new main"),
    },
    "Set up": {
        "demo": CommandHelp("Try footprint on a sample firmware.", "sample"),
        "init": CommandHelp("Write a footprint.toml for the project here, and a CI job.", "--ci github"),
        "completion": CommandHelp("Print the script that makes Tab complete commands and options.", "bash"),
        "cache": CommandHelp("Show or clear the cache folder.", "--clear"),
    },
}
COMMANDS = {name: command for commands in JOBS.values() for name, command in commands.items()}

REQUEST_VARIABLE = "_FOOTPRINT_COMPLETE"  # set by a shell's script when the user presses Tab


def load_command(name: str) -> typer.core.TyperCommand:
    """Import a command's module and build its parser from the signature of its `command` function."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    module = import_module("footprint.cli." + name.replace("-", "_"))
    register = app.command(
        name,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog=f"Example: {example_of(name)}",
    )
    register(module.command)
    command = typer.main.get_command(app)
    assert isinstance(command, typer.core.TyperCommand)
    return command


def example_of(name: str) -> str:
    """Return a whole command line that shows a command in use."""
    return f"footprint {name} {COMMANDS[name].example}"


def overview() -> str:
    """Return the text of `footprint --help`."""
    lines = ["Usage: footprint COMMAND [OPTIONS]", "", "Track, explain and guard the size of firmware."]
    for job, commands in JOBS.items():
        lines += ["", f"{job}:"]
        for name, command in commands.items():
            lines.append(f"  {name:<15}{command.summary}")
            lines.append(f"  {'':<15}  $ {example_of(name)}")
    lines += [
        "",
        "`footprint COMMAND --help` shows a command's options, and `--version` the version.",
        "Exit status: 0 fine, 1 flagged, 2 bad usage or input, 3 a build failed,",
        "4 an I/O or internal error.",
    ]
    return "\n".join(lines)
