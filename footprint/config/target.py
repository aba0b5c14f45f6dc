"""A target with its preset and the command line's choices applied."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from footprint.config.rules import BinaryRules
from footprint.errors import InputError

Command = tuple[str, ...]
_LONGEST_FILE_NAME = 200
_VARIABLE_NAME = re.compile(r"[A-Za-z_][\w.:-]*", re.ASCII)


def validate_name(name: str, kind: str) -> str:
    """A name that becomes a file name in the data folder, and so must not lead out of it."""
    if not re.fullmatch(r"[^./\\\x00-\x1f-][^/\\\x00-\x1f]*", name) or not name.isprintable():
        raise InputError(f"{name!r} cannot be a {kind} name: use no slash, and no dot or dash at the start")
    if len(name.encode()) > _LONGEST_FILE_NAME:
        raise InputError(f"the {kind} name {name[:40]}… is longer than {_LONGEST_FILE_NAME} bytes")
    return name


def validate_variables(variables: Mapping[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not _VARIABLE_NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot be a variable's name: use letters, digits and underscores")
        if "\0" in value:
            raise InputError(f"the value of {name} holds a NUL character")
    return dict(variables)


@dataclass(frozen=True)
class Target:
    name: str
    preset: str | None = None
    arch: str | None = None
    build_type: str | None = None
    folder: str = "."
    build: tuple[Command, ...] = ()  # none: something else builds it, and `log` records it
    binaries: Mapping[str, str] = field(default_factory=dict)
    vars: Mapping[str, str] = field(default_factory=dict)
    series_vars: Mapping[str, str] = field(default_factory=dict)  # those of `vars` that came from --var
    env: Mapping[str, str] = field(default_factory=dict)
    toolchain: tuple[str, ...] = ("cc",)
    downloaded_compilers: tuple[str, ...] = ()
    setup: tuple[Command, ...] = ()
    keep: tuple[str, ...] = ()
    pins: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    run: Command = ()
    trials: int = 1
    timeout: float = 2 * 3600
    ccache: str = "path"
    can_lean: bool = False
    linker_script: str | None = None
    rules: BinaryRules = field(default_factory=BinaryRules)

    @property
    def series(self) -> str:
        parts = "_".join(part for part in (self.name, self.arch, self.build_type) if part)
        variables = "".join(
            f"+{quote(name, safe='')}={quote(value, safe='', errors='surrogateescape')}"
            for name, value in sorted(self.series_vars.items())
        )
        return validate_name(parts + variables, "series")

    def script_in(self, root: Path) -> Path | None:
        """The linker script, unless its path has a placeholder that only a build fills."""
        return root / self.linker_script if self.linker_script and "{" not in self.linker_script else None

    @property
    def builds_in_source_tree(self) -> bool:
        """True unless the commands are told of the build folder and every binary comes from it."""
        told = [
            *(word for command in self.build for word in command),
            *self.env.values(),
            *self.vars.values(),
        ]
        return not (
            any("{build_dir}" in text for text in told)
            and all("{build_dir}" in path for path in self.binaries.values())
        )


Placeholders = Mapping[str, str | Sequence[str] | None]


def expand(command: Sequence[str], values: Placeholders) -> list[str]:
    """Fill a command in. A list repeats its argument, and a value that is not set drops it."""
    return [argument for template in command for argument in _expansions(template, values)]


def expand_text(template: str, values: Placeholders) -> str:
    return " ".join(_expansions(template, values))


def _expansions(template: str, values: Placeholders) -> list[str]:
    results = [""]
    # One pass, so that braces inside a value stay as they are; ${NAME} belongs to the user's own shell.
    for index, part in enumerate(re.split(r"(?<!\$)\{(\w+)\}", template)):
        value = part if index % 2 == 0 else values.get(part, "{" + part + "}")
        choices = [value] if isinstance(value, str) else value or []
        results = [start + choice for start in results for choice in choices]
    return results
