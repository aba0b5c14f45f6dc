"""From the words of a command line to an exit status.

Only the chosen command's module is imported, because `size` has little time to start. Every exception becomes an
error message and a status here, so a user never sees a traceback.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from footprint.cli import console
from footprint.errors import InputError, Status, did_you_mean, error_message, exit_status

# Each has a module of that name in this package, with a function `command`. The text is for `footprint --help`.
COMMANDS = {
    "demo": "Try footprint on a sample firmware.",
    "init": "Write a footprint.toml for the project here, and a CI job.",
    "build-and-log": "Build targets at HEAD and log their sizes.",
    "log": "Log binaries that something else built.",
    "size": "Show text, data, bss, regions and what fills them.",
    "diff": "Show what changed between two files or revisions.",
    "why": "Show why the linker kept a symbol.",
    "stack": "Show the worst-case stack depth, and whether the stack holds.",
    "model": "Show the TFLite models, kernels and arenas in a binary.",
    "trend": "Chart the logged sizes, and flag sudden steps and slow creep.",
    "check": "Check the working tree against its base branch and the size budgets.",
    "nightly": "Measure the remote's new commits and push their sizes; for cron and CI.",
    "backfill": "Measure and log past commits.",
    "bisect": "Find the commits that changed a size.",
    "report": "Write the release review.",
    "profile": "Read run-time statistics from device and profiler logs.",
    "compare": "Find stage and time regressions between two runs.",
    "advise": "List ways to get bytes back, and prove them by rebuilding.",
    "tune": "Search build options for the smallest binary within your limits.",
    "cache": "Show or clear the cache folder.",
}


def run(arguments: Sequence[str]) -> int:
    """Run a command, given the arguments after the program's name, and return its exit status."""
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
        return exit_status(error)


def load_command(name: str) -> typer.core.TyperCommand:
    """Import a command's module and build its parser from the signature of its `command` function."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    module = import_module("footprint.cli." + name.replace("-", "_"))
    app.command(name, context_settings={"help_option_names": ["-h", "--help"]})(module.command)
    command = typer.main.get_command(app)
    assert isinstance(command, typer.core.TyperCommand)
    return command


def _dispatch(arguments: list[str]) -> int:
    if not arguments:
        print(_overview(), file=sys.stderr)
        return Status.BAD_INPUT
    name, *rest = arguments
    if name in ("-h", "--help"):
        print(_overview())
        return Status.OK
    if name == "--version":
        from importlib.metadata import version

        print("footprint", version("footprint"))
        return Status.OK
    if name not in COMMANDS:
        raise InputError(f"no command {name!r}{did_you_mean(name, list(COMMANDS))}")
    command = load_command(name)
    try:
        with command.make_context(f"footprint {name}", _with_hyphens(rest, command)) as context:
            return int(command.invoke(context) or Status.OK)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        raise InputError(f"{error.format_message()}\nSee `footprint {name} --help`.") from None


def _with_hyphens(arguments: list[str], command: typer.core.TyperCommand) -> list[str]:
    """Turn --build_type into --build-type, as TFLM's scripts spelled their options with underscores.

    Also refuse an option that lacks its value, which the parser would fill with the next option's name.
    """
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
