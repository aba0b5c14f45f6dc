"""From the words of a command line to an exit status.

Every exception becomes an error message and a status here, so a user never sees a traceback.
"""

import os
import sys
from collections.abc import Sequence

import typer

from footprint.cli import console
from footprint.cli.commands import COMMANDS, REQUEST_VARIABLE, load_command, overview
from footprint.errors import InputError, Status, did_you_mean, error_message, exit_status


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


def _dispatch(arguments: list[str]) -> int:
    if not arguments and os.environ.get(REQUEST_VARIABLE):
        from footprint.cli.completion import answer

        return answer(os.environ[REQUEST_VARIABLE])
    if not arguments:
        print(overview(), file=sys.stderr)
        return Status.BAD_INPUT
    name, *rest = arguments
    if name in ("-h", "--help"):
        print(overview())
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
