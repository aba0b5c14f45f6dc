"""Finds the command, loads it alone, and turns every failure into a line and a status."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from footprint.cli import console
from footprint.errors import InputError, Status, did_you_mean, error_message, status_of

COMMANDS = {
    "demo": "Make a sample firmware, build its history and review it.",
    "init": "Write a footprint.toml for the project here, and a CI job.",
    "build-and-log": "Build targets at HEAD and log their sizes.",
    "log": "Log binaries that something else built.",
    "size": "Show text, data, bss, regions and what fills them.",
    "diff": "Show what changed between two files or revisions.",
    "why": "Show the references that keep a symbol in a binary.",
    "model": "Show the TFLite models, kernels and arenas in a binary.",
    "trend": "Chart the logs and find steps and creep.",
    "check": "Judge the working tree against its base and the budgets.",
    "nightly": "Measure the remote's new commits and push their sizes; for cron and CI.",
    "backfill": "Measure past commits.",
    "bisect": "Find the commits that caused a change.",
    "report": "Write the release review.",
    "profile": "Read run-time statistics from device and profiler logs.",
    "compare": "Find stage and time regressions between two runs.",
    "tune": "Search for the smallest build that is still good enough.",
    "cache": "Show or clear the cache folder.",
}


def run(arguments: Sequence[str]) -> int:
    console.start()
    try:
        status = _dispatch(list(arguments))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        console.error("interrupted")
        return Status.INTERRUPTED
    except BrokenPipeError:
        console.abandon_output()
        return Status.INTERNAL
    except Exception as error:
        if os.environ.get("FOOTPRINT_DEBUG"):
            import traceback

            traceback.print_exc()
        console.error(error_message(error))
        if isinstance(error, OSError):
            console.abandon_output()
        return status_of(error)


def load_command(name: str) -> typer.core.TyperCommand:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    module = import_module("footprint.cli." + name.replace("-", "_"))
    app.command(name, context_settings={"help_option_names": ["-h", "--help"]})(module.command)
    command = typer.main.get_command(app)
    assert isinstance(command, typer.core.TyperCommand)
    return command


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_overview(), file=sys.stdout if arguments else sys.stderr)
        return Status.OK if arguments else Status.BAD_INPUT
    name, *rest = arguments
    if name == "--version":
        from importlib.metadata import version

        print("footprint", version("footprint"))
        return Status.OK
    if name not in COMMANDS:
        raise InputError(f"no command {name!r}{did_you_mean(name, list(COMMANDS))}")
    command = load_command(name)
    try:
        with command.make_context(f"footprint {name}", _respelled(rest, command)) as context:
            return int(command.invoke(context) or Status.OK)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        raise InputError(f"{error.format_message()}\nSee `footprint {name} --help`.") from None


def _respelled(arguments: list[str], command: typer.core.TyperCommand) -> list[str]:
    """Accept the underscores of the scripts that footprint replaces, and refuse an option with no value."""
    options = [option for option in command.params if isinstance(option, typer.core.TyperOption)]
    valued = {spelling for option in options if not option.is_flag for spelling in option.opts}
    flags = {spelling for option in options if option.is_flag for spelling in option.opts}
    result: list[str] = []
    for index, argument in enumerate(arguments):
        if argument == "--":
            return result + arguments[index:]
        name, equals, value = argument.partition("=")
        if (hyphenated := name.replace("_", "-")) in valued | flags:
            if result and result[-1] in valued:
                raise InputError(f"{result[-1]} needs a value")
            argument = hyphenated + equals + value
        result.append(argument)
    return result


def _overview() -> str:
    commands = "\n".join(f"  {name:<15}{job}" for name, job in COMMANDS.items())
    return (
        "Usage: footprint COMMAND [OPTIONS]\n\n"
        "Track, explain and guard the size of ELF firmware.\n\n"
        f"Commands:\n{commands}\n\n"
        "`footprint COMMAND --help` shows a command's options; `footprint --version` the version.\n"
        "Exit status: 0 fine, 1 flagged, 2 bad usage or input, 3 a build failed, 4 I/O or internal error."
    )
