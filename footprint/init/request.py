"""What the user has told `init`, and how it asks for a board that it was not told."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from footprint.errors import InputError
from footprint.text.phrases import join_names


@dataclass(frozen=True)
class InitRequest:
    """The options of `init` that describe the targets."""

    name: str | None = None
    preset: str | None = None
    boards: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # Shows a question and returns the answer. It is None without a terminal.
    ask: Callable[[str], str] | None = field(default=None, compare=False)

    def ask_for_boards(self, need: str, candidates: Sequence[str]) -> list[str]:
        """Return the boards that the user names. `need` says why the project needs one."""
        examples = f", such as {join_names(candidates, shown=8)}" if candidates else ""
        if self.ask and (boards := self.ask(f"{need[0].upper()}{need[1:]}{examples}.\nWhich? ").split()):
            return boards
        raise InputError(f"{need}{examples}; pass --board NAME, once for each")
