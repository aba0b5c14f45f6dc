"""`footprint completion`: Tab completion for shells, through typer.

The command prints a script. On each Tab that script runs footprint again with `REQUEST_VARIABLE` set, and
dispatch.py passes the request to `answer`.
"""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument
from typer.completion import get_completion_inspect_parameters, shell_complete
from typer.core import TyperCommand, TyperGroup

from footprint.cli.commands import COMMANDS, REQUEST_VARIABLE, load_command


class Shell(StrEnum):
    """The shells that footprint has a script for."""

    bash = "bash"
    zsh = "zsh"
    fish = "fish"


def command(shell: Annotated[Shell, Argument(metavar="SHELL", help="bash, zsh or fish.")]) -> int:
    """Print the script that makes Tab complete commands, options and their values.

    \b
    Add the line for your shell to its start-up file:
      eval "$(footprint completion bash)"    # ~/.bashrc
      eval "$(footprint completion zsh)"     # ~/.zshrc, after compinit
      footprint completion fish | source     # ~/.config/fish/config.fish
    """
    return answer(f"source_{shell}")


def answer(request: str) -> int:
    """Print what a request such as `complete_bash` asks for, and return the exit status."""
    get_completion_inspect_parameters()  # typer registers its shells here
    names = [TyperCommand(name, short_help=each.summary) for name, each in COMMANDS.items()]
    program = _LazyCommands(name="footprint", commands=names)
    try:
        return shell_complete(program, {}, "footprint", REQUEST_VARIABLE, request)
    except SystemExit as stop:  # how typer tells fish whether to offer file names
        return int(stop.code or 0)


class _LazyCommands(TyperGroup):
    """Knows every command's name, and imports only the one on the command line."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if args[0] in COMMANDS:
            self.add_command(load_command(args[0]))
        return super().resolve_command(ctx, args)
